#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/arguments.h"

namespace clm {

class Device;

// The commands of a device that are not yet known to have succeeded. A driver may report a failure
// only on the command's event, and then go on with the next. So after a failure, whatever that
// command and those that depend on it would have written is marked as lost.
class CommandLog {
 public:
  explicit CommandLog(Device& device) : device_(device) {}

  // Events slow each launch, so they are not asked for where other calls report failures.
  [[nodiscard]] bool is_needed() const;

  // With a null `kernel`, the command writes all of its buffers.
  void add(cl_event event, cl_kernel kernel, const Arguments& arguments);

  // These throw if a command has failed. The first does not wait.
  void check_finished();
  void check_all();

  void require_intact(const Buffer& buffer) const;

 private:
  struct Operand {
    cl_uint position;
    cl_mem memory;                           // Still names the buffer once that has been dropped.
    std::weak_ptr<const Allocation> buffer;  // Does not keep it from the pool.
  };
  struct Command {
    OwnedEvent event;
    OwnedKernel kernel;
    std::vector<Operand> operands;
  };

  [[noreturn]] void fail_with(cl_int status);

  Device& device_;
  std::deque<Command> commands_;
};

}  // namespace clm
