#pragma once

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

  Vector at(const Vector& gradient) {
    return is_blind_ ? Vector(diagonal_ * gradient) : model_.times(gradient);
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
      model_.restart(diagonal_ * (curvature / (secant.change * diagonal_ * secant.change).sum()));
    }
    is_blind_ = false;
    return model_.updated_times(secant, gradient);
  }

 private:
  Model<Vector>& model_;
  Vector diagonal_;
  Scaling scaling_;
  ScaleEstimate<Vector> estimate_;
  bool is_blind_ = false;
};

}  // namespace clm::optim
