#pragma once

#include <exception>

#include "optim/vectors.h"

namespace clm::optim {

// Where a run stands. Values are the objective's own.
struct Progress {
  Index iteration;
  double value;
  double gradient_size;  // The largest projected component, as compared with the tolerance.
  Index evaluations;
};

// A probe only explores, and may stray where the user's function fails. It then gives NaN.
enum class Call { step, probe };

enum class GradientSource {
  function,    // Probes may ask for it with no value.
  with_value,  // Only ever asked for at the point of the latest value.
  differences
};

template <typename Vector>
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  virtual double value(const Vector& x, Call call) = 0;
  virtual Vector gradient(const Vector& x, Call call) = 0;
  [[nodiscard]] virtual GradientSource gradient_source() const = 0;

  // What finite differences need to know: the noise as a share of the value, and good steps (0
  // where none is known).
  virtual void set_relative_noise(double /*share*/) {}
  virtual void suggest_steps(const HostVector& /*steps*/) {}

  // Called at the start and after each iteration.
  virtual void observe(const Progress& /*progress*/) {}

  // Whether this exception is the user's request to stop. If so, it goes no further.
  virtual bool absorb_interrupt(const std::exception_ptr& exception) = 0;
};

}  // namespace clm::optim
