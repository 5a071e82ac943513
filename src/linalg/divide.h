#pragma once

#include <optional>

#include "linalg/banded.h"

namespace clm::linalg {

// Eigenvalues or singular values, largest first, with the vectors that were asked for.
struct Spectrum {
  std::vector<double> values;
  std::optional<Block> left = std::nullopt;
  std::optional<Block> right = std::nullopt;  // Also the eigenvectors.
};

// The SVD of a bidiagonal matrix by divide and conquer. The host solves the smallest parts and
// deflates; the device finds the roots and forms and multiplies the vectors.
Spectrum divide_and_conquer(Device& device, Type type, const Band& bidiagonal, bool wants_left);

}  // namespace clm::linalg
