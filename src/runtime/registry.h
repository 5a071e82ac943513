#pragma once

#include <deque>

#include "runtime/device.h"

namespace clm {

// Every device, best first, with ids from 1. The first call asks the drivers.
std::deque<Device>& all_devices();

// Whether all_devices() has been called, so that callers can avoid starting the drivers.
bool devices_discovered();

// Drivers' threads do not survive a fork, so a child that used them would hang.
void require_unforked();
bool is_forked();

}  // namespace clm
