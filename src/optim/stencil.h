#pragma once

#include <functional>
#include <optional>

#include "optim/bounds.h"

namespace clm::optim {

// Central differences around a point on the host, within bounds. Steps are vectors, and results are
// for the whole step, so that all are in units of the value. Beside a bound they are taken further
// inside and extrapolated, for which a step may span at most an eighth of the box.
struct Stencil {
  std::function<double(const HostVector&)> value_at;
  std::function<HostVector(const HostVector&)> gradient_at;  // Empty if there are only values.
  Bounds<HostVector> box;
  HostVector x;
  double value;

  struct Line {
    double slope;
    double bend;
  };
  [[nodiscard]] Line along(const HostVector& step) const;

  // The second derivative along two steps, from values.
  [[nodiscard]] double across(const HostVector& first, const HostVector& second) const;

  // The Hessian times a step, from the gradients ahead and behind.
  struct Turn {
    HostVector change;
    double slope_ahead;
    double slope_behind;
  };
  [[nodiscard]] Turn turn_along(const HostVector& step) const;

  [[nodiscard]] HostVector longest_steps() const { return (box.upper - box.lower) / 8; }
};

// The bounds, or infinite ones.
Bounds<HostVector> box_of(const std::optional<Bounds<HostVector>>& bounds, Index size);

}  // namespace clm::optim
