#pragma once

#include "runtime/device.h"

namespace clm {

// While one is active, it is told of all work that is given to any device.
class QueueObserver {
 public:
  static inline QueueObserver* active = nullptr;

  virtual void note_allocation(const Buffer& buffer) = 0;
  virtual void note_launch(Device& device, cl_kernel kernel, const Grid& grid,
                           const Arguments& arguments) = 0;
  // Whatever is no launch of ours: a transfer, a mapping or a user's kernel.
  virtual void note_other_work() = 0;

  static void tell_of_other_work() {
    if (active != nullptr) active->note_other_work();
  }

 protected:
  ~QueueObserver() = default;
};

}  // namespace clm
