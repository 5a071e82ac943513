#pragma once

#include <functional>

#include "autodiff/adjoints.h"
#include "graph/tracing.h"

// Reverse-mode differentiation. A tape holds the inputs of each step, since nodes drop theirs when
// they are evaluated. So the forward pass fuses as ever, and the backward pass is more lazy arrays.
namespace clm::autodiff {

// Passes the adjoint of a step's result, which has that result's shape, on to the step's inputs.
using Pullback = std::function<void(const Array& result, const Array& adjoint, Adjoints& adjoints)>;

struct Differentiated {
  Array value;
  Array gradient;
};

// `function` is called once, with a traced array like the real `x`, and must give one element. Both
// results are queued and not waited for.
Differentiated differentiate(const Array& x, const std::function<Array(const Array&)>& function);

// For an operation that is evaluated at once: what `compute` gives, which must be a new array, with
// the means to differentiate it if any of the `inputs` is traced.
Array recorded(const std::vector<Array>& inputs, const std::function<Array()>& compute,
               Pullback pullback);

}  // namespace clm::autodiff
