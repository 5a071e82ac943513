#pragma once

#include "sparse/matrix.h"

namespace clm::sparse {

// a.times(x) as a primitive of the graph, so that `x` and the values of `a` may be traced.
Array product(const Matrix& a, const Array& x);

// The elements of x y' at the entries of `a`.
Array sampled_product(const Matrix& a, const Array& x, const Array& y);

}  // namespace clm::sparse
