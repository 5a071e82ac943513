#pragma once

#include <functional>

#include "autodiff/smoothing.h"

// Each calls `function` once, with a traced array like the real `x`. The results are queued and not
// waited for. They are traced themselves if they depend on the parameters of an outer call.
namespace clm::autodiff {

using Function = std::function<Array(const Array&)>;

struct Differentiated {
  Array value;
  Array derivative;
  bool is_constant;  // Whether the value was computed without `x`.
};

// Of a function that gives one element, in the shape of `x`.
Differentiated gradient(const Array& x, const Function& function, Zeros zeros);

// Only the gradient, with its work left pending. Zeros are ignored.
Array pending_gradient(const Array& x, const Function& function);

// With a row for each element of the value, and a column for each of `x`.
Differentiated jacobian(const Array& x, const Function& function);

// The gradient, and its Jacobian made exactly symmetric.
std::pair<Differentiated, Array> hessian(const Array& x, const Function& function);

}  // namespace clm::autodiff
