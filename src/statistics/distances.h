#pragma once

#include "graph/array.h"

namespace clm::statistics {

enum class Distance { euclidean, maximum, manhattan, canberra, binary, minkowski };

// Between each row of `x` and each row of `y`, with dist()'s rules for missing values. `power` is
// Minkowski's.
Array distances(const Array& x, const Array& y, Distance method, double power);

}  // namespace clm::statistics
