#include "runtime/pool.h"

#include <algorithm>
#include <iomanip>

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/host_memory.h"
#include "runtime/profile.h"
#include "runtime/queue_observer.h"
#include "runtime/registry.h"

namespace clm {
namespace {

constexpr std::size_t smallest_size = 512;
constexpr std::size_t sizes_per_doubling = 16;
// Garbage may grow to this fraction of the device's memory before R is asked to collect.
constexpr std::size_t garbage_fraction = 16;
// On the host, new memory faults in page by page, which soon takes longer than a collection.
constexpr std::size_t most_host_garbage = std::size_t{64} << 20;
// Enough for a compile, or for the work area of a BLAS.
constexpr std::size_t spare_host_bytes = std::size_t{192} << 20;

constexpr std::size_t most_slab_pieces = 64;
// From here on a buffer's first use costs as much, whether or not it is part of a slab.
constexpr std::size_t largest_slab_piece = std::size_t{2} << 20;

// On a GPU, a light collection is due once new buffers have taken as long as it does. So a loop's
// pool grows, until a collection frees enough to save several times its own cost.
constexpr Index collection_microseconds = 1500;
constexpr Index steady_saving = 4;
Index spent_since_collection = 0;
Index saved_since_collection = 0;

// About what making a buffer and first using it take.
Index new_buffer_microseconds(std::size_t bytes) {
  constexpr std::size_t least = 8;
  constexpr std::size_t most = 100;
  return static_cast<Index>(least + (most - least) * std::min(bytes, largest_slab_piece) /
                                        largest_slab_piece);
}

bool is_host_memory(const Device& device) {
  return device.actual_description().kind == DeviceKind::cpu;
}

std::size_t size_class(std::size_t bytes) {
  std::size_t step = smallest_size;
  while (step * sizes_per_doubling * 2 <= bytes) step *= 2;
  return std::max(step, (bytes + step - 1) / step * step);
}

std::string readable(std::size_t bytes) {
  if (bytes < 100000) return text(bytes, " bytes");
  return text(std::fixed, std::setprecision(1), static_cast<double>(bytes) / 1e6, " MB");
}

}  // namespace

struct Pool::Slab {
  std::size_t lent = 0;
  bool is_released = false;  // Its pieces go back together.
};

std::size_t Pool::limit() const {
  const auto memory = static_cast<double>(device_.description().memory);
  return static_cast<std::size_t>(std::min(memory, session().memory_limit().value_or(memory)));
}

Buffer Pool::take(std::size_t bytes, Fit fit) {
  device_.context();
  device_.require_fits(static_cast<double>(bytes));
  const std::size_t size =
      fit == Fit::exact ? bytes : std::min(size_class(bytes), device_.description().max_buffer);
  const std::size_t most = limit();
  const std::size_t share = device_.description().memory / garbage_fraction;
  const std::size_t garbage =
      device_.description().unified_memory ? std::min(share, most_host_garbage) : share;
  const auto fits = [&] { return in_use_ + size <= most; };

  const auto is_time_to_collect = [&] {
    const Index cost = device_.description().tuned(
        "pool.collection_microseconds", is_host_memory(device_) ? 0 : collection_microseconds);
    return in_use_ > low_water_ + garbage ||
           (cost != 0 &&
            (spent_since_collection >= cost || saved_since_collection >= steady_saving * cost));
  };
  if (!fits() || (idle_.find(size) == idle_.end() && is_time_to_collect())) {
    collect(Collection::light);
  }
  // What has survived a light collection and died since is freed only by a full one.
  if (!fits() || low_water_ > live_ + std::max(share, live_ / 2)) collect(Collection::full);

  if (!fits()) {
    fail_for(bytes,
             "; remove device objects with rm(), or raise the option clmatrix.memory_limit if it "
             "is set");
  }
  if (Buffer buffer = reuse(size)) return buffer;

  const Timed timed(Stage::allocating);
  spent_since_collection += new_buffer_microseconds(size);
  trim_to(std::min(2 * share, most - in_use_ - size));
  if (fit == Fit::rounded) add_slab(size, most - std::min(most, in_use_ + pooled_));
  if (Buffer buffer = reuse(size)) return buffer;
  return lend({ask_driver(bytes, size), nullptr});
}

Allocation Pool::ask_driver(std::size_t bytes, std::size_t size) {
  make_host_room(size);
  // Without this flag PoCL allocates on first use, where it cannot report a failure.
  const cl_mem_flags at_once = is_host_memory(device_) ? CL_MEM_ALLOC_HOST_PTR : 0;
  Allocation allocation;
  retry_allocation(bytes, "clCreateBuffer", [&] {
    allocation = allocate(device_.context(), size, CL_MEM_READ_WRITE | at_once);
    return allocation.memory == nullptr ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
  });
  return allocation;
}

// Slabs double as the demand goes on. One piece can keep a whole slab, so together they are no more
// than the garbage may be.
void Pool::add_slab(std::size_t size, std::size_t room) {
  const Description& description = device_.description();
  if (description.tuned("pool.slabs", static_cast<Index>(description.nvidia_capability != 0)) ==
          0 ||
      description.tuned("pool.reuse", 1) == 0 || size % smallest_size != 0 ||
      size > largest_slab_piece) {
    return;
  }
  const std::size_t allowed = limit() / garbage_fraction;
  const std::size_t most_bytes =
      std::min({description.max_buffer, room, allowed - std::min(allowed, in_slabs_)});
  const std::size_t count = std::min({shortages_[size], most_slab_pieces, most_bytes / size});
  shortages_[size] += std::max<std::size_t>(count, 1);
  if (count < 2) return;
  const Allocation whole = allocate(device_.context(), count * size, CL_MEM_READ_WRITE);
  if (whole.memory == nullptr) return;
  const auto slab = std::make_shared<Slab>();
  for (std::size_t i = 0; i < count; ++i) {
    idle_.emplace(size, Piece{part_of(device_.context(), whole, {i * size, size}), slab});
    pooled_ += size;
    in_slabs_ += size;
  }
  spent_since_collection += static_cast<Index>(count - 1) * new_buffer_microseconds(size);
}

void Pool::retry_allocation(std::size_t bytes, const char* call,
                            const std::function<cl_int()>& attempt) {
  // Tests make the driver seem to refuse one attempt in this many.
  const Index odds = device_.description().tuned("memory.refusal_odds", 0);
  const bool is_refused = odds != 0 && injection_() % odds == 0;
  cl_int status = is_refused ? CL_MEM_OBJECT_ALLOCATION_FAILURE : attempt();
  if (is_out_of_memory(status)) {
    relieve();
    if (!is_refused || injection_() % 2 == 0) status = attempt();
  }
  if (is_out_of_memory(status)) {
    fail_for(bytes, text(", unless other programs have taken them; ", explanation_of(status)));
  }
  check(status, call);
}

void Pool::make_host_room(std::size_t bytes) {
  if (!is_host_memory(device_) || host_can_give(bytes + spare_host_bytes)) return;
  relieve();
  if (host_can_give(bytes + spare_host_bytes)) return;
  fail(ErrorKind::memory, "allocate", device_.label(), " needs ",
       readable(bytes + spare_host_bytes),
       " of the host's memory, which the host refuses; remove objects with rm(), or raise the ",
       "process's limit (ulimit -v)");
}

void Pool::fail_for(std::size_t bytes, const std::string& advice) const {
  fail(ErrorKind::memory, "allocate", readable(bytes), " are needed on ", device_.label(), " and ",
       readable(limit() - std::min(limit(), in_use_)), " are free", advice);
}

void Pool::relieve() {
  collect(Collection::full);
  give_back_idle();
}

void Pool::give_back_idle() {
  if (!device_.is_open() || is_forked()) return;
  trim_to(0);
  // The driver keeps a buffer until the commands that use it have run.
  check(clFinish(device_.queue()), "clFinish");
}

void Pool::release_all() {
  relieve();
  while (!BuffersFixed::is_active() && !lent_from_slabs_.empty()) {
    Piece& piece = **lent_from_slabs_.begin();
    const std::size_t size = piece.bytes;
    Allocation own = allocate(device_.context(), size, CL_MEM_READ_WRITE);
    if (own.memory == nullptr || clEnqueueCopyBuffer(device_.queue(), piece.memory, own.memory, 0,
                                                     0, size, 0, nullptr, nullptr) != CL_SUCCESS) {
      break;  // The device is full, and the rest stay where they are.
    }
    own.is_lost = piece.is_lost;
    take_back(piece);
    piece = {std::move(own), nullptr};
    in_use_ += size;
  }
  shortages_.clear();
  give_back_idle();
}

Buffer Pool::reuse(std::size_t bytes) {
  const auto found = idle_.find(bytes);
  if (found == idle_.end() || device_.description().tuned("pool.reuse", 1) == 0) return nullptr;
  pooled_ -= bytes;
  saved_since_collection += new_buffer_microseconds(bytes);
  found->second.is_lost = false;
  return lend(std::move(idle_.extract(found).mapped()));
}

Buffer Pool::lend(Piece piece) {
  in_use_ += piece.bytes;
  const std::shared_ptr<Piece> lent(new Piece(std::move(piece)), [this](Piece* returned) {
    const std::unique_ptr<Piece> owned(returned);
    take_back(*owned);
  });
  if (lent->slab) {
    ++lent->slab->lent;
    lent_from_slabs_.insert(lent.get());
  }
  if (QueueObserver::active != nullptr) QueueObserver::active->note_allocation(lent);
  return lent;
}

void Pool::take_back(Piece& piece) {
  in_use_ -= piece.bytes;
  pooled_ += piece.bytes;
  low_water_ = std::min(low_water_, in_use_);
  live_ = std::min(live_, in_use_);
  if (piece.slab) {
    --piece.slab->lent;
    lent_from_slabs_.erase(&piece);
  }
  // First in line, since it is the likeliest to be in the device's cache.
  idle_.emplace_hint(idle_.lower_bound(piece.bytes), piece.bytes, piece);
}

void Pool::collect(Collection depth) {
  const Timed timed(Stage::allocating);
  const BuffersFixed fixed;
  session().collect_garbage(depth);
  spent_since_collection = 0;
  saved_since_collection = 0;
  low_water_ = in_use_;
  if (depth == Collection::full) live_ = in_use_;
}

// The largest go first.
void Pool::trim_to(std::size_t bytes) {
  std::size_t last_size = 0;
  for (auto next = idle_.end(); next != idle_.begin();) {
    const auto& [size, piece] = *--next;
    if (pooled_ <= bytes && size != last_size) return;
    const bool can_go = pooled_ > bytes && (!piece.slab || piece.slab->lent == 0);
    if (!can_go && !(piece.slab && piece.slab->is_released)) continue;
    if (piece.slab) {
      piece.slab->is_released = true;
      in_slabs_ -= size;
    }
    pooled_ -= size;
    last_size = size;
    next = idle_.erase(next);
  }
}

}  // namespace clm
