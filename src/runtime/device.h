#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "runtime/arguments.h"
#include "runtime/command_log.h"
#include "runtime/description.h"
#include "runtime/error.h"
#include "runtime/pool.h"
#include "runtime/programs.h"
#include "runtime/staging.h"

namespace clm {

// How many work-groups to run, in up to three dimensions, and the work-items in each.
struct Grid {
  Index group_size;
  Index groups_x;
  Index groups_y = 1;
  Index groups_z = 1;
  // About how many arithmetic operations a group does. A kernel that gives this must find its
  // group by group_id() of prelude.cl, since a long launch is cut into slices.
  double group_work = 0;
};

// Work-items, as OpenCL counts them. With no `local` the driver chooses the work-groups.
struct Range {
  using Sizes = std::array<std::size_t, 3>;
  Sizes global;
  std::optional<Sizes> local;
  Sizes offset = {};
  cl_uint dimensions = 3;
};

// While one of these lives, long work does not stop for the user. For writes in place.
class Uninterrupted {
 public:
  Uninterrupted() { ++depth(); }
  ~Uninterrupted() { --depth(); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

  static bool is_active() { return depth() > 0; }

 private:
  static int& depth() {
    static int count = 0;
    return count;
  }
};

// A kernel turned out to allow smaller work-groups than its device does. The device's description
// now has that limit, so the operation may succeed if it is started again.
class GroupLimitLowered : public Error {
 public:
  using Error::Error;
};

// One OpenCL device with its in-order queue. The driver is opened on first use.
class Device {
 public:
  Device(int id, Description description);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] std::string label() const;
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Description& actual_description() const { return actual_description_; }
  void redescribe(Description description);

  // The type of what base R gives as double: the user's choice, else the widest that the device
  // has.
  [[nodiscard]] Type default_real_type() const;

  // Errors for what the device cannot hold.
  void require_type(Type type, std::string_view operation) const;
  void require_fits(double bytes) const;

  [[nodiscard]] bool is_open() const { return context_.has_value(); }
  const Context& context();
  cl_command_queue queue() { return context().queue; }
  Pool& pool() { return pool_; }
  Programs& programs() { return programs_; }
  CommandLog& log() { return log_; }
  std::deque<Channel>& channels(Index at_least);

  Buffer allocate(Type type, Index count) { return pool_.take(bytes_of(type, count)); }

  // Queues a kernel. An empty grid does nothing. OpenCL cannot cancel work, so only a fraction of a
  // second is ever queued: beyond that this waits, and throws if the user has asked to stop.
  void launch(cl_kernel kernel, const Grid& grid, const Arguments& arguments);

  // Queues a kernel of a user's program, which knows nothing of slices.
  void launch_whole(cl_program program, cl_kernel kernel, const Range& range,
                    const Arguments& arguments);

  // Starts the queued work, without waiting.
  void flush() { check(clFlush(queue()), "clFlush"); }
  // Waits for all queued work, and throws if any of it failed.
  void wait();
  // The same, and raises its warnings.
  void finish();

  // The word that a kernel about to be launched may set flags of status.h in.
  cl_mem status_word();
  [[nodiscard]] bool status_may_be_set() const { return status_may_be_set_; }
  // The status is read along with another wait: request it before, report it after.
  void request_status();
  void report_status();

 private:
  void require_group_size(Index size, Index kernel_limit);
  [[nodiscard]] double slice_work() const;
  void enqueue(cl_kernel kernel, const Arguments& arguments, const Range& range, bool is_first);
  void run_timed(cl_kernel kernel, const Arguments& arguments, const Range& range, bool is_first);
  // The event is null unless it is logged or timed.
  OwnedEvent submit(cl_command_queue to, cl_kernel kernel, const Arguments& arguments,
                    const Range& range);
  void clear_status();

  int id_;
  Description actual_description_;
  Description description_;
  std::optional<Context> context_;
  cl_command_queue timed_queue_ = nullptr;  // Its clocks would slow every launch of the usual one.
  Pool pool_{*this};
  Programs programs_{*this};
  CommandLog log_{*this};
  std::deque<Channel> channels_;
  Allocation status_;
  std::optional<Slot> status_copy_;
  double queued_work_ = 0;  // Since the last wait.
  bool status_may_be_set_ = false;
};

}  // namespace clm
