#pragma once

#include <optional>
#include <vector>

#include "optim/bounds.h"
#include "optim/objective.h"
#include "optim/settings.h"

namespace clm::optim {

template <typename Vector>
struct Problem {
  Objective<Vector>& objective;
  Vector start;
  Vector scale;  // The size of a unit change in each parameter.
  std::optional<Bounds<Vector>> bounds;
};

template <typename Vector>
struct Result {
  Vector x;
  double value;
  Vector gradient;
  Stop stop;
  Index evaluations;
  Index gradient_evaluations;
  std::vector<Progress> history;
  std::optional<InverseHessian> inverse_hessian;  // Of the objective. None with limited memory.
};

// With host vectors, the model is on a device if one is named or the matrix is large.
Result<HostVector> minimize(const Problem<HostVector>& problem, const Settings& settings);
Result<DeviceVector> minimize(const Problem<DeviceVector>& problem, const Settings& settings);

}  // namespace clm::optim
