#include "optim/differences.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "optim/noise.h"

namespace clm::optim {

Differences::Differences(Objective<HostVector>& inner, Bounds<HostVector> box, HostVector scale,
                         const std::optional<HostVector>& steps, double epsilon)
    : inner_(inner),
      stencil_{{}, {}, std::move(box), {}, 0},
      scale_(std::move(scale)),
      steps_(steps.value_or(filled_like(scale_, 0))),
      adapts_(!steps),
      epsilon_(epsilon),
      relative_noise_(epsilon) {}

double Differences::value(const HostVector& x, Call call) {
  stencil_.value = inner_.value(x, call);
  stencil_.x = x;
  return stencil_.value;
}

HostVector Differences::gradient(const HostVector& x, Call call) {
  if ((stencil_.x != x).any()) value(x, call);
  use(call);
  HostVector slopes = filled_like(x, NAN);
  for (Index i = 0; i < x.size(); ++i) {
    if (stencil_.box.lower[i] == stencil_.box.upper[i]) continue;
    const double step = usable(i, steps_[i]);
    slopes[i] = adapts_ ? adapted_slope(i) : along_axis(i, step).slope / step;
  }
  return slopes;
}

void Differences::set_relative_noise(double share) {
  // Near a value of 0 the share is large, and says nothing about other points.
  if (share >= 0) relative_noise_ = std::clamp(share, epsilon_, 1e-5);
}

void Differences::suggest_steps(const HostVector& steps) {
  if (adapts_) steps_ = (steps > 0).select(steps, steps_);
}

Differences::Estimate Differences::estimate_at(const HostVector& x) {
  use(Call::probe);
  const double here = value(x, Call::step);
  const double noise =
      noise_near<HostVector>(stencil_.value_at, x, here, scale_, stencil_.box, epsilon_);
  set_relative_noise(noise / std::abs(here));
  Estimate estimate{gradient(x, Call::step), filled_like(x, 0)};
  for (Index i = 0; i < x.size(); ++i) {
    if (std::isnan(estimate.gradient[i])) continue;
    const double half = usable(i, steps_[i] / 2);
    const double truncation = std::abs(along_axis(i, half).slope / half - estimate.gradient[i]);
    estimate.error[i] = 10 * (truncation + noise / half);
  }
  return estimate;
}

void Differences::use(Call call) {
  stencil_.value_at = [this, call](const HostVector& x) { return inner_.value(x, call); };
}

// A step that fits the box, does not vanish in the rounding of the parameter, and is taken exactly.
double Differences::usable(Index i, double step) const {
  const double size = std::abs(stencil_.x[i]);
  const double shortest = std::max(1e-10, 100 * std::min<double>(relative_noise_, FLT_EPSILON));
  const double longest = (stencil_.box.upper[i] - stencil_.box.lower[i]) / 8;
  const double wanted = std::min(std::max({step, shortest * size, 1e-150}), longest);
  const double exact = (size + wanted) - size;
  return exact > 0 ? exact : wanted;
}

Stencil::Line Differences::along_axis(Index i, double step) const {
  HostVector along = filled_like(scale_, 0);
  along[i] = step;
  return stencil_.along(along);
}

// Each difference says how its step should change. That waits for the next gradient, unless the
// step was far off.
double Differences::adapted_slope(Index i) {
  constexpr int most_tries = 8;
  const double size = std::abs(stencil_.x[i]);
  const double root = std::cbrt(relative_noise_);
  const double wanted = root * root * std::abs(stencil_.value);
  double longest = 0.01 * std::max({size, scale_[i], 100 * steps_[i]});
  double step = usable(i, steps_[i] > 0 ? steps_[i] : root * (size > 0 ? size : scale_[i]));
  double slope = NAN;
  for (int tries = 0; tries < most_tries; ++tries) {
    const Stencil::Line line = along_axis(i, step);
    double factor = 1e-3;
    if (std::isfinite(line.bend)) {
      slope = line.slope / step;
      const double by_bend = std::sqrt(wanted / std::abs(line.bend));
      const double by_slope = wanted / (root * std::abs(line.slope));
      factor = wanted > 0 ? std::clamp(std::min(by_bend, by_slope), 1e-4, 1e3) : 1;
    }
    if (factor < 1) longest = step;
    const double next = usable(i, std::min(step * factor, longest));
    steps_[i] = next;
    if (next < 30 * step && step < 30 * next) break;
    step = next;
  }
  return slope;
}

}  // namespace clm::optim
