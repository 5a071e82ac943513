#pragma once

#include "kernels/triangular.h"
#include "linalg/matrices.h"

namespace clm::linalg {

using kernels::Diagonal;
using kernels::Half;
using kernels::Triangle;

// Overwrites `b`, which must not be a transpose, with the solution.
void solve_in_place(const Triangle& triangle, const Block& b);

// The solution, for which `b` may be overwritten.
Block solved(const Triangle& triangle, Block b);

// The x, in the shape of `b`, for which one half of `square` times x is `b`. For the transposed
// system, pass transpose(square) and the other half: nothing is copied. A zero on the diagonal is
// an error.
Array solve_triangular(const Array& square, Half half, const Array& b);

// The same for operands that are known to agree in shape, type and device.
Block solve_checked(std::string_view operation, const Array& square, Half half, const Array& b);

// The place is from 1, or 0 if there is none.
Index first_zero_on_diagonal(const Array& square);
void require_no_zero_diagonal(std::string_view operation, Index first_zero);

}  // namespace clm::linalg
