#include "sampler/tuning.h"

#include <algorithm>
#include <cmath>

namespace clm::sampler {
namespace {

// The parts of the warm-up after which its phases end.
constexpr double early_share = 0.3;
constexpr double middle_share = 0.45;
constexpr double windows_share = 0.8;
constexpr Index early_window = 10;
constexpr double most_early_steps = 8;
constexpr double most_steps = 512;

constexpr double early_acceptance = 0.7;
constexpr double early_gain = 2;
// A harmonic mean of the chances heeds the chains in trouble. This keeps one 0 from deciding it.
constexpr double softening = 0.05;
constexpr double hopeless_chance = 0.05;
constexpr int rejections_to_brake = 3;

constexpr double duration_rate = 0.05;
constexpr double slope_memory = 0.95;
constexpr double least_mean_chance = 0.5;

double chance_of(const Observation& chain) { return std::exp(-std::max(chain.energy_error, 0.0)); }

// Van der Corput's sequence, which fills (0, 1) evenly.
double jitter(Index iteration) {
  double sum = 0;
  double digit = 0.5;
  for (Index rest = iteration + 1; rest > 0; rest /= 2, digit /= 2) {
    sum += digit * static_cast<double>(rest % 2);
  }
  return sum;
}

Index part_of(Index count, double share) {
  return std::llround(static_cast<double>(count) * share);
}

double lower_quartile_error(const std::vector<Observation>& observations) {
  std::vector<double> errors;
  errors.reserve(observations.size());
  for (const Observation& chain : observations) errors.push_back(std::abs(chain.energy_error));
  const auto quartile = errors.begin() + static_cast<Index>(errors.size() / 4);
  std::nth_element(errors.begin(), quartile, errors.end());
  return *quartile;
}

}  // namespace

Tuning::Tuning(Index parameters, Index chains, Index warmup, double acceptance)
    : warmup_(warmup),
      early_end_(part_of(warmup, early_share)),
      middle_(part_of(warmup, middle_share)),
      last_window_end_(part_of(warmup, windows_share)),
      acceptance_(acceptance),
      step_size_(0.7 * std::pow(static_cast<double>(parameters), -0.25)),
      factors_(chains, 1),
      rejections_(chains) {}

std::vector<double> Tuning::step_sizes() const {
  std::vector<double> sizes = factors_;
  for (double& size : sizes) size *= step_size_;
  return sizes;
}

Index Tuning::steps(Index iteration) const {
  const double most = is_early(iteration) ? most_early_steps : duration_ / step_size_;
  return static_cast<Index>(std::ceil(jitter(iteration) * most));
}

bool Tuning::ends_window(Index iterations) const {
  if (iterations <= early_end_) return (early_end_ - iterations) % early_window == 0;
  return iterations == middle_ || iterations == last_window_end_;
}

void Tuning::learn(Index iteration, const std::vector<Observation>& observations) {
  const Index done = iteration + 1;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const double chance = chance_of(observations[i]);
    rejections_[i] = chance < hopeless_chance ? rejections_[i] + 1 : 0;
    double& factor = factors_[i];
    if (is_early(iteration)) {
      factor = ends_window(done) ? 1 : factor * std::exp(early_gain * (chance - early_acceptance));
    } else if (done >= last_window_end_) {
      factor = 1;
    } else if (rejections_[i] >= rejections_to_brake) {
      factor /= 2;  // A straggler would otherwise never leave a place of high curvature.
    } else if (rejections_[i] == 0) {
      factor = std::min(2 * factor, 1.0);
    }
  }
  if (is_early(iteration)) return;

  learn_duration(iteration, observations);
  learn_shared_step(iteration, observations);
  duration_ = std::clamp(duration_, step_size_, most_steps * step_size_);
  if (done > last_window_end_ + (warmup_ - last_window_end_) / 4) {
    ++averaged_;
    log_step_sum_ += std::log(step_size_);
    log_duration_sum_ += std::log(duration_);
  }
  if (done == warmup_ && averaged_ > 0) {
    step_size_ = std::exp(log_step_sum_ / static_cast<double>(averaged_));
    duration_ = std::exp(log_duration_sum_ / static_cast<double>(averaged_));
  }
}

void Tuning::learn_shared_step(Index iteration, const std::vector<Observation>& observations) {
  double sum = 0;
  for (const Observation& chain : observations) sum += 1 / (chance_of(chain) + softening);
  const double excess = static_cast<double>(observations.size()) / sum - softening - acceptance_;
  // If many trajectories are all but exact, the rest meet a jump or a wall, or go where no step
  // that can be afforded would do.
  const bool is_exact = lower_quartile_error(observations) < 0.005 * (1 - acceptance_);
  if (excess < 0 && is_exact && duration_ > step_size_) return;
  const double gain = 0.4 / (1 - acceptance_) / std::sqrt(iteration - early_end_ + 16);
  step_size_ *= std::exp(std::max(gain * excess, -0.5));
}

// By RMSProp on the logarithm.
void Tuning::learn_duration(Index iteration, const std::vector<Observation>& observations) {
  double chances = 0;
  double slope = 0;
  double squared_distances = 0;
  for (const Observation& chain : observations) {
    const double chance = chance_of(chain);
    chances += chance;
    if (chance > 0 && std::isfinite(chain.criterion_slope)) slope += chance * chain.criterion_slope;
    squared_distances += chain.squared_distance;
  }
  const auto count = static_cast<double>(observations.size());
  if (chances > 0) slope *= jitter(iteration) / chances;
  mean_squared_slope_ = slope_memory * mean_squared_slope_ + (1 - slope_memory) * slope * slope;
  const double weight = 1 - std::pow(slope_memory, iteration - early_end_ + 1);
  const double ascent = slope / std::sqrt(mean_squared_slope_ / weight);
  // The slope does not see the proposals that are lost by going further.
  if (chances < least_mean_chance * count) {
    duration_ *= std::exp(-duration_rate);
  } else if (std::isfinite(ascent)) {
    duration_ *= std::exp(duration_rate * ascent);
  }
  // Far beyond one period the criterion is level, and the duration would wander.
  duration_ = std::fmin(duration_, 4 + 4 * std::sqrt(squared_distances / count));
}

}  // namespace clm::sampler
