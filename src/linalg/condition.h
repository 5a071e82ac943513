#pragma once

#include <vector>

#include "linalg/triangular.h"

namespace clm::linalg {

enum class Norm { one, infinity };

double norm_of(const Array& x, Norm norm);

// For the product of the triangles, whose norm is `size`, by Hager's method with Higham's
// safeguards. It is 0 where solving overflows.
double estimate_reciprocal_condition(std::vector<Triangle> factors, Norm norm, double size);

// A quick look at the condition number solves for this many right sides, uniform on (-1, 1).
constexpr Index trial_count = 8;
constexpr double trial_margin = 16;  // By which they may understate it.

// Whether those show the reciprocal condition number to be above `tolerance`. If not, it may still
// be. `growth` is the 1-norm of the matrix times that of their solutions.
bool is_far_from_singular(double growth, double tolerance);

}  // namespace clm::linalg
