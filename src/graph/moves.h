#pragma once

#include <vector>

#include "graph/array.h"

namespace clm {

// Each array on its device, traced or not. All are queued before any is waited for, and so are
// their adjoints on the way back, which lets the devices work at the same time.
std::vector<Array> moved(std::vector<Array> arrays, const std::vector<Device*>& devices);

}  // namespace clm
