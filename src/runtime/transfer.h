#pragma once

#include <vector>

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

// Every crossing of array data goes through these two, which count it. On the host the elements are
// in one or more `parts` of equal length.

// The parts may be reused on return; the device may still be receiving.
void upload(Device& device, const Region& to, const std::vector<const void*>& parts,
            Layout layout = Layout::r);

// Waits for the device, and so raises the warnings of the kernels that ran.
void download(Device& device, const Region& from, const std::vector<void*>& parts,
              Layout layout = Layout::r);

inline void upload(Device& device, const Region& to, const void* host, Layout layout = Layout::r) {
  upload(device, to, std::vector{host}, layout);
}

inline void download(Device& device, const Region& from, void* host, Layout layout = Layout::r) {
  download(device, from, std::vector{host}, layout);
}

}  // namespace clm
