#pragma once

#include <functional>

#include "graph/tracing.h"

// Reverse-mode differentiation. A tape holds the inputs of each primitive, since nodes drop theirs
// when they are evaluated. So the forward pass fuses as ever, and the backward pass is more lazy
// arrays.
namespace clm::autodiff {

struct Differentiated {
  Array value;
  Array gradient;
};

// `function` is called once, with a traced array like the real `x`, and must give one element. Both
// results are queued and not waited for.
Differentiated differentiate(const Array& x, const std::function<Array(const Array&)>& function);

}  // namespace clm::autodiff
