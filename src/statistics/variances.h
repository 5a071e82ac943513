#pragma once

#include "statistics/blocks.h"

namespace clm::statistics {

// Vectors that add up to the means of the rows or columns. A float's mean is too coarse for data
// far from zero, so the mean of what it leaves is a second part.
using Means = std::vector<Blocks>;
Means means_of(const Blocks& x, Axis axis, bool remove_missing);

Blocks deviations(const Blocks& x, const Means& means, Axis axis);
Blocks centred(const Blocks& x, Axis axis, bool remove_missing = false);

// Integers.
Blocks present_counts(const Blocks& x, Axis axis);

Blocks variances(const Blocks& x, Axis axis, bool remove_missing);

// What scale() gives, and records in its attributes.
struct Standardised {
  Blocks values;
  std::optional<Array> centres;
  std::optional<Array> scales;
};
Standardised standardised(const Blocks& x, bool centres, bool scales);

}  // namespace clm::statistics
