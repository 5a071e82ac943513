#pragma once

#include "graph/primitive.h"

// Arrays that rearrange others. They fuse into the kernel that reads them.
namespace clm {

using kernels::Mapping;

// Transposes, recycling and regular subsets.
class View final : public Fusable {
 public:
  View(const Mapping& mapping, Shape shape) : mapping_(mapping), shape_(shape) {}

  [[nodiscard]] const Mapping& mapping() const { return mapping_; }
  [[nodiscard]] std::string_view name() const override { return "["; }
  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override;
  [[nodiscard]] Access access(const Node& node, std::size_t input) const override;
  [[nodiscard]] int weight() const override { return 4; }
  Value lower(Lowering& lowering, const Node& node, Value position) const override;
  void vjp(const Backward& step) const override;
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override;

 private:
  Mapping mapping_;
  Shape shape_;
};

// One form for each rearrangement of `length` elements, so that more of them need no division.
Mapping simplified(Mapping mapping, Index length);

// The mapping must stay within `source`.
Array view(const Array& source, const Mapping& mapping, Shape shape);

// A vector counts as one column.
Array transpose(const Array& x);

// R's recycling: `x` over and over, to fill `shape`.
Array recycle(const Array& x, Shape shape);

// A matrix whose column j is full of `x[j]`.
Array spread_across_columns(const Array& x, Index rows);

// The matrix that `x` is a transposed view of, if it is one.
std::optional<Array> untransposed(const Array& x);

// The elements at zero-based positions, which must be within `source`.
Array gather(const Array& source, const Array& positions);

}  // namespace clm
