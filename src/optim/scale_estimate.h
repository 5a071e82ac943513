#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "optim/model.h"
#include "optim/vectors.h"

namespace clm::optim {

// Learns the parameters' scales from how far each moves and how much its gradient changes.
//
// BFGS needs a step or more for each badly scaled parameter, while a better diagonal mends them
// all at once. But it costs a restart, and a curved valley can mimic bad scaling for a while. So a
// diagonal is offered only when two windows of steps in a row call for the same large correction.
template <typename Vector>
class ScaleEstimate {
 public:
  // A better diagonal than the model's, if there is now good evidence for one.
  std::optional<Vector> observe(const Secant<Vector>& secant, const Vector& diagonal) {
    if (count_ == 0) moves_ = changes_ = filled_like(diagonal, 0);
    moves_ = moves_ + secant.step * secant.step * (1 / secant.curvature);
    changes_ = changes_ + secant.change * secant.change * (1 / secant.curvature);
    settle(moves_);
    settle(changes_);
    if (++count_ < window_) return std::nullopt;

    const Vector correction = log_correction(diagonal);
    count_ = 0;
    const double covariance =
        previous_ ? (correction * *previous_).sum() / static_cast<double>(diagonal.size()) : 0;
    previous_ = correction;
    if (!(covariance > least_covariance)) return std::nullopt;

    previous_.reset();
    window_ += window_ / 2;  // So that restarts die out.
    const Vector shape = diagonal * correction.exp();
    return Vector(shape * std::sqrt((moves_ / shape).sum() / (changes_ * shape).sum()));
  }

 private:
  static constexpr Index first_window = 12;
  static constexpr double least_covariance = 3;  // Of logs: a typical error of a factor of 6.
  static constexpr double largest_log_correction = 18;

  // Centred, and 0 for parameters that have not moved.
  [[nodiscard]] Vector log_correction(const Vector& diagonal) const {
    // This is 1 for a diagonal Hessian, whose inverse is then sqrt(moves / changes). The more the
    // parameters are coupled, the better a guide the changes are, and the worse the moves.
    const double separability =
        std::min(1.0, static_cast<double>(count_) / (moves_ * changes_).sqrt().sum());
    const double tilt = (1 - std::pow(separability, 4)) / 4;
    const Vector raw = moves_.log() * (0.5 - tilt) - changes_.log() * (0.5 + tilt) - diagonal.log();
    const double known = std::max(1.0, static_cast<double>(raw.isFinite().count()));
    const double mean = raw.isFinite().select(raw, 0.0).sum() / known;
    const Vector centred = raw.isFinite().select(raw - mean, 0.0);
    return centred.max(-largest_log_correction).min(largest_log_correction);
  }

  Index window_ = first_window;
  Index count_ = 0;
  Vector moves_;
  Vector changes_;
  std::optional<Vector> previous_;
};

}  // namespace clm::optim
