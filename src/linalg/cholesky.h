#pragma once

#include "graph/array.h"

namespace clm::linalg {

// The upper triangular R for which R' R is `x`, of which only the upper half is read. An error
// names the first leading minor that is not positive.
Array cholesky(const Array& x);

// The inverse of R' R, from the upper half of R.
Array cholesky_inverse(const Array& factor);

}  // namespace clm::linalg
