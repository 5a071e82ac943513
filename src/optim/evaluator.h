#pragma once

#include <algorithm>
#include <cmath>

#include "optim/noise.h"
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

// The objective as the solver sees it: scaled, counted, and never called outside the bounds.
template <typename Vector>
class Evaluator {
 public:
  Evaluator(const Problem<Vector>& problem, const Settings& settings)
      : problem_(problem), settings_(settings) {}

  [[nodiscard]] const Problem<Vector>& problem() const { return problem_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Index evaluations() const { return evaluations_; }
  [[nodiscard]] Index gradient_evaluations() const { return gradient_evaluations_; }
  [[nodiscard]] bool is_differenced() const {
    return problem_.objective.gradient_source() == GradientSource::differences;
  }

  // The nearest point within the bounds, without its gradient.
  Point<Vector> point_at(Vector x, Call call = Call::step) {
    Point<Vector> point{inside(std::move(x))};
    ++evaluations_;
    point.value = problem_.objective.value(point.x, call) / settings_.value_scale;
    if (!std::isfinite(point.value)) probe_with_values();
    return point;
  }

  // To the point of the latest value.
  void add_gradient(Point<Vector>& point, Call call = Call::step) {
    ++gradient_evaluations_;
    point.gradient = problem_.objective.gradient(point.x, call);
    if (settings_.value_scale != 1) point.gradient = point.gradient / settings_.value_scale;
    settle(point.gradient);
    if (!problem_.bounds) return;
    point.whole_gradient = std::move(point.gradient);
    point.gradient = problem_.bounds->projected(point.whole_gradient, point.x);
    settle(point.gradient);
  }

  // The value for a finite difference, which is not counted if the gradient's are not.
  double probe_value(Vector x) {
    if (is_differenced()) --evaluations_;
    return point_at(std::move(x), Call::probe).value;
  }

  // For a gradient that may fail where the value does, or may rely on the value's work.
  void probe_with_values() { probes_take_values_ = true; }

  // The whole gradient, or NaN. The value is left out if it can be.
  Vector probe_gradient(Vector x) {
    const bool needs_value =
        problem_.objective.gradient_source() != GradientSource::function || probes_take_values_;
    Point<Vector> point =
        needs_value ? point_at(std::move(x), Call::probe) : Point<Vector>{inside(std::move(x))};
    if (!std::isfinite(point.value)) return filled_like(point.x, NAN);
    add_gradient(point, Call::probe);
    return whole_gradient(point);
  }

  [[nodiscard]] const Vector& whole_gradient(const Point<Vector>& point) const {
    return problem_.bounds ? point.whole_gradient : point.gradient;
  }

  [[nodiscard]] double size_of(const Vector& gradient) const {
    return (gradient * problem_.scale).abs().maxCoeff();
  }

  // `size` stands in for parameters that are 0.
  double noise_at(const Point<Vector>& point, const Vector& size) {
    const double noise = noise_near([&](Vector x) { return probe_value(std::move(x)); }, point.x,
                                    point.value, size, problem_.bounds, settings_.epsilon());
    problem_.objective.set_relative_noise(noise / std::abs(point.value));
    return noise;
  }

 private:
  [[nodiscard]] Vector inside(Vector x) const {
    if (problem_.bounds) x = problem_.bounds->nearest_to(x);
    settle(x);
    return x;
  }

  const Problem<Vector>& problem_;
  const Settings& settings_;
  Index evaluations_ = 0;
  Index gradient_evaluations_ = 0;
  bool probes_take_values_ = false;
};

}  // namespace clm::optim
