#pragma once

#include <optional>

#include "graph/array.h"

namespace clm::optim {

// A symmetric matrix as BFGS holds it: `scale` times the sum of a base and terms s z' + z s'.
struct InverseHessian {
  Array base;  // The diagonal, or a square of which only the lower triangle counts.
  std::optional<Array> terms = std::nullopt;  // Columns s and z of each term in turn.
  double scale = 1;

  [[nodiscard]] bool is_dense() const { return base.shape().is_matrix(); }

  // Lazy: nothing of the matrix's size is computed until it is used.
  [[nodiscard]] Array expanded() const;
};

}  // namespace clm::optim
