#pragma once

#include <algorithm>
#include <cmath>

namespace clm::optim {

// What is known at a point of the size of the objective and of its errors. All are in the units of
// the value, and none depends on those of the parameters.
struct Accuracy {
  double epsilon;
  double magnitude;  // Of the value.
  double span;       // The same, less any constant that was added to it: see set_stiffness().
  double noise = 0;  // 0 until it is measured.
  // How the value would rise if each parameter in turn moved by its own size, and curvatures held.
  double stiffness = 0;

  // `typical` is the stiffness for parameters of typical size, which is never 0 by chance. The span
  // starts as the fall since the start of the run.
  void set_stiffness(double here, double typical) {
    stiffness = here;
    span = std::min(magnitude, std::max(span, typical));
  }

  [[nodiscard]] double value_noise() const { return std::max(noise, 2 * epsilon * magnitude); }
  // The epsilon of the arithmetic that the noise points to. A sum of squares loses digits as its
  // residuals shrink beside the data, whose size the stiffness reflects.
  [[nodiscard]] double relative_noise() const {
    const double terms =
        magnitude + std::sqrt(magnitude) * std::sqrt(stiffness) + 1e3 * epsilon * stiffness;
    return terms > 0 ? std::clamp(noise / terms, epsilon, 1e-6) : epsilon;
  }

  // The share of the span that is not worth another step.
  static double negligible_share(double epsilon) { return std::max(1e-14, 1e-3 * epsilon); }

  // The rounding error of a slope, over the size of the parameters.
  [[nodiscard]] double slope_noise() const {
    return relative_noise() * std::sqrt(stiffness) * std::sqrt(span);
  }

  // Where curvature cannot be measured: a slope, over the size of the parameters, that is level.
  [[nodiscard]] double negligible_slope() const {
    return std::pow(relative_noise(), 2.0 / 3) * span + std::min(10 * slope_noise(), 1e-4 * span);
  }

  // The second derivatives along steps that stand clear of the noise, and no longer: for
  // differences of gradients, and of values.
  [[nodiscard]] double bend_for_gradients() const {
    return (magnitude > 0 ? value_noise() / magnitude * span : 0) +
           0.01 * relative_noise() * stiffness;
  }
  [[nodiscard]] double bend_for_values() const {
    const double root = std::cbrt(value_noise());
    return std::max(root * root * std::cbrt(span), 200 * value_noise()) +
           25 * std::pow(relative_noise(), 1.5) * stiffness;
  }
};

}  // namespace clm::optim
