#pragma once

#include "graph/array.h"

namespace clm::autodiff {

// The derivative of an elementwise `result` with respect to one of its `operands`, from the formula
// in the operation table. An error if there is none.
//
// A formula is written as in R: numbers, pi, brackets, arithmetic, comparisons, and calls of other
// rows. a to e are the operands, y is the result, and da is the derivative with respect to a. A
// product is the row "chain". Of an ifelse() whose test is a constant, only one branch is computed.
Array derivative(const kernels::Operation& operation, std::size_t operand,
                 const std::vector<Array>& operands, const Array& result);

}  // namespace clm::autodiff
