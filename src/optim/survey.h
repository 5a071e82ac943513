#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "optim/accuracy.h"
#include "optim/dense.h"
#include "optim/evaluator.h"

namespace clm::optim {

// The curvature around a point, measured afresh: the solver's own model cannot vouch for itself.
template <typename Vector>
class Survey {
 public:
  Survey() = default;
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  virtual ~Survey() = default;

  struct Newton {
    Vector step;
    double decrease;  // What the step should gain.
    bool is_sure;     // False if the function slopes where it is not quadratic, as at a kink.
  };
  // From a point at which it holds.
  virtual Newton newton_from(const Point<Vector>& point) = 0;

  [[nodiscard]] virtual bool holds_at(const Point<Vector>& point) const = 0;

  // Steps along which the function may fall although it has no slope: off a saddle or a plateau, or
  // because the gradient is wrong.
  virtual std::vector<Vector> leads() = 0;

  // The inverse Hessian, for the solver to go on from.
  struct Lesson {
    Vector diagonal;
    std::optional<Square> matrix;
  };
  virtual Lesson lesson() = 0;

  [[nodiscard]] virtual const Accuracy& accuracy() const = 0;
  // Whether it has seen every direction.
  [[nodiscard]] virtual bool is_complete() const = 0;
};

// Where a survey is made.
template <typename Vector>
struct Site {
  Evaluator<Vector>& evaluator;
  const Point<Vector>& point;
  Vector size;      // How far each parameter may be expected to move; positive.
  Vector diagonal;  // The solver's guess at the shape of the inverse Hessian.
  Vector is_free;   // 0 for a parameter that a bound holds, and otherwise 1.
  Accuracy accuracy;
};

// The whole Hessian, on the host, for a gradient or more for each parameter.
template <typename Vector>
std::unique_ptr<Survey<Vector>> dense_survey(const Site<Vector>& site);

// Conjugate gradients, where the vectors are, for a few dozen gradients.
template <typename Vector>
std::unique_ptr<Survey<Vector>> krylov_survey(const Site<Vector>& site);

}  // namespace clm::optim
