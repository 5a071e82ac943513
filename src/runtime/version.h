#pragma once

#include <string>

#include "runtime/description.h"

namespace clm {

// Why the device's driver is too old to be tried, or empty.
std::string why_outdated(const Description& device);

}  // namespace clm
