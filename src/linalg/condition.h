#pragma once

#include <vector>

#include "linalg/triangular.h"

namespace clm::linalg {

enum class Norm { one, infinity };

double norm_of(const Array& x, Norm norm);

// For the product of the triangles, whose norm is `size`, by Hager's method with Higham's
// safeguards. It is 0 where solving overflows.
double estimate_reciprocal_condition(std::vector<Triangle> factors, Norm norm, double size);

}  // namespace clm::linalg
