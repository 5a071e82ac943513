#pragma once

#include <vector>

#include "linalg/matrices.h"

// Reductions to two or three diagonals, by reflectors in the form of reflectors.h. The elements
// must be at most about 1.
namespace clm::linalg {

// An upper bidiagonal matrix or a symmetric tridiagonal one.
struct Band {
  std::vector<double> diagonal;
  std::vector<double> beside;

  [[nodiscard]] Index order() const { return static_cast<Index>(diagonal.size()); }
};

struct Tridiagonal {
  Band band;
  Block vectors;  // They act on all rows but the first.
};

// Only the lower half of `symmetric` is used.
Tridiagonal tridiagonalise(const Array& symmetric);

struct Bidiagonal {
  Band band;
  Block left_vectors;
  Block right_vectors;  // They act on all rows but the first.
};

// `x` has no more columns than rows.
Bidiagonal bidiagonalise(const Array& x);

}  // namespace clm::linalg
