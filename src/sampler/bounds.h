#pragma once

#include "graph/array.h"

namespace clm::sampler {

// Maps all numbers into each parameter's range: by exp() beside one bound, and by the logistic
// function between two. In a wide range, which goes past both -1 and 1, 0 maps to itself.
// R/sample-start.R has the inverse.
class Bounds {
 public:
  struct Mapped {
    Array points;
    Array slopes;  // These three have an element for each of the points'.
    Array log_jacobians;
    Array log_jacobian_slopes;
  };

  // `model` has an element for each parameter, and gives the type and the device.
  Bounds(const std::vector<double>& lower, const std::vector<double>& upper, const Array& model);

  [[nodiscard]] bool is_empty() const { return !has_one_sided_ && !has_two_sided_; }
  // The logarithms leave out a constant. So between equal bounds the free number is logistic.
  [[nodiscard]] Mapped operator()(const Array& free) const;

 private:
  [[nodiscard]] Mapped from_bounds(const Array& free) const;

  Array lower_;
  Array upper_;
  std::optional<Array> origins_;  // What from_bounds() maps to 0, if any range is wide.
  bool has_one_sided_ = false;
  bool has_two_sided_ = false;
};

}  // namespace clm::sampler
