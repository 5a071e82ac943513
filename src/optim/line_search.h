#pragma once

#include <limits>
#include <optional>

namespace clm::optim {

// The objective at one step along a line. The slope is NaN if it was not worth computing.
struct Sample {
  double step;
  double value;
  double slope = std::numeric_limits<double>::quiet_NaN();
};

// Proposes steps until one meets the strong Wolfe conditions. Values within `noise` of each other
// count as equal, and there the slopes alone decide.
class LineSearch {
 public:
  enum class Outcome { accepted, best_so_far, rejected };

  // `origin` is at step 0, and slopes down.
  LineSearch(const Sample& origin, double first_step, double noise)
      : origin_(origin), best_(origin), step_(first_step), noise_(noise) {}

  [[nodiscard]] double step() const { return step_; }
  [[nodiscard]] bool is_exhausted() const;
  // Whether every trial, each far longer than the last, found the value still falling steeply.
  [[nodiscard]] bool falls_without_end() const;

  // Whether the proposed step could be accepted with this value, so that its slope is needed.
  [[nodiscard]] bool is_low_enough(double value) const;

  // Takes the sample at the proposed step. Past a bend in the line the slope jumps, and need not
  // be small anywhere, so a low value is enough.
  Outcome report(const Sample& sample, bool is_past_bend);

 private:
  [[nodiscard]] double minimum_of_fit(const Sample& from, const Sample& to) const;
  [[nodiscard]] double extrapolated(const Sample& previous) const;
  double interpolated(const Sample& other);

  Sample origin_;
  Sample best_;
  std::optional<Sample> other_end_;  // An acceptable step lies between it and the best.
  double step_;
  double noise_;
  double last_width_ = std::numeric_limits<double>::infinity();
  int trials_ = 0;
};

}  // namespace clm::optim
