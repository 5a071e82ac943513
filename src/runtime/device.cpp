#include "runtime/device.h"

#include <iomanip>
#include <utility>

#include "runtime/error.h"
#include "runtime/registry.h"
#include "runtime/session.h"
#include "runtime/status.h"

namespace clm {

void Arguments::add_real(Type type, double value) {
  std::uint64_t encoded = 0;
  encode(type, Layout::r, &value, &encoded, 1);
  add_bytes(&encoded, size_of(type));
}

void Arguments::add_bytes(const void* value, std::size_t size) {
  bytes_.append(static_cast<const char*>(value), size);
  sizes_.push_back(size);
}

void Arguments::bind_to(cl_kernel kernel) const {
  const char* value = bytes_.data();
  for (cl_uint position = 0; position < sizes_.size(); value += sizes_[position++]) {
    check(clSetKernelArg(kernel, position, sizes_[position], value), "clSetKernelArg");
  }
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
  if (!context_) context_ = open_context(description_);
  return *context_;
}

std::deque<Channel>& Device::channels(Index at_least) {
  const Context& opened = context();
  while (static_cast<Index>(channels_.size()) < at_least) channels_.emplace_back(opened);
  return channels_;
}

void Device::launch(cl_kernel kernel, const Grid& grid, const Arguments& arguments) {
  if (grid.groups_x == 0 || grid.groups_y == 0 || grid.groups_z == 0) return;
  const auto size = [](Index count) { return static_cast<std::size_t>(count); };
  const std::array<std::size_t, 3> local{size(grid.group_size), 1, 1};
  const std::array global{size(grid.group_size * grid.groups_x), size(grid.groups_y),
                          size(grid.groups_z)};
  const auto enqueue = [&, queue = queue()] {
    arguments.bind_to(kernel);
    return clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, global.data(), local.data(), 0,
                                  nullptr, nullptr);
  };
  cl_int status = enqueue();
  if (is_out_of_memory(status)) {  // Drivers allocate a buffer when it is first used.
    pool_.relieve();
    status = enqueue();
  }
  check(status, "clEnqueueNDRangeKernel");
  ++session().counters.launches;
}

void Device::finish() {
  if (!context_) return;
  request_status();
  check(clFinish(queue()), "clFinish");
  report_status();
}

cl_mem Device::status_word() {
  if (!status_copy_) {
    status_ = clm::allocate(context(), sizeof(cl_uint), CL_MEM_READ_WRITE);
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
  if (!std::exchange(status_may_be_set_, false)) return;
  const cl_uint status = *static_cast<const cl_uint*>(status_copy_->await());
  if (status == 0) return;
  clear_status();
  for (std::size_t bit = 0; bit < status_flags.size(); ++bit) {
    if ((status >> bit & 1U) != 0) session().warnings.emplace_back(status_flags[bit].warning);
  }
}

}  // namespace clm
