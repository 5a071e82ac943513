#pragma once

#include <array>
#include <cstddef>

#include "runtime/viennacl.h"

namespace clm {

// Pinned host memory, which the bus reads and writes several times faster than R's own.
class Slot {
 public:
  static constexpr std::size_t bytes = std::size_t{2} << 20;

  explicit Slot(const Context& context);

  // The memory, once the last transfer through it has ended.
  void* await();

  void write_to(cl_mem buffer, std::size_t offset, std::size_t size);
  void read_from(cl_mem buffer, std::size_t offset, std::size_t size);

 private:
  void track(cl_int status, cl_event event, const char* call);

  cl_command_queue queue_;
  Allocation allocation_;
  void* memory_ = nullptr;
  OwnedEvent transfer_;
};

// The two slots of one thread: it fills or empties one while the other is on the bus.
class Channel {
 public:
  explicit Channel(const Context& context) : slots_{Slot(context), Slot(context)} {}
  Slot& next() { return slots_[turn_ ^= 1U]; }
  void await() {
    for (Slot& slot : slots_) slot.await();
  }

 private:
  std::array<Slot, 2> slots_;
  unsigned turn_ = 0;
};

}  // namespace clm
