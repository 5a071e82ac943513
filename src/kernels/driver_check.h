#pragma once

#include <string>

#include "runtime/device.h"

namespace clm::kernels {

// Why the device must not be used, or empty if it may be. The first call for a driver and model
// runs one small kernel with known answers, unless the disk cache says that they have been right.
// A device that is only busy or full throws, as any work on it would.
std::string driver_problem(Device& device);

}  // namespace clm::kernels
