#include "runtime/device.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "runtime/error.h"
#include "runtime/profile.h"
#include "runtime/registry.h"
#include "runtime/session.h"
#include "runtime/status.h"

namespace clm {
namespace {

// Operations that a slow compute unit does in about a quarter of a second.
constexpr Index cpu_slice = 500'000'000;
constexpr Index gpu_slice = 4'000'000'000;

}  // namespace

void Arguments::add_real(Type type, double value) {
  std::uint64_t encoded = 0;
  encode(type, Layout::r, &value, &encoded, 1);
  add_bytes(&encoded, size_of(type));
}

void Arguments::add_bytes(const void* value, std::size_t size) {
  bytes_.append(static_cast<const char*>(value), size);
  sizes_.push_back({size, false});
}

void Arguments::bind_to(cl_kernel kernel) const {
  const char* value = bytes_.data();
  for (cl_uint position = 0; position < sizes_.size(); ++position) {
    const auto [size, is_local] = sizes_[position];
    check(clSetKernelArg(kernel, position, size, is_local ? nullptr : value), "clSetKernelArg");
    if (!is_local) value += size;
  }
}

std::size_t Arguments::buffer_bytes() const {
  std::size_t largest = 0;
  for (const Buffer& buffer : buffers_) largest = std::max(largest, buffer ? buffer->bytes : 0);
  return largest;
}

Device::Device(int id, Description description)
    : id_(id), actual_description_(description), description_(std::move(description)) {}

std::string Device::label() const { return text("device ", id_, " (", description_.name, ")"); }

void Device::redescribe(Description description) {
  description_ = std::move(description);
  programs_.forget_keys();
}

void Device::require_type(Type type, std::string_view operation) const {
  if (type == Type::float64 && !description_.has_double) {
    fail(ErrorKind::type, operation, label(), " has no double precision; use type = \"float\" or ",
         "options(clmatrix.type = \"float\")");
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

void Device::launch(cl_kernel kernel, const Grid& grid, const Arguments& arguments) {
  const std::array groups{grid.groups_x, grid.groups_y, grid.groups_z};
  const Index group_count = groups[0] * groups[1] * groups[2];
  if (group_count == 0) return;
  if (grid.group_size > description_.max_group_size) {
    fail(ErrorKind::device, "launch", label(), " has no work-groups of ", grid.group_size);
  }
  const Index widest = std::max({groups[0] * grid.group_size, groups[1], groups[2]});
  if (description_.address_bits < 64 && widest >> description_.address_bits != 0) {
    fail(ErrorKind::device, "launch", label(), " cannot number ", widest, " work-items");
  }
  const double most_work = static_cast<double>(
      description_.compute_units *
      description_.tuned("slice.work",
                         description_.kind == DeviceKind::cpu ? cpu_slice : gpu_slice));
  const std::size_t cut = groups[1] > groups[0] ? 1 : 0;
  const Index groups_abreast = group_count / groups[cut];
  const double work_abreast = grid.group_work * static_cast<double>(groups_abreast);
  const Index wave = ceil_div(description_.compute_units, groups_abreast);
  const double slice_waves =
      std::min(most_work / std::max(work_abreast, 1.0), 0x1p52) / static_cast<double>(wave);
  const Index slice =
      grid.group_work == 0 ? groups[cut] : wave * std::max<Index>(1, std::llround(slice_waves));

  const Range::Sizes local{static_cast<std::size_t>(grid.group_size), 1, 1};
  Range range{{local[0] * groups[0], local[1] * groups[1], local[2] * groups[2]}, local};
  for (Index first = 0; first < groups[cut]; first += slice) {
    if (queued_work_ > most_work / 2 && !Uninterrupted::is_active()) {
      check(clFinish(queue()), "clFinish");
      queued_work_ = 0;
      session().check_interrupt();
    }
    const Index count = std::min(slice, groups[cut] - first);
    range.offset[cut] = local[cut] * first;
    range.global[cut] = local[cut] * count;
    enqueue(kernel, arguments, range, programs_.is_first_launch(kernel));
    queued_work_ += work_abreast * static_cast<double>(count);
  }
  ++session().counters.launches;
}

void Device::launch_whole(cl_program program, cl_kernel kernel, const Range& range,
                          const Arguments& arguments) {
  if (std::count(range.global.begin(), range.global.end(), 0) != 0) return;
  enqueue(kernel, arguments, range, programs_.is_first_launch(program));
  ++session().counters.launches;
}

void Device::enqueue(cl_kernel kernel, const Arguments& arguments, const Range& range,
                     bool is_first) {
  if (Profile::active != nullptr) {
    run_timed(kernel, arguments, range, is_first);
  } else {
    submit(queue(), kernel, arguments, range, nullptr);
  }
}

void Device::submit(cl_command_queue to, cl_kernel kernel, const Arguments& arguments,
                    const Range& range, cl_event* event) {
  pool_.insist(arguments.buffer_bytes(), "clEnqueueNDRangeKernel", [&] {
    arguments.bind_to(kernel);
    return clEnqueueNDRangeKernel(to, kernel, range.dimensions, range.offset.data(),
                                  range.global.data(), range.local ? range.local->data() : nullptr,
                                  0, nullptr, event);
  });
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
  cl_event event = nullptr;
  submit(timed_queue_, kernel, arguments, range, &event);
  const OwnedEvent owned(event);
  check(clFinish(timed_queue_), "clFinish");
  const double waited = clock_seconds() - start;

  const auto nanoseconds_at = [&](cl_profiling_info moment) {
    cl_ulong time = 0;
    check(clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr),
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

void Device::finish() {
  if (!context_) return;
  const Timed timed(Stage::launching);
  request_status();
  check(clFinish(queue()), "clFinish");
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
  for (std::size_t bit = 0; bit < status_flags.size(); ++bit) {
    if ((status >> bit & 1U) != 0) session().warnings.emplace_back(status_flags[bit].warning);
  }
}

}  // namespace clm
