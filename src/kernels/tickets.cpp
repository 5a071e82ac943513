#include "kernels/tickets.h"

#include <map>

namespace clm::kernels {
namespace {

// Never destroyed, since the driver may be gone by then.
std::map<int, Allocation>& idle_tickets() {
  static auto* const by_device = new std::map<int, Allocation>;
  return *by_device;
}

}  // namespace

bool Tickets::are_usable(const Description& description) {
  const bool has_ptx = description.nvidia_capability != 0;
  return description.tuned("reduce.last_group", static_cast<Index>(has_ptx)) != 0;
}

Tickets::Tickets(Device& device) : device_id_(device.id()) {
  if (auto idle = idle_tickets().extract(device_id_)) {
    allocation_ = std::move(idle.mapped());
    return;
  }
  static const std::array<cl_uint, count> zeros{};
  allocation_ = allocate(device.context(), sizeof zeros, CL_MEM_READ_WRITE);
  if (allocation_.memory == nullptr) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "clCreateBuffer");
  check(clEnqueueWriteBuffer(device.queue(), allocation_.memory, CL_FALSE, 0, sizeof zeros,
                             zeros.data(), 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void Tickets::give_back() { idle_tickets()[device_id_] = std::move(allocation_); }

}  // namespace clm::kernels
