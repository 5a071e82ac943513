#include "graph/views.h"

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/launch.h"
#include "runtime/error.h"

namespace clm {
namespace {

// The inputs are the source, and positions in it.
class Gather final : public Fusable {
 public:
  [[nodiscard]] std::string_view name() const override { return "["; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[1].shape()}};
  }

  [[nodiscard]] Access access(const Node& /*node*/, std::size_t input) const override {
    return input == 0 ? Access::resampled : Access::aligned;
  }

  Value lower(Lowering& lowering, const Node& node, Value position) const override {
    return lowering.value_of(node.inputs()[0], lowering.value_of(node.inputs()[1], position));
  }

  void vjp(const Backward& step) const override {
    step.adjoints.add_at(step.inputs[0], step.inputs[1], step.adjoint());
  }
};

// A pending part of an array that is being assigned to would force a copy of the old whole.
Array read_now_if_assigned(Array part, const Array& source) {
  if (source.node()->undo_cost() != 0 && part.length() * 2 <= source.length()) part.compute();
  return part;
}

}  // namespace

std::vector<ArraySpec> View::output_shapes(const std::vector<Array>& inputs) const {
  return {{inputs[0].type(), shape_}};
}

// Repeating the work of a short broadcast is quicker than a launch to store its source.
Access View::access(const Node& node, std::size_t /*input*/) const {
  const Index source_length = node.inputs()[0]->length();
  const bool is_short_broadcast = source_length < node.length() && node.length() <= short_length;
  return source_length == node.length() || is_short_broadcast ? Access::permuted
                                                              : Access::resampled;
}

Fusable::Value View::lower(Lowering& lowering, const Node& node, Value position) const {
  return lowering.value_of(node.inputs()[0], lowering.expression().map(position, mapping_));
}

void View::vjp(const Backward& step) const {
  step.adjoints.add_through(step.inputs[0], mapping_, step.adjoint());
}

std::vector<Slices> View::batched(const BatchStep& step) const {
  return {view(step.inputs[0], mapping_, shape_)};
}

Mapping simplified(Mapping mapping, Index length) {
  if (mapping.period == 1) return {mapping.offset, mapping.outer};
  if (mapping.period >= length || mapping.outer == mapping.period * mapping.inner) {
    return {mapping.offset, mapping.inner};
  }
  return mapping;
}

Array view(const Array& source, const Mapping& mapping, Shape shape) {
  if (const std::optional<double> constant = source.constant_value()) {
    return Array::constant(*constant, source.type(), shape, source.node()->device_if_placed());
  }
  const Mapping simple = simplified(mapping, shape.length());
  if (simple.period == 0 && shape.length() == source.length() &&
      (shape.length() == 1 || (simple.offset == 0 && simple.inner == 1))) {
    return source.reshaped(shape);
  }
  return read_now_if_assigned(Array::lazy(std::make_shared<View>(simple, shape), {source}), source);
}

Array transpose(const Array& x) {
  if (std::optional<Array> original = untransposed(x)) return *std::move(original);
  return view(x, Mapping::transposing(x.rows(), x.columns()), Shape::matrix(x.columns(), x.rows()));
}

Array recycle(const Array& x, Shape shape) {
  if (x.length() == shape.length()) return x.reshaped(shape);
  if (x.length() == 0) fail(ErrorKind::shape, "rep", "cannot fill ", shape, " from no elements");
  return view(x, Mapping::cycling(x.length()), shape);
}

Array spread_across_columns(const Array& x, Index rows) {
  return view(x, Mapping::repeating_each(rows), Shape::matrix(rows, x.length()));
}

std::optional<Array> untransposed(const Array& x) {
  const auto* view = x.node()->as<View>();
  if (view == nullptr || !view->mapping().transposes()) return std::nullopt;
  const NodePtr& source = x.node()->inputs()[0];
  if (source->length() != x.length() || view->mapping().period != x.rows() ||
      view->mapping().inner != x.columns()) {
    return std::nullopt;
  }
  return Array(source, Shape::matrix(x.columns(), x.rows()));
}

Array gather(const Array& source, const Array& positions) {
  static const auto primitive = std::make_shared<const Gather>();
  return read_now_if_assigned(Array::lazy(primitive, {source, positions}), source);
}

}  // namespace clm
