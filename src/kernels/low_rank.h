#pragma once

#include "kernels/expression.h"
#include "runtime/device.h"

namespace clm::kernels {

// A symmetric matrix: a base plus `count` terms s z' + z s'.
struct LowRank {
  Type type;
  Index size;
  Buffer base = nullptr;  // The diagonal, or a square of which only the lower triangle counts.
  bool is_dense = false;
  Buffer terms = nullptr;  // Columns s and z of each term in turn.
  Index count = 0;
};

// Exchanges positions 0 and 1, 2 and 3, and so on.
inline constexpr Mapping swapping_neighbours{1, -1, 2, 2};

// The matrix times the two columns that follow its terms, as two columns. It takes at most three
// launches, and reads half of a dense base.
Buffer multiply_pair(Device& device, const LowRank& matrix);

// Adds the terms to the base, which becomes dense, and multiplies it by `scale`.
void fold(Device& device, LowRank& matrix, double scale);

}  // namespace clm::kernels
