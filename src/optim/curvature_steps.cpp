// How long each step of a Curvature is.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "optim/curvature.h"

namespace clm::optim {
namespace {

constexpr int most_tries = 14;
// As shares of a parameter's size, which may be a wrong guess.
constexpr double longest_axis = 1e40;
constexpr double flat_axis = 1e-3;

}  // namespace

// Rounded to what the parameters' type can add to them, also when it is halved twice.
HostVector Curvature::exact(const HostVector& step) const {
  // Noise of a float's size suggests a function that rounds its parameters to floats.
  const double epsilon = accuracy_.relative_noise() > 1e-9 ? FLT_EPSILON : accuracy_.epsilon;
  HostVector rounded = step;
  for (Index i = 0; i < step.size(); ++i) {
    if (step[i] == 0) continue;
    const double reach = std::abs(stencil_.x[i]) + std::abs(step[i]);
    const double unit = std::ldexp(epsilon, std::ilogb(reach) + 2);
    if (unit > 0) rounded[i] = std::nearbyint(step[i] / unit) * unit;
  }
  return (rounded != 0).any() ? rounded : step;
}

double Curvature::bend_at(const HostVector& x, const HostVector& along) const {
  Stencil moved = stencil_;
  moved.x = stencil_.box.nearest_to(x);
  if (has_gradient()) return (moved.turn_along(along).change * along).sum();
  moved.value = moved.value_at(moved.x);
  return moved.along(along).bend;
}

// Below this, a bend cannot be told from none.
double Curvature::least_bend(const HostVector& along) const {
  const double noise =
      has_gradient() && has_turned_ ? accuracy_.slope_noise() * share_of(along) : 0;
  return std::max(wanted_bend_ / latitude_, noise);
}

Curvature::Step Curvature::read(const HostVector& along) const {
  Step step{along};
  if (!has_gradient()) {
    step.bend = stencil_.along(along).bend;
    step.falls = step.bend < -least_bend(along);
    return step;
  }
  const double slope = (gradient_ * along).sum();
  const double downhill = slope > 0 ? -1 : 1;
  const HostVector end = stencil_.x + along * downhill;
  double lower_side = 0;
  if (is_one_sided_ && stencil_.box.contains(end)) {
    step.change = (stencil_.gradient_at(end) - gradient_) * downhill;
    lower_side = (step.change * along).sum();
  } else {
    Stencil::Turn turn = stencil_.turn_along(along);
    step.change = std::move(turn.change);
    lower_side = std::min(turn.slope_ahead - slope, slope - turn.slope_behind);
  }
  step.bend = (step.change * along).sum();
  step.falls = lower_side < -3 * least_bend(along);
  return step;
}

// Along the same line, the step with about the wanted bend.
Curvature::Step Curvature::calibrated(Step step, double longest_share) const {
  const HostVector line = step.along;
  const double fitting = 1 / (line.abs() / stencil_.longest_steps()).maxCoeff();
  const double longest =
      std::min({longest_share / share_of(line), fitting, FLT_MAX / 1e4 / line.abs().maxCoeff()});
  const double shortest =
      16 * accuracy_.epsilon / (line / (stencil_.x.abs() + DBL_MIN)).abs().maxCoeff();
  double length = 1;
  double leap = 1e3;
  double too_short = 0;
  double too_long = INFINITY;
  std::optional<Step> shorter;
  for (int tries = 0; tries < most_tries; ++tries) {
    const double bend = std::abs(step.bend);
    const bool is_short = bend <= least_bend(step.along);
    if (!is_short && std::isfinite(bend) &&
        (bend <= wanted_bend_ * latitude_ || wanted_bend_ == 0)) {
      return step;
    }
    (is_short ? too_short : too_long) = length;
    if (is_short) shorter = step;
    // With nothing to go by, each leap is the square of the last.
    double next = length / 100;
    if (bend == 0) {
      next = length * leap;
      leap = std::min(leap * leap, 1e20);
    } else if (std::isfinite(bend)) {
      const double factor = std::clamp(std::sqrt(wanted_bend_ / bend), 1e-6, 1e6);
      next = length * (is_short ? std::max(factor, 2.0) : factor);
    }
    const bool has_overshot = !is_short && too_short > 0 && too_long > 1e6 * too_short;
    if (has_overshot || next <= too_short || next >= too_long)
      next = std::sqrt(too_short * too_long);
    next = std::min(std::max(next, shortest), longest);
    if (next < 1.3 * length && length < 1.3 * next) break;
    length = next;
    step = read(exact(line * length));
  }
  if (!std::isfinite(step.bend) && shorter) step = *std::move(shorter);
  step.is_flat = std::abs(step.bend) <= least_bend(step.along);
  return step;
}

void Curvature::measure_axes(const std::optional<HostVector>& steps) {
  const Index size = size_.size();
  const double noise = accuracy_.relative_noise();
  const double share = has_gradient() && is_one_sided_ ? std::sqrt(noise) : std::cbrt(noise);
  const HostVector lengths = steps.value_or(size_ * share).min(stencil_.longest_steps());
  const auto along_axis = [&](Index i, double length) {
    HostVector along = HostVector::Zero(size);
    along[i] = length;
    return read(exact(along));
  };
  const auto take_stiffness = [&] {
    double here = 0;
    double typical = 0;
    for (Index i = 0; i < size; ++i) {
      const double bend = std::isfinite(axes_[i].bend) ? std::abs(axes_[i].bend) : 0;
      here += bend * std::pow(stencil_.x[i] / axes_[i].along[i], 2);
      typical += bend * std::pow(size_[i] / axes_[i].along[i], 2);
    }
    accuracy_.set_stiffness(here, typical);
    aim();
  };
  for (Index i = 0; i < size; ++i) axes_.push_back(along_axis(i, lengths[i]));
  take_stiffness();
  // The first steps may be too far off to give the stiffness, on which the wanted bend depends.
  for (int pass = 0; pass < 2 && !steps; ++pass) {
    for (Index i = 0; i < size; ++i) {
      if (axes_[i].is_flat) continue;
      axes_[i] = calibrated(axes_[i], longest_axis);
      if (!axes_[i].is_flat || share_of(axes_[i].along) <= flat_axis) continue;
      axes_[i] = along_axis(i, flat_axis * size_[i]);
      axes_[i].is_flat = true;
    }
    take_stiffness();
  }
  if (!steps) find_sizes();
  steps_ = axes_;
}

// A parameter that is near 0 by chance can move as far as its curvature says, if that holds.
void Curvature::find_sizes() {
  for (Index i = 0; i < size_.size(); ++i) {
    Step& axis = axes_[i];
    if (axis.is_flat || !std::isnormal(axis.bend)) continue;
    const double natural =
        axis.along[i] * std::max(30.0, std::sqrt(accuracy_.span / std::abs(axis.bend)));
    if (natural < 30 * size_[i] && 30 * axis.along[i] < size_[i]) continue;
    axis.is_doubtful = !(std::abs(4 * read(axis.along / 2).bend / axis.bend - 1) < 0.4);
    if (!axis.is_doubtful) size_[i] = natural;
  }
}

void Curvature::aim() {
  const double noise = accuracy_.relative_noise();
  if (has_gradient()) {
    wanted_bend_ = accuracy_.bend_for_gradients();
    latitude_ = std::pow(noise, -0.25);
  } else {
    wanted_bend_ = accuracy_.bend_for_values();
    latitude_ =
        std::clamp(std::sqrt(wanted_bend_ / (accuracy_.value_noise() + DBL_MIN)) / 3, 4.0, 1e3);
  }
  if (purpose_ == Purpose::verdict) return;
  // Central differences have less truncation error, and can afford longer steps.
  const double gain = std::pow(noise, has_gradient() ? -1.0 / 4 : -1.0 / 6);
  wanted_bend_ *= gain;
  latitude_ = std::max(4.0, gain / 10);
}

}  // namespace clm::optim
