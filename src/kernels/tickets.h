#pragma once

#include "runtime/device.h"

namespace clm::kernels {

// Counters, all 0, by which the work-groups of one launch find the last of them to finish. That
// group sets its counter back, so they serve again unless the launch is given up half way.
class Tickets {
 public:
  static constexpr Index count = 4096;

  // OpenCL does not order the memory accesses of different groups, but PTX can.
  static bool are_usable(const Description& description);

  static bool are_in(const Buffer& buffer);

  explicit Tickets(Device& device);
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  // For once the whole launch is queued.
  void give_back();

 private:
  int device_id_;
  Buffer buffer_;
};

}  // namespace clm::kernels
