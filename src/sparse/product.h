#pragma once

#include "graph/primitive.h"
#include "sparse/matrix.h"

namespace clm::sparse {

// a.times(x) as a primitive of the graph, so that `x` and the values of `a` may be traced.
Array product(const Matrix& a, const Array& x);

// The pattern that such a primitive multiplies by, or null for any other.
const Matrix* factor_of(const Primitive& primitive);

// The elements of x y' at the entries of `a`.
Array sampled_product(const Matrix& a, const Array& x, const Array& y);

}  // namespace clm::sparse
