#pragma once

#include "graph/array.h"
#include "kernels/operations.h"

namespace clm {

// The derivative of an elementwise `result` with respect to one of its `operands`, from the formula
// in the operation table. An error if there is none.
//
// A formula is written as in R: numbers, pi, brackets, arithmetic, comparisons, and calls of other
// rows. a to e are the operands, y is the result, and da is the derivative with respect to a. A
// product is the row "chain". Of an ifelse() whose test is a constant, only one branch is computed.
// It may start by naming parts, as in "z = a / b; z * z". Two more forms serve densities, whose
// last operand is the flag `log`:
//   score(s), score(n, d)     the slope, given that of the log density is s, or n / d
//   edge(test, limit, slope)  `slope`, but `limit` where `test` holds and the flag is off; for the
//                             edge of the support, where the density is 0 and its score infinite
// Formulas are differentiated in turn, so a branch must be right near its point as well as at it.
// For one that is right only where x is k, the test is shortcut(x, k, needed): that is x == k, but
// when a second derivative is taken through x it holds only where `needed` does too.
// An edge's limit has NaN for its own derivative. kink(gap, slope) has a kink where `gap` is 0: see
// kinks.h. A part named `cusp` tests for an infinite slope, as of a root at 0. There a factor of 0
// does not win if the derivative is differentiated again, since the product may have any limit.
Array derivative(const kernels::Operation& operation, std::size_t operand,
                 const std::vector<Array>& operands, const Array& result);

// `factor` times that derivative. Where the formula is a quotient or an ldexp(), this is right even
// if the derivative alone would leave the range, as that of 1 / x does in log(1 / (1 + exp(400))).
Array times_derivative(const Array& factor, const kernels::Operation& operation,
                       std::size_t operand, const std::vector<Array>& operands,
                       const Array& result);

}  // namespace clm
