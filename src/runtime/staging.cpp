#include "runtime/staging.h"

namespace clm {

Slot::Slot(const Context& context)
    : queue_(context.queue),
      allocation_(allocate(context, bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)) {
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (allocation_.memory != nullptr) {
    memory_ = clEnqueueMapBuffer(queue_, allocation_.memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                 bytes, 0, nullptr, nullptr, &status);
  }
  check(status, "clEnqueueMapBuffer");
}

void* Slot::await() {
  if (const OwnedEvent transfer = std::move(transfer_)) {
    check(wait_for(transfer.get()), "clWaitForEvents");
  }
  return memory_;
}

void Slot::write_to(cl_mem buffer, std::size_t offset, std::size_t size) {
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueWriteBuffer(queue_, buffer, CL_FALSE, offset, size, memory_, 0, nullptr, &event);
  track(status, event, "clEnqueueWriteBuffer");
}

void Slot::read_from(cl_mem buffer, std::size_t offset, std::size_t size) {
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueReadBuffer(queue_, buffer, CL_FALSE, offset, size, memory_, 0, nullptr, &event);
  track(status, event, "clEnqueueReadBuffer");
}

void Slot::track(cl_int status, cl_event event, const char* call) {
  check(status, call);
  transfer_.reset(event);
  check(clFlush(queue_), "clFlush");
}

}  // namespace clm
