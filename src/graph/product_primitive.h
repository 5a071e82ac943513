#pragma once

#include "graph/primitive.h"
#include "kernels/product.h"

namespace clm {

// The inputs are the two factors, each transposed if the shape says so. A symmetric product of one
// array with itself has that one input.
class Product final : public Deferred {
 public:
  explicit Product(const kernels::ProductShape& shape) : shape_(shape) {}

  [[nodiscard]] const kernels::ProductShape& shape() const { return shape_; }
  [[nodiscard]] std::string_view name() const override { return "%*%"; }
  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override;
  [[nodiscard]] Access access(const Node& node, std::size_t input) const override;
  [[nodiscard]] bool takes_epilogue() const override { return true; }
  std::vector<Buffer> launch(Launch& launch) const override;
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override;
  void vjp(const Backward& step) const override;  // In product_vjp.cpp.

 private:
  [[nodiscard]] bool may_compute_factor(Node& factor, std::size_t input) const;
  [[nodiscard]] kernels::Expression factor(const Launch& launch, std::size_t input) const;

  kernels::ProductShape shape_;
};

}  // namespace clm
