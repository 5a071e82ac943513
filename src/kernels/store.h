#pragma once

#include "kernels/expression.h"
#include "runtime/device.h"

namespace clm::kernels {

// Elementwise work that another kernel does on its results, and where that goes.
struct Epilogue {
  Expression expression;
  Buffer out;
};

// Evaluates the first `length` positions of the expression into `out`, in one launch.
void store(Device& device, const Expression& expression, Index length, const Buffer& out);

// The same into a new buffer.
Buffer store(Device& device, const Expression& expression, Index length);

// For reading only: an expression that only reads a buffer is not stored again.
inline Buffer buffer_of(Device& device, const Expression& expression, Index length) {
  return expression.is_plain() ? expression.inputs()[0].buffer : store(device, expression, length);
}

}  // namespace clm::kernels
