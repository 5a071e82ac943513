#include "runtime/programs.h"

#include <algorithm>
#include <chrono>

#include "runtime/device.h"
#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/profile.h"
#include "runtime/session.h"

namespace clm {
namespace {

constexpr std::string_view selects_double = "#define TYPE TYPE_double";  // See typed.cl.

std::string build_options(const Description& description) {
  // That option would flush doubles too.
  const bool flushes = !description.float_denormals && !description.has_double;
  return text("-cl-std=CL1.2 -w", description.reports_failures_late() ? " -cl-kernel-arg-info" : "",
              description.exact_float_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
              description.has_double ? "" : " -cl-single-precision-constant",
              flushes ? " -cl-denorms-are-zero" : "");
}

cl_int build_for(const Description& description, cl_program program,
                 const std::string& options = "") {
  return clBuildProgram(program, 1, &description.handle,
                        (build_options(description) + options).c_str(), nullptr, nullptr);
}

std::string build_log(cl_program program, cl_device_id device) {
  std::size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log;
}

void add_compiling_time(std::chrono::steady_clock::duration time) {
  constexpr std::chrono::seconds noticeable{1};
  static std::chrono::steady_clock::duration total{};
  const bool was_noticeable = total >= noticeable;
  total += time;
  if (!was_noticeable && total >= noticeable) session().explain_compiling();
}

// `blame` is the kind of error that a rejection is.
OwnedProgram from_source(Device& device, const std::string& source,
                         ErrorKind blame = ErrorKind::driver, const std::string& options = "") {
  const char* characters = source.c_str();
  cl_int status = CL_SUCCESS;
  OwnedProgram program(
      clCreateProgramWithSource(device.context().handle, 1, &characters, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  ++session().counters.compiles;
  const auto start = std::chrono::steady_clock::now();
  status = build_for(device.description(), program.get(), options);
  add_compiling_time(std::chrono::steady_clock::now() - start);
  if (is_out_of_memory(status)) check(status, "clBuildProgram");
  if (status != CL_SUCCESS) {
    fail(blame, "compile", "the driver of ", device.label(), " rejected a kernel",
         blame == ErrorKind::driver ? "; " + explanation_of(status) : "", ":\n",
         build_log(program.get(), device.description().handle));
  }
  return program;
}

// Null if the driver does not take the binary.
OwnedProgram from_binary(Device& device, const std::string& binary) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  OwnedProgram program(clCreateProgramWithBinary(
      device.context().handle, 1, &device.description().handle, &size, &bytes, nullptr, nullptr));
  if (program && build_for(device.description(), program.get()) != CL_SUCCESS) program.reset();
  return program;
}

// Empty if the driver gives none.
std::string binary_of(cl_program program) {
  std::size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char* bytes = binary.data();
  const cl_int status =
      clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr);
  return status == CL_SUCCESS ? binary : "";
}

// NVIDIA's driver says 256 even of kernels that it runs with 1,024.
Index group_limit(const Description& description, cl_kernel kernel) {
  if (description.nvidia_capability != 0) return description.max_group_size;
  std::size_t size = 0;
  check(clGetKernelWorkGroupInfo(kernel, description.handle, CL_KERNEL_WORK_GROUP_SIZE, sizeof size,
                                 &size, nullptr),
        "clGetKernelWorkGroupInfo");
  return std::max<Index>(static_cast<Index>(size), 1);
}

}  // namespace

// NVIDIA's driver allows more than it reports, and refuses to build a kernel that has too much.
void require_local_memory(const Device& device, cl_kernel kernel, const char* name) {
  const Description& description = device.description();
  cl_ulong used = 0;
  check(clGetKernelWorkGroupInfo(kernel, description.handle, CL_KERNEL_LOCAL_MEM_SIZE, sizeof used,
                                 &used, nullptr),
        "clGetKernelWorkGroupInfo");
  if (used > description.local_memory && description.nvidia_capability == 0) {
    fail(ErrorKind::device, name, "needs ", used, " bytes of local memory, and ", device.label(),
         " has ", description.local_memory);
  }
}

OwnedProgram Programs::build(const std::string& source) {
  const Timed timed(Stage::compiling);
  device_.pool().make_host_room(0);
  const std::string folder = session().cache_folder();
  if (folder.empty()) return from_source(device_, source);

  const Description& description = device_.description();
  const std::string key = text(description.platform_name, '\n', description.name, '\n',
                               description.driver, '\n', build_options(description), '\n', source);
  if (const auto binary = disk_cache::load(folder, key)) {
    if (OwnedProgram program = from_binary(device_, *binary)) return program;
  }
  OwnedProgram program = from_source(device_, source);
  const std::string binary = binary_of(program.get());
  if (!binary.empty()) disk_cache::store(folder, key, binary);
  return program;
}

cl_program Programs::described(const std::string& source, const std::string& options) {
  const std::string all_options = " -cl-kernel-arg-info " + options;
  const std::string built_as = build_options(device_.description()) + all_options + source;
  auto program = programs_.find(built_as);
  if (program == programs_.end()) {
    const Timed timed(Stage::compiling);
    device_.pool().make_host_room(0);
    OwnedProgram built = from_source(device_, source, ErrorKind::compile, all_options);
    program = programs_.emplace(built_as, std::move(built)).first;
    unlaunched_.insert(program->second.get());
  }
  return program->second.get();
}

cl_kernel Programs::kernel(const std::string& key, const char* name,
                           const std::function<std::string()>& source) {
  const std::string named_key = name + key;
  const auto known = kernels_.find(named_key);
  if (known != kernels_.end()) return known->second.get();

  const std::string code = source();
  const std::string built_as = build_options(device_.description()) + code;
  auto program = programs_.find(built_as);
  if (program == programs_.end()) program = programs_.emplace(built_as, build(code)).first;
  cl_int status = CL_SUCCESS;
  OwnedKernel kernel(clCreateKernel(program->second.get(), name, &status));
  check(status, "clCreateKernel");
  require_local_memory(device_, kernel.get(), name);
  unlaunched_.insert(kernel.get());
  traits_[kernel.get()] = {group_limit(device_.actual_description(), kernel.get()),
                           code.find(selects_double) != std::string::npos};
  return kernels_.emplace(named_key, std::move(kernel)).first->second.get();
}

}  // namespace clm
