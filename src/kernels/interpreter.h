#pragma once

#include "kernels/expression.h"
#include "runtime/device.h"

// A compile takes as long as thousands of small launches, so small expressions are not compiled:
// one kernel, generated from the same table of operations, steps through them.
namespace clm::kernels {

bool is_worth_compiling(const Device& device, Index length);
bool can_interpret(const Device& device, const Expression& expression);
void interpret(Device& device, const Expression& expression, Index length, const Buffer& out);

}  // namespace clm::kernels
