#pragma once

#include <algorithm>
#include <cmath>

#include "optim/problem.h"

namespace clm::optim {

// Values and gradients are divided by the value scale.
template <typename Vector>
struct Point {
  Vector x;
  double value = 0;
  Vector gradient = {};        // Projected, if there are bounds.
  Vector whole_gradient = {};  // Before that projection; empty without bounds.
};

// How much of the value and of the gradient is rounding.
struct Noise {
  double value = 0;
  double gradient = 0;
};

// The objective as the solver sees it: scaled, counted, and never called outside the bounds.
template <typename Vector>
class Evaluator {
 public:
  Evaluator(const Problem<Vector>& problem, const Settings& settings)
      : problem_(problem), settings_(settings) {}

  [[nodiscard]] Index evaluations() const { return evaluations_; }
  [[nodiscard]] Index gradient_evaluations() const { return gradient_evaluations_; }

  // The nearest point within the bounds, without its gradient.
  Point<Vector> point_at(Vector x) {
    Point<Vector> point{problem_.bounds ? problem_.bounds->nearest_to(x) : std::move(x)};
    settle(point.x);
    ++evaluations_;
    point.value = problem_.objective.value(point.x) / settings_.value_scale;
    return point;
  }

  void add_gradient(Point<Vector>& point) {
    ++gradient_evaluations_;
    point.gradient = problem_.objective.gradient(point.x);
    if (settings_.value_scale != 1) point.gradient = point.gradient / settings_.value_scale;
    settle(point.gradient);
    if (!problem_.bounds) return;
    point.whole_gradient = std::move(point.gradient);
    point.gradient = problem_.bounds->projected(point.whole_gradient, point.x);
    settle(point.gradient);
  }

  [[nodiscard]] const Vector& whole_gradient(const Point<Vector>& point) const {
    return problem_.bounds ? point.whole_gradient : point.gradient;
  }

  [[nodiscard]] double size_of(const Vector& gradient) const {
    return (gradient * problem_.scale).abs().maxCoeff();
  }

  // The size of the error of finite differences, if they are used.
  double gradient_error(const Point<Vector>& point) {
    const std::optional<Vector> error = problem_.objective.gradient_error(point.x);
    if (!error) return 0;
    return size_of((point.gradient != 0.0).select(*error, 0.0)) / std::abs(settings_.value_scale);
  }

  // What changes when the parameters move by a few units in the last place is noise. At a kink the
  // gradient changes as much there as over a far longer way, and that is not noise.
  Noise noise_at(const Point<Vector>& point) {
    const Noise near = variation(point, 4 * settings_.epsilon());
    const Noise far = variation(point, std::sqrt(settings_.epsilon()));
    return {4 * near.value, std::min(10 * near.gradient, far.gradient / 4)};
  }

 private:
  Noise variation(const Point<Vector>& point, double relative_distance) {
    const Vector shift = point.x.abs().max(problem_.scale) * point.gradient.sign();
    Noise largest;
    for (const double distance : {-relative_distance, relative_distance}) {
      Point<Vector> other = point_at(point.x + shift * distance);
      if (!std::isfinite(other.value)) continue;
      add_gradient(other);
      const Vector change = whole_gradient(other) - whole_gradient(point);
      const Vector relevant = (point.gradient != 0.0 && change.isFinite()).select(change, 0.0);
      largest.value = std::max(largest.value, std::abs(other.value - point.value));
      largest.gradient = std::max(largest.gradient, size_of(relevant));
    }
    return largest;
  }

  const Problem<Vector>& problem_;
  const Settings& settings_;
  Index evaluations_ = 0;
  Index gradient_evaluations_ = 0;
};

}  // namespace clm::optim
