#include "graph/binding.h"

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/elementwise.h"
#include "graph/launch.h"
#include "graph/views.h"

namespace clm {
namespace {

// Each input has a mapping to where it goes.
class Assemble final : public Deferred {
 public:
  Assemble(std::vector<Mapping> targets, Shape shape)
      : targets_(std::move(targets)), shape_(shape) {}

  [[nodiscard]] std::string_view name() const override { return "bind"; }
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::aligned; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), shape_}};
  }

  std::vector<Buffer> launch(Launch& launch) const override {
    const Buffer out = launch.allocate();
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      kernels::Expression piece = launch.operand(i);
      piece.set_target(piece.map(piece.position(), targets_[i]));
      kernels::store(launch.device(), piece, launch.inputs()[i]->length(), out);
    }
    return {out};
  }

  void vjp(const Backward& step) const override {
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const Array& piece = step.inputs[i];
      if (!Adjoints::wants(piece)) continue;
      step.adjoints.add(piece, view(step.adjoint(), targets_[i], piece.shape()));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    std::vector<Mapping> targets;
    std::vector<Array> pieces;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const auto target = across_slices(targets_[i], step.inputs[i].length(), shape_.length());
      if (!target) return Deferred::batched(step);
      targets.push_back(*target);
      pieces.push_back(step.columns(i));
    }
    const Shape shape = Shape::matrix(shape_.length(), step.count());
    return step.results(
        {Array::lazy(std::make_shared<Assemble>(std::move(targets), shape), pieces)});
  }

 private:
  std::vector<Mapping> targets_;
  Shape shape_;
};

Array assemble(const std::vector<Array>& pieces, const std::vector<Mapping>& targets, Shape shape) {
  const Type type = promoted_type(pieces);
  if (pieces.empty()) return Array::constant(0, type, shape);
  std::vector<Mapping> used_targets;
  std::vector<Array> inputs;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].length() == shape.length()) return cast(pieces[i], type).reshaped(shape);
    if (pieces[i].length() == 0) continue;
    inputs.push_back(cast(pieces[i], type));
    used_targets.push_back(targets[i]);
  }
  return Array::lazy(std::make_shared<Assemble>(std::move(used_targets), shape), inputs);
}

}  // namespace

Array bound(const std::vector<Array>& pieces, Binding binding) {
  Index total = 0;
  for (const Array& piece : pieces)
    total += binding == Binding::rows ? piece.rows() : piece.columns();
  if (binding == Binding::columns) {
    return concatenate(pieces).reshaped(Shape::matrix(pieces.front().rows(), total));
  }
  std::vector<Mapping> targets;
  Index first_row = 0;
  for (const Array& piece : pieces) {
    targets.push_back(Mapping::block(first_row, piece.rows(), total));
    first_row += piece.rows();
  }
  return assemble(pieces, targets, Shape::matrix(total, pieces.front().columns()));
}

Array concatenate(const std::vector<Array>& pieces) {
  std::vector<Mapping> targets;
  Index length = 0;
  for (const Array& piece : pieces) {
    targets.push_back({length});
    length += piece.length();
  }
  return assemble(pieces, targets, Shape::vector(length));
}

}  // namespace clm
