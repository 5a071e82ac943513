#pragma once

#include "kernels/product.h"

namespace clm::kernels {

// R's BLAS has no floats, and reads a large factor twice over for a few columns of result: once to
// see that it is finite. A CPU has a kernel of its own for those two cases.
bool is_for_cpu_kernel(const Device& device, const ProductShape& shape, Type type);

Buffer multiply_on_cpu(Device& device, const ProductShape& shape, const Expression& left,
                       const Expression& right);

}  // namespace clm::kernels
