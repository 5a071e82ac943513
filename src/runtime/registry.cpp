#include "runtime/registry.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <algorithm>

#include "runtime/error.h"
#include "runtime/profile.h"

namespace clm {
namespace {

bool has_discovered = false;
bool has_forked_since = false;

std::deque<Device>* make_devices() {
  const Timed timed(Stage::starting);
  std::vector<Description> found = discover_devices();
  std::stable_sort(found.begin(), found.end(), is_better);
  auto* devices = new std::deque<Device>();
  for (Description& description : found) {
    devices->emplace_back(static_cast<int>(devices->size()) + 1, std::move(description));
  }
  has_discovered = true;
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { has_forked_since = true; });
#endif
  return devices;
}

}  // namespace

std::deque<Device>& all_devices() {
  // Never destroyed: at exit the drivers may be gone first.
  static std::deque<Device>* const devices = make_devices();
  return *devices;
}

bool devices_discovered() { return has_discovered; }

bool is_forked() { return has_forked_since; }

void require_unforked() {
  if (is_forked()) {
    fail(ErrorKind::device, "fork", "a forked process cannot use the devices that its parent ",
         "opened; use PSOCK workers, from parallel::makeCluster(), in place of mclapply()");
  }
}

}  // namespace clm
