#include "graph/product_primitive.h"

#include "graph/evaluate.h"
#include "graph/launch.h"
#include "kernels/compiling.h"

namespace clm {
namespace {

using kernels::Expression;

// A factor is computed again for each tile that it meets, inside the product's busiest loop.
constexpr Index widest_partner_of_fused_factor = 1024;
constexpr std::size_t most_fused_factor_steps = 12;

// R may still hold a product whose only stored form is a function of it. Up to this depth,
// computing it again costs no more than the pass over memory that was saved.
constexpr Index deepest_unstored_product = 256;

}  // namespace

std::vector<ArraySpec> Product::output_shapes(const std::vector<Array>& inputs) const {
  return {{inputs[0].type(), Shape::matrix(shape_.rows, shape_.columns)}};
}

bool Product::may_compute_factor(Node& factor, std::size_t input) const {
  return (input == 0 ? shape_.columns : shape_.rows) <= widest_partner_of_fused_factor &&
         kernels::is_worth_fusing_with_product(factor.device(), factor.length());
}

Access Product::access(const Node& node, std::size_t input) const {
  return may_compute_factor(*node.inputs()[input], input) ? Access::permuted : Access::buffer;
}

Expression Product::factor(const Launch& launch, std::size_t input) const {
  const Index rows = input == 0 ? (shape_.left_transposed ? shape_.depth : shape_.rows)
                                : (shape_.right_transposed ? shape_.columns : shape_.depth);
  Expression fused = launch.operand(input, rows);
  if (fused.cost() == kernels::Cost::light && !fused.reads_transposed() &&
      fused.steps().size() <= most_fused_factor_steps) {
    return fused;
  }
  const NodePtr& node = launch.inputs()[input];
  return Expression::reading(evaluate(node), node->type(), rows);
}

std::vector<Buffer> Product::launch(Launch& launch) const {
  Device& device = launch.device();
  const Expression left = factor(launch, 0);
  const Expression right = launch.inputs().size() == 1 ? left : factor(launch, 1);
  if (launch.has_epilogue() && kernels::should_take_finish(device, shape_, left.type())) {
    const bool is_kept = launch.is_result_shared() || shape_.depth > deepest_unstored_product;
    const Buffer copy = is_kept ? launch.allocate() : nullptr;
    const auto [epilogue, out] = launch.epilogue_supplied(shape_.rows, copy);
    if (kernels::should_compile(device, kernels::Host::product, epilogue, launch.node().length())) {
      kernels::multiply(device, shape_, left, right, epilogue, out);
      launch.note_epilogue_done();
      return {copy};
    }
  }
  if (!launch.has_epilogue()) return {kernels::multiply(device, shape_, left, right)};
  const auto [parts, adding_up] = kernels::multiply_in_parts(device, shape_, left, right);
  if (!adding_up) return {parts};
  const Buffer result = launch.allocate();
  const kernels::Epilogue epilogue = launch.epilogue_reading({result});
  kernels::reduce(device, Expression::reading(parts, left.type()), {{*adding_up, result}},
                  &epilogue);
  launch.note_epilogue_done();
  return {result};
}

}  // namespace clm
