#pragma once

#include "graph/array.h"

namespace clm::sampler {

// Maps all numbers into each parameter's range: by exp() beside one bound, and by the logistic
// function between two. R/sample-start.R has the inverse.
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
  Array lower_;
  Array upper_;
  bool has_one_sided_ = false;
  bool has_two_sided_ = false;
};

}  // namespace clm::sampler
