#include "runtime/pool.h"

#include <algorithm>
#include <iomanip>

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/profile.h"

namespace clm {
namespace {

constexpr std::size_t smallest_size = 512;
constexpr std::size_t sizes_per_doubling = 16;
// Garbage may grow to this fraction of the device's memory before R is asked to collect.
constexpr std::size_t garbage_fraction = 16;
// On the host, new memory faults in page by page, which soon takes longer than a collection.
constexpr std::size_t most_host_garbage = std::size_t{64} << 20;

std::size_t size_class(std::size_t bytes) {
  std::size_t step = smallest_size;
  while (step * sizes_per_doubling * 2 <= bytes) step *= 2;
  return std::max(step, (bytes + step - 1) / step * step);
}

std::string megabytes(std::size_t bytes) {
  return text(std::fixed, std::setprecision(1), static_cast<double>(bytes) / 1e6, " MB");
}

}  // namespace

std::size_t Pool::limit() const {
  const auto memory = static_cast<double>(device_.description().memory);
  return static_cast<std::size_t>(std::min(memory, session().memory_limit().value_or(memory)));
}

Buffer Pool::take(std::size_t bytes, Fit fit) {
  const Context& context = device_.context();
  device_.require_fits(static_cast<double>(bytes));
  const std::size_t size =
      fit == Fit::exact ? bytes : std::min(size_class(bytes), device_.description().max_buffer);
  const std::size_t most = limit();
  const std::size_t share = device_.description().memory / garbage_fraction;
  const std::size_t garbage =
      device_.description().unified_memory ? std::min(share, most_host_garbage) : share;
  const auto fits = [&] { return in_use_ + size <= most; };

  if (!fits() || (in_use_ > low_water_ + garbage && idle_.find(size) == idle_.end())) {
    collect(Collection::light);
  }
  // What has survived a light collection and died since is freed only by a full one.
  if (!fits() || low_water_ > live_ + std::max(share, live_ / 2)) collect(Collection::full);

  if (!fits()) fail_for(bytes, "");
  if (Buffer buffer = reuse(size)) return buffer;

  const Timed timed(Stage::allocating);
  trim_to(std::min(2 * share, most - in_use_ - size));
  Allocation allocation;
  insist(bytes, "clCreateBuffer", [&] {
    allocation = allocate(context, size, CL_MEM_READ_WRITE);
    return allocation.memory == nullptr ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
  });
  return lend(std::move(allocation));
}

void Pool::insist(std::size_t bytes, const char* call, const std::function<cl_int()>& attempt) {
  // Tests make the driver seem to refuse one attempt in this many.
  const Index odds = device_.description().tuned("memory.refusal_odds", 0);
  const bool is_refused = odds != 0 && injection_() % odds == 0;
  cl_int status = is_refused ? CL_MEM_OBJECT_ALLOCATION_FAILURE : attempt();
  if (is_out_of_memory(status)) {
    relieve();
    if (!is_refused || injection_() % 2 == 0) status = attempt();
  }
  if (is_out_of_memory(status)) fail_for(bytes, ", unless other programs have taken them");
  check(status, call);
}

void Pool::fail_for(std::size_t bytes, const char* doubt) const {
  fail(ErrorKind::memory, "allocate", megabytes(bytes), " are needed on ", device_.label(), " and ",
       megabytes(limit() - std::min(limit(), in_use_)), " are free", doubt,
       "; remove device objects with rm(), or raise the option clmatrix.memory_limit if it is set");
}

void Pool::relieve() {
  collect(Collection::full);
  if (pooled_ == 0) return;
  trim_to(0);
  check(clFinish(device_.queue()), "clFinish");
}

Buffer Pool::reuse(std::size_t bytes) {
  const auto found = idle_.find(bytes);
  if (found == idle_.end() || device_.description().tuned("pool.reuse", 1) == 0) return nullptr;
  pooled_ -= bytes;
  return lend(std::move(idle_.extract(found).mapped()));
}

Buffer Pool::lend(Allocation allocation) {
  in_use_ += allocation.bytes;
  const auto take_back = [this](Allocation* returned) {
    const std::unique_ptr<Allocation> owned(returned);
    in_use_ -= owned->bytes;
    pooled_ += owned->bytes;
    low_water_ = std::min(low_water_, in_use_);
    live_ = std::min(live_, in_use_);
    // First in line, since it is the likeliest to be in the device's cache.
    idle_.emplace_hint(idle_.lower_bound(owned->bytes), owned->bytes, *owned);
  };
  return {new Allocation(std::move(allocation)), take_back};
}

void Pool::collect(Collection depth) {
  const Timed timed(Stage::allocating);
  session().collect_garbage(depth);
  low_water_ = in_use_;
  if (depth == Collection::full) live_ = in_use_;
}

void Pool::trim_to(std::size_t bytes) {
  while (pooled_ > bytes) {
    const auto largest = std::prev(idle_.end());
    pooled_ -= largest->first;
    idle_.erase(largest);
  }
}

}  // namespace clm
