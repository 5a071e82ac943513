#pragma once

#include "graph/array.h"

namespace clm::sampler {

// The chains move in whitened coordinates z, which stand for the point centre + root z. Their
// momenta are then standard normal, so no error in the root can bias the draws.
struct Metric {
  Array centre;
  Array root;  // A square matrix, or a vector for a diagonal one.

  [[nodiscard]] bool is_dense() const { return root.shape().is_matrix(); }
  [[nodiscard]] Array points(const Array& whitened) const;
  [[nodiscard]] Array whitened_gradients(const Array& gradients) const;
};

// The covariance of the rows across the columns or, unless `is_dense`, only its diagonal.
Array covariance_of(const Array& x, bool is_dense);

// The covariances of the whitened positions and of their gradients.
struct Covariances {
  Array positions;
  Array gradients;
};

struct Refinement {
  bool uses_correlations;
  double widest_scale;  // In standard deviations of the positions.
};

// Changes the metric to one in which the two covariances are equal, and gives the positions in it.
// That minimises the Fisher divergence from a standard normal. For a normal target it is exact
// wherever the chains are, so it need not wait for them to converge.
Array refine(Metric& metric, const Array& positions, const Covariances& covariances,
             const Refinement& refinement);

}  // namespace clm::sampler
