#pragma once

#include "statistics/blocks.h"

// Covariances or correlations between the columns of real matrices of one type, which have two rows
// or more. With no `y` they are those of `x` with itself.
namespace clm::statistics {

enum class Moment { covariance, correlation };

// A missing value spoils its column.
Array complete_moments(const Blocks& x, const std::optional<Blocks>& y, Moment moment);

// Each pair of columns uses the rows in which both have a value.
Array pairwise_moments(const Blocks& x, const std::optional<Blocks>& y, Moment moment);

// The rest is shared by those two.

// Below this, a root sum of squares may have lost digits to underflow.
inline double least_sound_size(Type type) { return type == Type::float32 ? 1e-12 : 1e-140; }

// Each column over its largest finite size, which leaves its correlations as they are.
Blocks levelled(const Blocks& x);

// `sizes` is the product of each pair's root sums of squares. Warns of a constant column.
Blocks correlations(const Blocks& moments, const Blocks& sizes);

// For each element of a matrix, its row less its column.
Blocks below_diagonal_by(const Array& matrix);

}  // namespace clm::statistics
