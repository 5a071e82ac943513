#pragma once

#include "sparse/matrix.h"

namespace clm::autodiff {

// a.times(x), in a form that also takes a traced `x` and traced values.
Array sparse_product(const sparse::Matrix& a, const Array& x);

}  // namespace clm::autodiff
