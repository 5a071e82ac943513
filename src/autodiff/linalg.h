#pragma once

#include "linalg/lu.h"

// The functions of these names in src/linalg, in forms that also take traced arrays. Only the half
// of a matrix that is read has a derivative.
namespace clm::autodiff {

Array cholesky(const Array& x);
Array cholesky_inverse(const Array& factor);
Array solve_triangular(const Array& square, linalg::Half half, const Array& b);
linalg::Determinant determinant(const Array& x);

// The solution() of linalg::factors_to_solve(), with its errors.
Array solve(const Array& a, const std::optional<Array>& b, double tolerance);

}  // namespace clm::autodiff
