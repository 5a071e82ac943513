#include "runtime/command_log.h"

#include <algorithm>
#include <set>

#include "runtime/device.h"

namespace clm {
namespace {

cl_int final_status_of(cl_event event) {
  const cl_int status = status_of(event);
  return status <= CL_COMPLETE ? status : wait_for(event);
}

// True, too, if the driver does not say.
bool may_write(cl_kernel kernel, cl_uint position) {
  cl_kernel_arg_type_qualifier qualifiers = 0;
  return kernel == nullptr ||
         clGetKernelArgInfo(kernel, position, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                            &qualifiers, nullptr) != CL_SUCCESS ||
         (qualifiers & CL_KERNEL_ARG_TYPE_CONST) == 0;
}

}  // namespace

bool CommandLog::is_needed() const { return device_.description().reports_failures_late(); }

void CommandLog::add(cl_event event, cl_kernel kernel, const Arguments& arguments) {
  if (event == nullptr || !is_needed()) return;
  clRetainEvent(event);
  if (kernel != nullptr) clRetainKernel(kernel);
  Command command{OwnedEvent(event), OwnedKernel(kernel), {}};
  for (const auto& [position, offset, buffer] : arguments.buffers()) {
    command.operands.push_back({position, buffer->memory, buffer});
  }
  commands_.push_back(std::move(command));
}

void CommandLog::check_finished() {
  for (; !commands_.empty(); commands_.pop_front()) {
    const cl_int status = status_of(commands_.front().event.get());
    if (status > CL_COMPLETE) return;
    if (status != CL_COMPLETE) fail_with(status);
  }
}

void CommandLog::check_all() {
  for (; !commands_.empty(); commands_.pop_front()) {
    const cl_int status = final_status_of(commands_.front().event.get());
    if (status != CL_COMPLETE) fail_with(status);
  }
}

void CommandLog::fail_with(cl_int status) {
  std::set<cl_mem> spoilt;
  const auto is_spoilt = [&](const Operand& operand) { return spoilt.count(operand.memory) != 0; };
  for (const auto& [event, kernel, operands] : commands_) {
    if (final_status_of(event.get()) == CL_COMPLETE &&
        std::none_of(operands.begin(), operands.end(), is_spoilt)) {
      continue;
    }
    for (const Operand& operand : operands) {
      if (!may_write(kernel.get(), operand.position)) continue;
      spoilt.insert(operand.memory);
      if (const Buffer buffer = operand.buffer.lock()) buffer->is_lost = true;
    }
  }
  commands_.clear();
  fail(error_kind_of(status), "launch", "queued work failed on ", device_.label(),
       ", and its results are lost: ", explanation_of(status));
}

void CommandLog::require_intact(const Buffer& buffer) const {
  if (buffer->is_lost) {
    fail(ErrorKind::driver, "launch", "this object's values were lost when queued work failed on ",
         device_.label(), "; make it again");
  }
}

}  // namespace clm
