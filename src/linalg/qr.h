#pragma once

#include <vector>

#include "linalg/reflectors.h"

namespace clm::linalg {

// Base R's QR, in LINPACK's form.
struct Qr {
  Array packed;  // The triangle, above the reflectors' vectors without their first elements.
  Array heads;   // Those first elements.
  Index rank;
  std::vector<Index> pivot;  // From 0.
};

// A column goes to the end if what those before it leave of it is under `tolerance` of its norm.
Qr qr(const Array& x, double tolerance);

// Multiplies `y` by the first `count` reflectors, or by their transpose. The result has its shape.
Array reflect_packed(const Array& packed, const Array& heads, Index count, Times times,
                     const Array& y);

}  // namespace clm::linalg
