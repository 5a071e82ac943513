#pragma once

#include <vector>

#include "runtime/device.h"

namespace clm::kernels {

// The largest `count` eigenvalues of a symmetric tridiagonal matrix, largest first.
std::vector<double> bisect(Device& device, Type type, const std::vector<double>& diagonal,
                           const std::vector<double>& beside, Index count);

}  // namespace clm::kernels
