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
    std::optional<Vector> within = is_singular_on_bounds_ ? off_bounds(point.x) : std::nullopt;
    if (within) call = Call::probe;
    set_gradient(point, within ? gradient_at(point_at(*std::move(within), call).x, call)
                               : gradient_at(point.x, call));
  }

  // A gradient on a bound can be unlike that just inside, as where a weight of 0 goes through log()
  // and exp(). If it is at this point, then it and all later ones are taken inside. Says whether
  // that has just been found.
  bool mend_gradient_on_bounds(Point<Vector>& point) {
    if (is_singular_on_bounds_ || is_differenced()) return false;
    const std::optional<Vector> within = off_bounds(point.x);
    if (!within) return false;
    const Vector gradient = probe_gradient(*within);
    const Vector inward = (*within - point.x).sign();
    const auto disagrees =
        ((gradient - point.whole_gradient) * inward).abs() > gradient.abs() * bound_agreement;
    is_singular_on_bounds_ = is_finite(gradient) && disagrees.any();
    if (is_singular_on_bounds_) set_gradient(point, gradient);
    return is_singular_on_bounds_;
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
  static constexpr double bound_agreement = 1e-3;

  Vector gradient_at(const Vector& x, Call call) {
    ++gradient_evaluations_;
    Vector gradient = problem_.objective.gradient(x, call);
    if (settings_.value_scale != 1) gradient = gradient / settings_.value_scale;
    settle(gradient);
    return gradient;
  }

  void set_gradient(Point<Vector>& point, Vector gradient) const {
    point.gradient = std::move(gradient);
    if (!problem_.bounds) return;
    point.whole_gradient = std::move(point.gradient);
    point.gradient = problem_.bounds->projected(point.whole_gradient, point.x);
    settle(point.gradient);
  }

  // `x`, barely moved off the bounds that it is on. Nothing if there are none.
  [[nodiscard]] std::optional<Vector> off_bounds(const Vector& x) const {
    if (!problem_.bounds) return std::nullopt;
    const double epsilon = settings_.epsilon();
    const Vector nudge = (x.abs() * (4 * epsilon)).max(problem_.scale * (epsilon * epsilon));
    const Vector inward = (x == problem_.bounds->lower).select(nudge, 0.0) -
                          (x == problem_.bounds->upper).select(nudge, 0.0);
    return (inward != 0.0).any() ? std::optional(inside(x + inward)) : std::nullopt;
  }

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
  bool is_singular_on_bounds_ = false;
};

}  // namespace clm::optim
