#pragma once

#include "runtime/device.h"

namespace clm::fourier {

// The parts of complex elements. A null one is all 0.
struct Planes {
  Buffer real;
  Buffer imaginary;

  // An inverse transform is a forward one between two of these.
  [[nodiscard]] Planes swapped() const { return {imaginary, real}; }
};

// The lines along the middle dimension of an array of these extents.
struct Lines {
  Index inner;
  Index length;
  Index outer;

  [[nodiscard]] Index elements() const { return inner * length * outer; }
};

// Queues the forward transform of each line. There are some, of two elements or more.
Planes transform_lines(Device& device, Type type, const Planes& planes, const Lines& lines);

}  // namespace clm::fourier
