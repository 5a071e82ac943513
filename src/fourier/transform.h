#pragma once

#include "fourier/complex.h"

namespace clm::fourier {

enum class Direction { forward, inverse };

// The discrete Fourier transform along the first dimensions of `z`, which have these extents. As in
// R, the inverse is not divided by their product.
Complex transform(const Complex& z, const std::vector<Index>& extents, Direction direction);

}  // namespace clm::fourier
