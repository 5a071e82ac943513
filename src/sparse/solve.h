#pragma once

#include <variant>

#include "sparse/krylov.h"
#include "sparse/matrix.h"

// Iterative solves, judged by the true residual, at any scale.
namespace clm::sparse {

struct SolveSettings {
  Method method;
  bool uses_jacobi;
  double tolerance;
  Index most_iterations;
  Index restart;  // The length of a cycle of "gmres".
};

enum class Outcome { converged, exhausted, stalled, broke_down, asymmetric, out_of_range };

struct Solution {
  Array x;          // If it has not converged, the best that was found.
  double residual;  // |b - a x| / |b|
  Index iterations;
  Outcome outcome;
};

// `a` is square, sparse or dense. The vectors conform, and have its device and real type.
Solution solve(const std::variant<Matrix, Array>& a, const Array& b,
               const std::optional<Array>& start, const SolveSettings& settings);

// The same as a primitive of the graph. A traced or recorded solution that has converged has NA for
// its residual and iterations, which are not downloaded.
Solution traced_solve(const std::variant<Matrix, Array>& a, const Array& b,
                      const std::optional<Array>& start, const SolveSettings& settings);

}  // namespace clm::sparse
