#pragma once

#include <optional>

#include "optim/dense.h"
#include "optim/inverse_hessian.h"

namespace clm::optim {

// A step and what it did to the gradient. Their dot product, the curvature, is positive.
template <typename Vector>
struct Secant {
  Vector step;
  Vector change;
  double curvature;
};

// The factor that makes a diagonal agree with a secant. A float may not hold a gradient's square.
template <typename Vector>
double scale_to_fit(const Secant<Vector>& secant, const Vector& diagonal) {
  return 1 / (secant.change / secant.curvature * diagonal * secant.change).sum();
}

// An approximation of the inverse Hessian.
template <typename Vector>
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  // Forgets all steps.
  virtual void restart(const Vector& diagonal) = 0;

  // Takes a whole matrix instead, if it can hold one.
  virtual void adopt(const Square& /*matrix*/) {}

  virtual Vector times(const Vector& gradient) = 0;

  // Sets a device going on what the next updated_times() will need, if it has these arguments.
  virtual void anticipate(const Vector& /*change*/, const Vector& /*gradient*/) {}

  // Takes in a step and then multiplies, which together need one pass over the model.
  virtual Vector updated_times(const Secant<Vector>& secant, const Vector& gradient) = 0;

  // Whether it knows so little that a restart from a better diagonal could pay.
  [[nodiscard]] virtual bool is_young() const = 0;

  // Whether another step might not fit in memory.
  [[nodiscard]] virtual bool is_full() const { return false; }

  // The matrix times `factor`, if there is one. The model may not be used afterwards.
  virtual std::optional<InverseHessian> release(double /*factor*/) { return std::nullopt; }
};

}  // namespace clm::optim
