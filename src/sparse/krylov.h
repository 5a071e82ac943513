#pragma once

#include "sparse/preconditioner.h"

// What ViennaCL does for a solve. Its solvers square what they are given, so that should be of
// about unit size.
namespace clm::sparse {

using Multiply = std::function<Array(const Array&)>;
// Is given the iterate, its estimated relative residual and the iterations so far. True stops.
using Monitor = std::function<bool(const Array&, double, Index)>;

// These two start from zero, and go on until the monitor stops them. `target` is not zero.
void run_cg(const Multiply& multiply, const Preconditioner& preconditioner, const Array& target,
            Index most_iterations, const Monitor& monitor);
void run_bicgstab(const Multiply& multiply, const Array& target, Index most_iterations,
                  const Monitor& monitor);

// ILU(0) in place. The columns of each row must ascend. It does not look at its pivots.
void factorise_without_fill(HostRows& a);

}  // namespace clm::sparse
