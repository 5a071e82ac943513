#pragma once

#include "runtime/device.h"

namespace clm::kernels {

struct Ordering {
  bool decreasing = false;
  bool missing_last = true;
};

// Both are stable, and take up to 2^31 - 1 keys of any type but logical.

Buffer sorted(Device& device, const Buffer& keys, Type type, Index length, Ordering ordering);

// The keys' positions in sorted order, as integers from 1.
Buffer order(Device& device, const Buffer& keys, Type type, Index length, Ordering ordering);

// How often each of 1, ..., `bins` occurs among integers.
Buffer histogram(Device& device, const Buffer& values, Index length, Index bins);

}  // namespace clm::kernels
