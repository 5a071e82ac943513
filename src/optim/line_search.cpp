#include "optim/line_search.h"

#include <algorithm>
#include <cmath>

namespace clm::optim {
namespace {

constexpr double sufficient_decrease = 1e-4;
constexpr double sufficient_flattening = 0.9;
constexpr int most_trials = 40;
constexpr double narrowest_bracket = 1e-4;  // As a share of the step.

}  // namespace

bool LineSearch::is_exhausted() const {
  return trials_ >= most_trials || last_width_ <= narrowest_bracket * best_.step;
}

bool LineSearch::falls_without_end() const {
  return is_exhausted() && !other_end_ && best_.value < origin_.value - noise_;
}

bool LineSearch::is_low_enough(double value) const {
  if (!std::isfinite(value) || value > best_.value + noise_) return false;
  return value <= origin_.value + sufficient_decrease * step_ * origin_.slope ||
         std::abs(value - origin_.value) <= noise_;
}

LineSearch::Outcome LineSearch::report(const Sample& sample, bool is_past_bend) {
  ++trials_;
  if (!is_low_enough(sample.value) || !std::isfinite(sample.slope)) {
    other_end_ = sample;
    step_ = interpolated(sample);
    return Outcome::rejected;
  }
  const bool is_lower = sample.value < origin_.value - noise_;
  if (std::abs(sample.slope) <= -sufficient_flattening * origin_.slope ||
      (is_past_bend && (is_lower || sample.slope <= 0))) {
    return Outcome::accepted;
  }
  const Sample previous = best_;
  if (sample.slope * (sample.step - previous.step) > 0) other_end_ = previous;
  best_ = sample;
  step_ = other_end_ ? interpolated(*other_end_) : extrapolated(previous);
  return is_lower ? Outcome::best_so_far : Outcome::rejected;
}

// As a share of the way from one sample to the other; not finite if the fit has no minimum.
double LineSearch::minimum_of_fit(const Sample& from, const Sample& to) const {
  const double width = to.step - from.step;
  const double first = from.slope * width;
  const double second = to.slope * width;
  const double rise = to.value - from.value;
  if (!std::isfinite(second)) return -first / (2 * (rise - first));
  if (std::abs(rise) <= noise_) return first / (first - second);
  const double square = 3 * rise - 2 * first - second;
  const double cube = first + second - 2 * rise;
  return -first / (square + std::sqrt(square * square - 3 * cube * first));
}

double LineSearch::extrapolated(const Sample& previous) const {
  const double share = minimum_of_fit(previous, best_);
  if (!std::isfinite(share) || share <= 1) return 10 * best_.step;
  return std::clamp(previous.step + share * (best_.step - previous.step), 2 * best_.step,
                    100 * best_.step);
}

double LineSearch::interpolated(const Sample& other) {
  const double width = std::abs(other.step - best_.step);
  const bool is_creeping = 3 * width > 2 * last_width_;
  last_width_ = width;
  // A first step can be too long by any factor, so from the origin a deep cut is allowed.
  const bool from_origin = best_.step == 0;
  double share = minimum_of_fit(best_, other);
  if (!std::isfinite(other.value)) {
    share = from_origin ? 0.1 : 0.5;
  } else if (is_creeping || !(share >= 0 && share <= 1)) {
    share = 0.5;
  }
  return best_.step + std::clamp(share, from_origin ? 0.01 : 0.1, 0.9) * (other.step - best_.step);
}

}  // namespace clm::optim
