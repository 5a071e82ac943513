#include "runtime/device.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "runtime/error.h"
#include "runtime/profile.h"
#include "runtime/queue_observer.h"
#include "runtime/registry.h"
#include "runtime/session.h"
#include "runtime/status.h"

namespace clm {
namespace {

// Operations that a slow compute unit does in about a quarter of a second.
constexpr Index cpu_slice = 500'000'000;
constexpr Index gpu_slice = 4'000'000'000;
// Where doubles are slow, one of their operations counts as this many.
constexpr double slow_double_work = 16;

}  // namespace

Device::Device(int id, Description description)
    : id_(id), actual_description_(description), description_(std::move(description)) {}

std::string Device::label() const { return text("device ", id_, " (", description_.name, ")"); }

void Device::redescribe(Description description) {
  description_ = std::move(description);
  programs_.forget_keys();
}

Type Device::default_real_type() const {
  if (const std::optional<Type> chosen = session().chosen_real_type()) return *chosen;
  if (description_.has_double) return Type::float64;
  static bool has_said = false;
  if (!std::exchange(has_said, true)) {
    session().inform(text("clmatrix: ", label(), " has no double precision, so real numbers on it ",
                          "are float, with about 7 digits"));
  }
  return Type::float32;
}

void Device::require_type(Type type, std::string_view operation) const {
  if (type == Type::float64 && !description_.has_double) {
    fail(ErrorKind::type, operation, label(), " has no double precision; use type = \"float\"",
         session().chosen_real_type() == type ? ", or unset the option clmatrix.type" : "");
  }
}

void Device::require_fits(double bytes) const {
  if (bytes > static_cast<double>(description_.max_buffer)) {
    fail(ErrorKind::memory, "allocate", std::setprecision(4), "an array of ", bytes / 1e9,
         " GB is larger than the ", static_cast<double>(description_.max_buffer) / 1e9, " GB that ",
         label(), " allows; work on it in parts");
  }
}

const Context& Device::context() {
  require_unforked();
  if (!context_) {
    const Timed timed(Stage::starting);
    context_ = open_context(description_);
  }
  return *context_;
}

std::deque<Channel>& Device::channels(Index at_least) {
  const Context& opened = context();
  while (static_cast<Index>(channels_.size()) < at_least) {
    const Timed timed(Stage::starting);
    channels_.emplace_back(opened);
  }
  return channels_;
}

void Device::require_group_size(Index size, Index kernel_limit) {
  if (size <= std::min(kernel_limit, description_.max_group_size)) return;
  const std::string problem = text("[launch] ", label(), " has no work-groups of ", size);
  if (size > description_.max_group_size) throw Error(ErrorKind::device, problem);
  description_.max_group_size = power_of_two_at_least(kernel_limit + 1) / 2;
  actual_description_.max_group_size = description_.max_group_size;
  throw GroupLimitLowered(ErrorKind::device, problem);
}

double Device::slice_work() const {
  const Index usual = description_.kind == DeviceKind::cpu ? cpu_slice : gpu_slice;
  return static_cast<double>(description_.compute_units * description_.tuned("slice.work", usual));
}

void Device::launch(cl_kernel kernel, const Grid& grid, const Arguments& arguments) {
  const std::array groups{grid.groups_x, grid.groups_y, grid.groups_z};
  const Index group_count = groups[0] * groups[1] * groups[2];
  if (group_count == 0) return;
  const Programs::Traits traits = programs_.traits_of(kernel);
  require_group_size(grid.group_size, traits.max_group_size);
  const Index widest = std::max({groups[0] * grid.group_size, groups[1], groups[2]});
  if (description_.address_bits < 64 && widest >> description_.address_bits != 0) {
    fail(ErrorKind::device, "launch", label(), " cannot number ", widest, " work-items");
  }
  const double most_work = slice_work();
  const double weight = traits.uses_double && !description_.fast_doubles ? slow_double_work : 1;
  const std::size_t cut = groups[1] > groups[0] ? 1 : 0;
  const Index groups_abreast = group_count / groups[cut];
  const double work_abreast = weight * grid.group_work * static_cast<double>(groups_abreast);
  const Index wave = ceil_div(description_.compute_units, groups_abreast);
  const double slice_waves =
      std::min(most_work / std::max(work_abreast, 1.0), 0x1p52) / static_cast<double>(wave);
  const Index slice =
      grid.group_work == 0 ? groups[cut] : wave * std::max<Index>(1, std::llround(slice_waves));

  const Range::Sizes local{static_cast<std::size_t>(grid.group_size), 1, 1};
  Range range{{local[0] * groups[0], local[1] * groups[1], local[2] * groups[2]}, local};
  for (Index first = 0; first < groups[cut]; first += slice) {
    if (queued_work_ > most_work / 2 && !Uninterrupted::is_active()) {
      wait();
      session().check_interrupt();
    }
    const Index count = std::min(slice, groups[cut] - first);
    range.offset[cut] = local[cut] * first;
    range.global[cut] = local[cut] * count;
    enqueue(kernel, arguments, range, programs_.is_first_launch(kernel));
    queued_work_ += work_abreast * static_cast<double>(count);
  }
  ++session().counters.launches;
  if (QueueObserver::active != nullptr) {
    QueueObserver::active->note_launch(*this, kernel, grid, arguments);
  }
}

void Device::launch_whole(cl_program program, cl_kernel kernel, const Range& range,
                          const Arguments& arguments) {
  if (std::count(range.global.begin(), range.global.end(), 0) != 0) return;
  QueueObserver::tell_of_other_work();
  enqueue(kernel, arguments, range, programs_.is_first_launch(program));
  ++session().counters.launches;
}

void Device::enqueue(cl_kernel kernel, const Arguments& arguments, const Range& range,
                     bool is_first) {
  log_.check_finished();
  for (const Arguments::BufferArgument& each : arguments.buffers())
    log_.require_intact(each.buffer);
  if (is_first) pool_.make_host_room(0);  // The driver may compile now.
  if (Profile::active != nullptr) {
    run_timed(kernel, arguments, range, is_first);
  } else {
    submit(queue(), kernel, arguments, range);
  }
}

OwnedEvent Device::submit(cl_command_queue to, cl_kernel kernel, const Arguments& arguments,
                          const Range& range) {
  cl_event event = nullptr;
  cl_event* const wanted = log_.is_needed() || to == timed_queue_ ? &event : nullptr;
  pool_.retry_allocation(arguments.buffer_bytes(), "clEnqueueNDRangeKernel", [&] {
    arguments.bind_to(kernel);
    return clEnqueueNDRangeKernel(to, kernel, range.dimensions, range.offset.data(),
                                  range.global.data(), range.local ? range.local->data() : nullptr,
                                  0, nullptr, wanted);
  });
  log_.add(event, kernel, arguments);
  return OwnedEvent(event);
}

// The kernel gets the time that the device measured, and the driver the rest of the wait.
void Device::run_timed(cl_kernel kernel, const Arguments& arguments, const Range& range,
                       bool is_first) {
  const bool compiles = is_first && description_.kind == DeviceKind::cpu;
  const Timed timed(compiles ? Stage::compiling : Stage::launching);
  if (timed_queue_ == nullptr) {
    cl_int status = CL_SUCCESS;
    timed_queue_ = clCreateCommandQueue(context().handle, description_.handle,
                                        CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");
  }
  check(clFinish(queue()), "clFinish");
  const double start = clock_seconds();
  const OwnedEvent event = submit(timed_queue_, kernel, arguments, range);
  check(clFinish(timed_queue_), "clFinish");
  log_.check_all();
  const double waited = clock_seconds() - start;

  const auto nanoseconds_at = [&](cl_profiling_info moment) {
    cl_ulong time = 0;
    check(clGetEventProfilingInfo(event.get(), moment, sizeof time, &time, nullptr),
          "clGetEventProfilingInfo");
    return time;
  };
  const auto ran = static_cast<double>(nanoseconds_at(CL_PROFILING_COMMAND_END) -
                                       nanoseconds_at(CL_PROFILING_COMMAND_START));
  std::string name = Profile::active->job;
  if (name.empty()) {
    name = text_from("clGetKernelInfo", [&](auto... rest) {
      return clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, rest...);
    });
  }
  const bool is_first_slice = range.offset == Range::Sizes{};
  Profile::active->add(Stage::computing, name,
                       {is_first_slice ? 1.0 : 0.0, std::min(ran / 1e9, waited)});
}

void Device::wait() {
  check(clFinish(queue()), "clFinish");
  queued_work_ = 0;
  log_.check_all();
}

void Device::finish() {
  if (!context_) return;
  const Timed timed(Stage::launching);
  request_status();
  wait();
  report_status();
}

cl_mem Device::status_word() {
  if (!status_copy_) {
    status_ = clm::allocate(context(), sizeof(cl_uint), CL_MEM_READ_WRITE);
    if (status_.memory == nullptr) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "clCreateBuffer");
    clear_status();
    status_copy_.emplace(context());
  }
  status_may_be_set_ = true;
  return status_.memory;
}

void Device::clear_status() {
  static const cl_uint clear = 0;
  check(clEnqueueWriteBuffer(queue(), status_.memory, CL_FALSE, 0, sizeof clear, &clear, 0, nullptr,
                             nullptr),
        "clEnqueueWriteBuffer");
}

void Device::request_status() {
  require_unforked();
  if (status_may_be_set_) status_copy_->read_from(status_.memory, 0, sizeof(cl_uint));
}

void Device::report_status() {
  queued_work_ = 0;
  if (!std::exchange(status_may_be_set_, false)) return;
  const cl_uint status = *static_cast<const cl_uint*>(status_copy_->await());
  if (status == 0) return;
  clear_status();
  if ((status & groups_stalled) != 0) {
    fail(ErrorKind::device, "launch",
         "the work-groups of a factorisation waited for each other in ",
         "vain; other programs may be holding part of ", label());
  }
  for (std::size_t bit = 0; bit < status_flags.size(); ++bit) {
    if ((status >> bit & 1U) != 0) session().warnings.emplace_back(status_flags[bit].warning);
  }
}

}  // namespace clm
