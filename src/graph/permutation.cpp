#include "graph/permutation.h"

#include <algorithm>
#include <numeric>

#include "graph/adjoints.h"
#include "graph/launch.h"
#include "graph/views.h"

namespace clm {
namespace {

// An axis of the result, and how far a step along it moves in the source.
struct Strided {
  Index extent;
  Index stride;
};

// Without axes of one element, and with neighbours that stay neighbours taken as one.
std::vector<Strided> merged_axes(const std::vector<Index>& extents, const std::vector<int>& order) {
  std::vector<Index> strides(extents.size(), 1);
  for (std::size_t k = 1; k < extents.size(); ++k) strides[k] = strides[k - 1] * extents[k - 1];
  std::vector<Strided> axes;
  for (const int axis : order) {
    if (extents[axis] == 1) continue;
    if (!axes.empty() && axes.back().extent * axes.back().stride == strides[axis]) {
      axes.back().extent *= extents[axis];
    } else {
      axes.push_back({extents[axis], strides[axis]});
    }
  }
  return axes;
}

Array permuted(const Array& x, const std::vector<Strided>& axes, Shape shape);

// For three axes or more, which no Mapping reaches.
class Permute final : public Fusable {
 public:
  Permute(std::vector<Strided> axes, Shape shape) : axes_(std::move(axes)), shape_(shape) {}

  [[nodiscard]] std::string_view name() const override { return "aperm"; }
  [[nodiscard]] int weight() const override { return 4 * static_cast<int>(axes_.size()); }
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::permuted; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), shape_}};
  }

  Value lower(Lowering& lowering, const Node& node, Value position) const override {
    kernels::Expression& expression = lowering.expression();
    Value source = expression.index(0);
    for (const Strided& axis : axes_) {
      const auto [along, rest] = &axis == &axes_.back()
                                     ? kernels::Expression::Cell{position, position}
                                     : expression.cell_of(position, axis.extent);
      source = expression.apply("stride", {source, along, expression.index(axis.stride)});
      position = rest;
    }
    return lowering.value_of(node.inputs()[0], source);
  }

  // The source's axes are these in the order of their strides.
  void vjp(const Backward& step) const override {
    std::vector<Index> extents;
    for (const Strided& axis : axes_) extents.push_back(axis.extent);
    std::vector<int> order(axes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int a, int b) { return axes_[a].stride < axes_[b].stride; });
    const Array& x = step.inputs[0];
    step.adjoints.add(x, permuted(step.adjoint(), merged_axes(extents, order), x.shape()));
  }

 private:
  std::vector<Strided> axes_;
  Shape shape_;
};

Array permuted(const Array& x, const std::vector<Strided>& axes, Shape shape) {
  if (axes.size() < 2 || x.length() == 0 || x.constant_value()) return x.reshaped(shape);
  if (axes.size() == 2) return view(x, Mapping::transposing(axes[1].extent, axes[0].extent), shape);
  return Array::lazy(std::make_shared<Permute>(axes, shape), {x});
}

}  // namespace

Array aperm(const Array& x, const std::vector<int>& order) {
  const std::vector<Index> extents = x.shape().extents();
  std::vector<Index> reordered(order.size());
  std::transform(order.begin(), order.end(), reordered.begin(),
                 [&](int axis) { return extents[axis]; });
  return permuted(x, merged_axes(extents, order), Shape::of(reordered));
}

std::vector<int> inverse_order(const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) inverse[order[k]] = static_cast<int>(k);
  return inverse;
}

}  // namespace clm
