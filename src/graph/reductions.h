#pragma once

#include "graph/primitive.h"
#include "kernels/reduce.h"

namespace clm {

using kernels::Axis;
using kernels::Reducer;

class Reduce final : public Deferred {
 public:
  Reduce(const kernels::Reduction& reduction, Type element)
      : reduction_(reduction), element_(element) {}

  [[nodiscard]] const kernels::Reduction& reduction() const { return reduction_; }
  [[nodiscard]] std::string_view name() const override { return "reduce"; }
  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override;
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::aligned; }
  [[nodiscard]] bool takes_epilogue() const override { return true; }
  [[nodiscard]] bool shares_pass_with(const Deferred& other) const override;
  std::vector<Buffer> launch(Launch& launch) const override;
  void vjp(const Backward& step) const override;
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override;

 private:
  kernels::Reduction reduction_;
  Type element_;
};

// A vector with one element for each row or column.
Array reduce(const Array& x, Reducer reducer, Axis axis, bool remove_missing = false);

// A scalar.
Array reduce_all(const Array& x, Reducer reducer, bool remove_missing = false);

// The adjoint of a reduction's input, from that of its result.
Array reduction_vjp(const kernels::Reduction& reduction, const Array& input, const Array& adjoint);

}  // namespace clm
