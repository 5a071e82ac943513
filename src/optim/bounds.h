#pragma once

#include "optim/vectors.h"

namespace clm::optim {

// The box that the parameters stay in. Equal bounds fix a parameter.
template <typename Vector>
struct Bounds {
  Vector lower;
  Vector upper;

  [[nodiscard]] Vector nearest_to(const Vector& x) const { return x.max(lower).min(upper); }

  [[nodiscard]] bool contains(const Vector& x) const { return !(nearest_to(x) != x).any(); }

  // The gradient without the parts that push against a bound. NaN survives, unless it is fixed.
  [[nodiscard]] Vector projected(const Vector& gradient, const Vector& x) const {
    const auto is_free = (x > lower || gradient < 0.0) && (x < upper || gradient > 0.0);
    return (lower < upper && (is_free || gradient.isNaN())).select(gradient, 0.0);
  }

  // The part of a direction that can be followed from `x`.
  [[nodiscard]] Vector feasible(const Vector& direction, const Vector& x) const {
    return ((x > lower && direction < 0.0) || (x < upper && direction > 0.0))
        .select(direction, 0.0);
  }
};

}  // namespace clm::optim
