#pragma once

#include "kernels/host_blas.h"
#include "kernels/lu_strips.h"
#include "linalg/divide.h"
#include "linalg/rank.h"
#include "linalg/triangular.h"

// What R's own libraries compute, always in double.
namespace clm::linalg::lapack {

// Whole problems on a CPU device, in place, in blocks that share no buffer.

// As writable_copy(), but that the host copies a short array itself.
Block working_copy(const Array& x);

void solve_triangular(const Triangle& triangle, const Block& b);
// The order of the first leading minor that is not positive, or 0.
Index cholesky(const Block& x);
void cholesky_inverse(const Block& factor);
// The place is from 1, or 0 if there is none.
Index first_zero_on_diagonal(const Block& square);
// The square of the factors starts as the matrix. `solutions` gets those of the sides and trials.
kernels::LuSummary lu(const kernels::LuFactors& factors, const kernels::RightSides& sides,
                      const Block& solutions);
ColumnOrder qr(const Block& x, const Block& heads, double tolerance);
void reflect(const Block& vectors, bool transposed, const Block& x);
Spectrum eigen(const Block& x, bool wants_vectors);
Spectrum svd(const Block& x, Index left_count, Index right_count);

// Banded problems, for any device, to which the vectors are uploaded.

Spectrum tridiagonal_eigen(Device& device, Type type, Band band, bool wants_vectors);
Spectrum bidiagonal_svd(Device& device, Type type, Band band, bool wants_vectors);
// Some rows, with the column after them if there is one. The values are in no order.
Spectrum bidiagonal_part(Device& device, Type type, const Band& band, Index first, Index count,
                         bool wants_left);

}  // namespace clm::linalg::lapack
