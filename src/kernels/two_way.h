#pragma once

#include "kernels/reduce.h"

// Row sums and then column sums that depend on them, as in crossprod(X, f(X %*% b)), with one pass
// over memory.
namespace clm::kernels {

// Whether that is possible and is quicker than two passes.
bool suits_two_way(const Device& device, const Reduction& first, const Reduction& second,
                   Type type);

// `second_operand` may load what the epilogue and the first job store, but only for its own row.
void reduce_two_ways(Device& device, const Expression& first_operand, const ReductionJob& first,
                     const Epilogue& epilogue, const Expression& second_operand,
                     const ReductionJob& second);

}  // namespace clm::kernels
