#pragma once

#include "linalg/lu.h"
#include "linalg/qr.h"
#include "linalg/spectra.h"

// The functions of these names in clm::linalg, as primitives of the graph. Only the half of a
// matrix that is read has a derivative.
namespace clm::primitives {

Array cholesky(const Array& x);
Array cholesky_inverse(const Array& factor);
Array solve_triangular(const Array& square, linalg::Half half, const Array& b);
// The solution() of linalg::factors_to_solve(), with its errors.
Array solve(const Array& a, const std::optional<Array>& b, double tolerance);

struct SignedLogarithm {
  Array log_modulus;  // A scalar: unless it is followed, a constant with a double's digits.
  int sign;
};
SignedLogarithm determinant(const Array& x);

linalg::Qr qr(const Array& x, double tolerance);
Array reflect_packed(const Array& packed, const Array& heads, Index count, linalg::Times times,
                     const Array& y);
linalg::Eigensystem symmetric_eigen(const Array& x, bool wants_vectors);
linalg::Svd svd(const Array& x, Index left_count, Index right_count);

}  // namespace clm::primitives
