#include "kernels/tickets.h"

#include <map>
#include <utility>

namespace clm::kernels {
namespace {

// A deleter of its own tells these buffers from the pool's.
struct DeleteTickets : std::default_delete<const Allocation> {};

// Never destroyed, since the driver may be gone by then.
std::map<int, Buffer>& idle_tickets() {
  static auto* const by_device = new std::map<int, Buffer>;
  return *by_device;
}

}  // namespace

bool Tickets::are_usable(const Description& description) {
  const bool has_ptx = description.nvidia_capability != 0;
  return description.tuned("reduce.last_group", static_cast<Index>(has_ptx)) != 0;
}

bool Tickets::are_in(const Buffer& buffer) {
  return std::get_deleter<DeleteTickets>(buffer) != nullptr;
}

Tickets::Tickets(Device& device)
    : device_id_(device.id()), buffer_(std::exchange(idle_tickets()[device_id_], nullptr)) {
  if (buffer_ && !buffer_->is_lost) return;
  static const std::array<cl_uint, count> zeros{};
  buffer_.reset(new Allocation(allocate(device.context(), sizeof zeros, CL_MEM_READ_WRITE)),
                DeleteTickets());
  if (buffer_->memory == nullptr) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "clCreateBuffer");
  check(clEnqueueWriteBuffer(device.queue(), buffer_->memory, CL_FALSE, 0, sizeof zeros,
                             zeros.data(), 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void Tickets::give_back() { idle_tickets()[device_id_] = std::move(buffer_); }

}  // namespace clm::kernels
