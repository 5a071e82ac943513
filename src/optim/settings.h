#pragma once

#include <limits>
#include <optional>

#include "optim/inverse_hessian.h"

namespace clm::optim {

enum class Method { bfgs, limited_memory };

// `adaptive` lets the model grow when steps fall short, and learns the scales of the parameters.
enum class Scaling { adaptive, none };

struct Settings {
  Method method = Method::bfgs;
  Scaling scaling = Scaling::adaptive;
  Index most_iterations = 10000;
  Index remembered_steps = 10;  // For limited memory.
  double value_scale = 1;       // What is minimised is the objective divided by this.

  // Without a gradient tolerance, the run goes on until no decrease is left.
  std::optional<double> gradient_tolerance;
  std::optional<double> relative_tolerance;
  std::optional<double> target_value;

  Type type = Type::float64;
  Device* device = nullptr;  // If null, the size of the problem decides.
  std::optional<InverseHessian> inverse_hessian;

  [[nodiscard]] double epsilon() const {
    return type == Type::float32 ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
  }
};

enum class Stop {
  small_gradient,
  no_decrease,
  noise_floor,
  small_change,
  target_reached,
  iteration_limit,
  interrupted,
  unbounded,
  random,
  no_progress
};

// The `convergence` and `message` of the result.
struct Verdict {
  int code;
  const char* message;
};

Verdict verdict_of(Stop stop);

}  // namespace clm::optim
