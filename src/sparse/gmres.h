#pragma once

#include "kernels/block.h"
#include "sparse/krylov.h"

namespace clm::sparse {

// Cycles of GMRES, preconditioned from the right. The device takes many of Arnoldi's steps with no
// wait, and the host then reads their coefficients at once. ViennaCL's form waits in each step.
class Gmres {
 public:
  struct Cycle {
    double start;     // The norm of the residual that it was given.
    double estimate;  // That of the residual after the correction.
    Index iterations;
    Array correction;
    bool broke_down;
  };

  Gmres(Multiply multiply, const Preconditioner& preconditioner, const Array& model, Index restart);

  // Ends early once the estimate is at most `goal`, or has fallen as far as it can be trusted.
  Cycle run(const Array& residual, double goal, Index most_iterations);

 private:
  class Rotations;

  [[nodiscard]] Array next_product(Index step) const;
  void extend(const Array& product, Index known, const kernels::Block& coefficients) const;
  std::vector<double> take_steps(const Array& residual, Index known, Index end);
  [[nodiscard]] Index steps_to_queue(double reduction) const;

  Multiply multiply_;
  const Preconditioner& preconditioner_;
  kernels::Block basis_;
  // The preconditioned basis, where forming it again would lose digits: flexible GMRES.
  std::optional<kernels::Block> directions_;
  // Classical Gram-Schmidt is done twice once it has been seen to lose orthogonality.
  int passes_;
  double latest_ = 1;               // The estimate that the last cycle ended with.
  std::optional<double> log_rate_;  // Of the fall in each of the latest steps.
};

}  // namespace clm::sparse
