#pragma once

#include <functional>
#include <optional>

#include "graph/array.h"

// One run of one of ViennaCL's Krylov solvers, on our arrays. They square what they are given, so
// it should be of about unit size.
namespace clm::sparse {

enum class Method { cg, bicgstab, gmres };

struct KrylovRun {
  Method method;
  std::function<Array(const Array&)> multiply;
  std::optional<Array> weights;  // The inverse of a diagonal preconditioner.
  // For "gmres", which makes one cycle of `most_iterations`, and stops early below `reduction`.
  // The others go on until the monitor stops them.
  Index most_iterations;
  double reduction;
  // Is given the iterate, its estimated relative residual and the iterations so far. True stops.
  std::function<bool(const Array&, double, Index)> monitor;
};

// Starts from zero. `target`, the right-hand side, is not zero.
void iterate(const KrylovRun& run, const Array& target);

}  // namespace clm::sparse
