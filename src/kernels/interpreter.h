#pragma once

#include "kernels/expression.h"
#include "runtime/device.h"

// For expressions that are not worth a compile: one kernel, generated from the same table of
// operations, steps through them.
namespace clm::kernels {

// Inputs and side outputs together.
constexpr int most_interpreted_buffers = 12;

bool can_interpret(const Expression& expression);
void interpret(Device& device, const Expression& expression, Index length, const Buffer& out);

}  // namespace clm::kernels
