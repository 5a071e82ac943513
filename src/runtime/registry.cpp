#include "runtime/registry.h"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "runtime/error.h"

namespace clm {
namespace {

std::optional<pid_t> discovering_process;

std::deque<Device>* make_devices() {
  std::vector<Description> found = discover_devices();
  std::stable_sort(found.begin(), found.end(), is_better);
  auto* devices = new std::deque<Device>();
  for (Description& description : found) {
    devices->emplace_back(static_cast<int>(devices->size()) + 1, std::move(description));
  }
  discovering_process = getpid();
  return devices;
}

}  // namespace

std::deque<Device>& all_devices() {
  // Never destroyed: at exit the drivers may be gone first.
  static std::deque<Device>* const devices = make_devices();
  return *devices;
}

bool devices_discovered() { return discovering_process.has_value(); }

bool is_forked() { return devices_discovered() && getpid() != *discovering_process; }

void require_unforked() {
  if (is_forked()) {
    fail(ErrorKind::device, "fork", "a forked process cannot use the devices that its parent ",
         "opened; use PSOCK workers, from parallel::makeCluster(), in place of mclapply()");
  }
}

}  // namespace clm
