#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "optim/model.h"
#include "optim/scale_estimate.h"
#include "optim/settings.h"

namespace clm::optim {

// Turns gradients into Newton-like steps, uphill, and decides when the model starts again and from
// what diagonal.
template <typename Vector>
class Directions {
 public:
  Directions(Model<Vector>& model, const Vector& scale, const Settings& settings)
      : model_(model), diagonal_(scale * scale), scaling_(settings.scaling) {
    if (!settings.inverse_hessian) forget();
  }

  // Whether nothing is known of the curvature, so that the length of a direction means nothing.
  [[nodiscard]] bool is_blind() const { return is_blind_; }

  void forget() {
    model_.restart(diagonal_);
    is_blind_ = true;
  }

  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }

  // Parameters that start far from their scale are taken to be of the size that they start at,
  // unless the gradient says that they are merely near 0.
  void guess_scales(const Vector& start, const Vector& gradient) {
    if (scaling_ != Scaling::adaptive || !is_blind_) return;
    const Vector scale = diagonal_.sqrt();
    const Vector ratios = (start.abs() / scale).log();
    const Vector slopes = (gradient.abs() * scale).log();
    const auto is_known = ratios.isFinite() && slopes.isFinite();
    const double count = std::max(1.0, static_cast<double>(is_known.count()));
    const auto mean_of = [&](const Vector& logs) {
      return is_known.select(logs, 0.0).sum() / count;
    };
    const auto variance_of = [&](const Vector& logs) {
      return mean_of(logs * logs) - std::pow(mean_of(logs), 2);
    };
    if (mean_of(ratios * ratios) < least_squared_log_ratio) return;
    if (variance_of(slopes + ratios) > variance_of(slopes) + least_squared_log_ratio) return;
    diagonal_ = (start != 0.0).select(start * start, diagonal_) * 0.25;
    forget();
  }

  // Starts again from a measured inverse Hessian.
  void adopt(Vector diagonal, const std::optional<Square>& matrix) {
    diagonal_ = std::move(diagonal);
    model_.restart(diagonal_);
    if (matrix) model_.adopt(*matrix);
    estimate_ = {};
    is_blind_ = false;
  }

  // `size` is the gradient's, which a blind direction is divided by so that slopes stay in range.
  Vector at(const Vector& gradient, double size = 1) {
    return is_blind_ ? Vector(diagonal_ * (gradient / size)) : model_.times(gradient);
  }

  // So that the device works while the host keeps its books.
  void before(const Vector& change, const Vector& gradient) {
    if (!is_blind_ && !model_.is_full()) model_.anticipate(change, gradient);
  }

  Vector after(Vector step, Vector change, const Vector& gradient) {
    const double curvature = (step * change).sum();
    const Secant<Vector> secant{std::move(step), std::move(change), curvature};
    // Such a step would spoil the model's positive definiteness.
    if (!(curvature > 0 && std::isnormal(curvature))) return at(gradient);

    const bool adapts = scaling_ == Scaling::adaptive;
    if (adapts && model_.is_young()) {
      if (std::optional<Vector> better = estimate_.observe(secant, diagonal_)) {
        diagonal_ = *std::move(better);
        model_.restart(diagonal_);
      }
    }
    if (model_.is_full()) forget();
    if (adapts && is_blind_) {
      model_.restart(diagonal_ * scale_to_fit(secant, diagonal_));
    }
    is_blind_ = false;
    return model_.updated_times(secant, gradient);
  }

 private:
  static constexpr double least_squared_log_ratio = 5;  // A factor of about 10.

  Model<Vector>& model_;
  Vector diagonal_;
  Scaling scaling_;
  ScaleEstimate<Vector> estimate_;
  bool is_blind_ = false;
};

}  // namespace clm::optim
