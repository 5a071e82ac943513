#pragma once

#include <optional>

#include "graph/array.h"

namespace clm::linalg {

struct Eigensystem {
  Array values;  // Largest first.
  std::optional<Array> vectors;
};

// Only the lower half of `x` is used, but all of it must be finite.
Eigensystem symmetric_eigen(const Array& x, bool wants_vectors);

struct Svd {
  Array values;  // Largest first.
  Array left;
  Array right;
};

// There may be as many left vectors as rows, and as many right ones as columns.
Svd svd(const Array& x, Index left_count, Index right_count);

}  // namespace clm::linalg
