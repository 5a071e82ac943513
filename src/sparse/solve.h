#pragma once

#include <memory>

#include "sparse/preconditioner.h"

// Iterative solves, judged by the true residual, at any scale.
namespace clm::sparse {

enum class Method { automatic, cg, bicgstab, gmres };
enum class Preconditioning { automatic, none, jacobi, ilu0, ilut };

// One way to go about a solve. If it fails or is slow, the next is tried.
struct Attempt {
  Method method;
  Preconditioning preconditioning;
  Index allowance;       // Of iterations.
  double threshold = 0;  // For "ilut".
};

// What solved the last right side, so that the next needs no trials and no factorisation.
struct Precedent {
  NodePtr values;
  std::vector<Attempt> attempts;
  std::size_t number = 0;
  Preconditioner preconditioner;
};

struct SolveSettings {
  Method method;
  Preconditioning preconditioning;
  double tolerance;
  Index most_iterations;
  Index restart;                       // The length of a cycle of "gmres".
  std::weak_ptr<Precedent> precedent;  // Lasts only while the columns of one `b` are solved for.
};

enum class Outcome { converged, exhausted, stalled, rounded, broke_down, asymmetric, out_of_range };

struct Solution {
  Array x;          // If it has not converged, the best that was found.
  double residual;  // |b - a x| / |b|
  Index iterations;
  Outcome outcome;
};

// `a` is square, sparse or dense. The vectors conform, and have its device and real type.
Solution solve(const Square& a, const Array& b, const std::optional<Array>& start,
               const SolveSettings& settings);

// The same as a primitive of the graph. A traced or recorded solution that has converged has NA for
// its residual and iterations, which are not downloaded.
Solution traced_solve(const Square& a, const Array& b, const std::optional<Array>& start,
                      const SolveSettings& settings);

}  // namespace clm::sparse
