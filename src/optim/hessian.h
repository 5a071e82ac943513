#pragma once

#include <optional>

#include "optim/dense.h"
#include "optim/problem.h"

namespace clm::optim {

struct Hessian {
  Square matrix;  // NaN for fixed parameters.
  // An estimate of the largest relative error in the curvature along any direction, and so in any
  // variance. Parameters that have no effect are left out.
  double error;
};

// At the problem's start. Steps that are given are taken along the axes; else they are found.
template <typename Vector>
Hessian hessian_of(const Problem<Vector>& problem, const Settings& settings,
                   const std::optional<HostVector>& steps);

}  // namespace clm::optim
