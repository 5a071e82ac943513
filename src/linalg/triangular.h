#pragma once

#include "kernels/triangular.h"
#include "linalg/matrices.h"

namespace clm::linalg {

using kernels::Diagonal;
using kernels::Half;
using kernels::Triangle;

// Overwrites `b`, which must not be a transpose, with the solution.
void solve_in_place(const Triangle& triangle, const Block& b);

// The x, in the shape of `b`, for which one half of `square` times x is `b`. For the transposed
// system, pass transpose(square) and the other half: nothing is copied. A zero on the diagonal is
// an error.
Array solve_triangular(const Array& square, Half half, const Array& b);

void require_no_zero_diagonal(std::string_view operation, const Array& square);

}  // namespace clm::linalg
