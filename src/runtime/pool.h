#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>

#include "runtime/session.h"
#include "runtime/viennacl.h"

namespace clm {

class Device;

// Goes back to its pool with the last copy. Its first contents are arbitrary. The queue is in
// order, so a buffer may be dropped while kernels that use it are still waiting to run.
using Buffer = std::shared_ptr<const Allocation>;

// While one of these lives, no buffer is moved. For calls of R code, such as finalizers and
// handlers of interrupts, in the middle of an operation whose kernel's arguments may already be
// chosen.
class BuffersFixed {
 public:
  BuffersFixed() { ++depth; }
  BuffersFixed(const BuffersFixed&) = delete;
  BuffersFixed& operator=(const BuffersFixed&) = delete;
  ~BuffersFixed() { --depth; }

  static bool is_active() { return depth > 0; }

 private:
  static inline int depth = 0;
};

// Reuses device memory, and runs R's collector, which cannot see that memory, as it fills.
class Pool {
 public:
  explicit Pool(Device& device) : device_(device) {}

  // Sizes are rounded up so that buffers are reused, which is no gain for those that last.
  enum class Fit { rounded, exact };

  // May run R's finalizers, which release other buffers.
  Buffer take(std::size_t bytes, Fit fit = Fit::rounded);

  // Drivers allocate a buffer when it is first used, so any call that uses one may lack `bytes`.
  // If `attempt` does, all that can be freed is, and it is made once more.
  void retry_allocation(std::size_t bytes, const char* call,
                        const std::function<cl_int()>& attempt);

  // On a CPU device, collects or throws unless the host can give `bytes` with some to spare, since
  // the driver, its compiler and the BLAS abort when they are refused memory.
  void make_host_room(std::size_t bytes);

  // Collects garbage and gives idle buffers back to the driver, but for the neighbours in a slab of
  // one that is in use.
  void relieve();
  // Gives those back too by moving the buffers in use, unless they are fixed.
  void release_all();

  [[nodiscard]] std::size_t limit() const;
  [[nodiscard]] std::size_t bytes_in_use() const { return in_use_; }
  [[nodiscard]] std::size_t bytes_pooled() const { return pooled_; }

 private:
  // Asking the driver for memory can take longer than the work on it, so small buffers of a size
  // that is often lacking are cut several at a time from one slab.
  struct Slab;
  struct Piece : Allocation {
    std::shared_ptr<Slab> slab;  // Null for a buffer of its own.
  };

  Allocation ask_driver(std::size_t bytes, std::size_t size);
  void add_slab(std::size_t size, std::size_t room);
  Buffer reuse(std::size_t bytes);
  Buffer lend(Piece piece);
  void take_back(Piece& piece);
  void give_back_idle();
  [[noreturn]] void fail_for(std::size_t bytes, const std::string& advice) const;
  void collect(Collection depth);
  void trim_to(std::size_t bytes);

  Device& device_;
  std::multimap<std::size_t, Piece> idle_;
  std::set<Piece*> lent_from_slabs_;
  std::map<std::size_t, std::size_t> shortages_;  // How many buffers of each size have been made.
  std::size_t in_slabs_ = 0;
  std::size_t in_use_ = 0;
  std::size_t pooled_ = 0;
  std::minstd_rand injection_;
  std::size_t low_water_ = 0;  // The least in use since the last collection.
  std::size_t live_ = 0;       // The same since the last full one.
};

}  // namespace clm
