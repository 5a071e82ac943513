#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "optim/bounds.h"
#include "optim/settings.h"

namespace clm::optim {

// Where a run stands. Values are the objective's own.
struct Progress {
  Index iteration;
  double value;
  double gradient_size;  // The largest projected component, as compared with the tolerance.
  Index evaluations;
};

template <typename Vector>
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  virtual double value(const Vector& x) = 0;
  // Only asked for at the point of the latest value.
  virtual Vector gradient(const Vector& x) = 0;

  // For a gradient from finite differences: how far off each component may be.
  virtual std::optional<Vector> gradient_error(const Vector& /*x*/) { return std::nullopt; }
  // Whether it has found a way to make that error smaller from here on.
  virtual bool refine_gradient(const Vector& /*x*/) { return false; }

  // Called at the start and after each iteration.
  virtual void observe(const Progress& /*progress*/) {}

  // Whether this exception is the user's request to stop. If so, it goes no further.
  virtual bool absorb_interrupt(const std::exception_ptr& exception) = 0;
};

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
  std::optional<Array> inverse_hessian;  // Of the objective itself. None with limited memory.
};

// With host vectors, the model is on a device if one is named or the matrix is large.
Result<HostVector> minimize(const Problem<HostVector>& problem, const Settings& settings);
Result<DeviceVector> minimize(const Problem<DeviceVector>& problem, const Settings& settings);

}  // namespace clm::optim
