#pragma once

#include "kernels/reduce.h"

namespace clm::kernels {

// A CPU's compiler does not make the general reduction run at the speed of memory, so sums of the
// products of two stored arrays have kernels of their own. They serve a matrix times a vector, and
// paired rows. False, with nothing done, if this is no such sum or too short to be worth compiling.
bool try_cpu_dots(Device& device, const Expression& expression, const Reduction& reduction,
                  const Buffer& out);

}  // namespace clm::kernels
