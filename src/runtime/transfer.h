#pragma once

#include "runtime/device.h"
#include "runtime/element.h"

namespace clm {

// A run of elements in a buffer.
struct Region {
  Buffer buffer;
  Type type;
  Index count;
  Index first = 0;
};

// Every crossing of array data goes through these two, which count it.

// `host` may be reused on return; the device may still be receiving.
void upload(Device& device, const Region& to, const void* host, Layout layout = Layout::r);

// To be called before allocating `bytes` to download into, which it makes quicker to fill.
void prepare_host_memory(std::size_t bytes);

// Waits for the device, and so raises the warnings of the kernels that ran.
void download(Device& device, const Region& from, void* host, Layout layout = Layout::r);

}  // namespace clm
