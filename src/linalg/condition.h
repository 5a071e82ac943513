#pragma once

#include <vector>

#include "linalg/triangular.h"

namespace clm::linalg {

enum class Norm { one, infinity };

double norm_of(const Array& x, Norm norm);

// For the product of the triangles, whose norm is `size`, by Hager's method with Higham's
// safeguards. It is 0 where solving overflows.
double estimate_reciprocal_condition(std::vector<Triangle> factors, Norm norm, double size);

// Whether one solve shows the reciprocal condition number of `x`, the product of the triangles but
// for the order of its rows, to be far above `tolerance`. If not, it may still be.
bool is_far_from_singular(const std::vector<Triangle>& factors, const Array& x, double tolerance);

}  // namespace clm::linalg
