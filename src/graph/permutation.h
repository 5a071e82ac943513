#pragma once

#include "graph/array.h"

namespace clm {

// R's aperm(): axis k of the result is axis `order[k]` of `x`, from 0. `order` must name each axis
// once. Like a view, the result fuses into the kernel that reads it.
Array aperm(const Array& x, const std::vector<int>& order);

// The order that undoes it.
std::vector<int> inverse_order(const std::vector<int>& order);

}  // namespace clm
