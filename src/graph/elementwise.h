#pragma once

#include "graph/primitive.h"

namespace clm {

// A row of the operation table. The operands have one length, and the type that it computes in.
class Elementwise final : public Fusable {
 public:
  explicit Elementwise(const kernels::Operation& operation) : operation_(operation) {}
  static const std::shared_ptr<const Lazy>& of(const kernels::Operation& operation);

  [[nodiscard]] const kernels::Operation& operation() const { return operation_; }
  [[nodiscard]] std::string_view name() const override { return operation_.name; }
  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override;
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::aligned; }
  [[nodiscard]] kernels::Cost cost() const override { return operation_.cost; }
  Value lower(Lowering& lowering, const Node& node, Value position) const override;
  void vjp(const Backward& step) const override;
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override;

 private:
  const kernels::Operation& operation_;
};

Array cast(const Array& x, Type type);

// The widest of the types, in the order of Type.
Type promoted_type(const std::vector<Array>& arrays);
// The same, or their device's default real type if none is real.
Type real_type(const std::vector<Array>& arrays);

// A row of the operation table, with the operands promoted and recycled to `shape`.
Array apply(std::string_view operation, std::vector<Array> operands, Shape shape);

// The same in the shape of the longest operand, or of an empty one.
Array apply(std::string_view operation, std::vector<Array> operands);

// The same for a row that takes only doubles, with the result rounded to `type`.
Array apply_in_double(std::string_view operation, std::vector<Array> operands, const Shape& shape,
                      Type type);

// The shape that R's binary operators give, with their errors and warnings.
Shape operator_shape(std::string_view operation, const Shape& left, const Shape& right);

}  // namespace clm
