#include "runtime/mapped_buffer.h"

#include <utility>

#include "runtime/queue_observer.h"

namespace clm {

MappedBuffer::MappedBuffer(Device& device, Buffer buffer, cl_map_flags flags,
                           cl_buffer_region region)
    : data_(nullptr, Unmap{device, std::move(buffer), flags != CL_MAP_READ}) {
  QueueObserver::tell_of_other_work();
  const Buffer& whole = data_.get_deleter().buffer;
  device.pool().retry_allocation(whole->bytes, "clEnqueueMapBuffer", [&] {
    cl_int status = CL_SUCCESS;
    void* data = clEnqueueMapBuffer(device.queue(), whole->memory, CL_TRUE, flags, region.origin,
                                    region.size, 0, nullptr, nullptr, &status);
    if (status == CL_SUCCESS) data_.reset(static_cast<char*>(data));
    return status;
  });
  device.log().check_all();
  device.log().require_intact(whole);
}

// A destructor cannot throw, so a failure is reported when the buffer is next used.
void MappedBuffer::Unmap::operator()(char* data) const {
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueUnmapMemObject(device.queue(), buffer->memory, data, 0, nullptr, &event);
  const OwnedEvent owned(event);
  if (!is_written) return;
  if (status != CL_SUCCESS) buffer->is_lost = true;
  device.log().add(event, nullptr, Arguments(buffer));
}

}  // namespace clm
