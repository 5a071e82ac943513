#include "runtime/viennacl.h"

#define VIENNACL_WITH_OPENCL
#define RCPP_NO_MODULES
#define RCPP_NO_SUGAR
#include <viennacl/backend/mem_handle.hpp>
#include <viennacl/ocl/context.hpp>

#include <array>
#include <utility>

#include "runtime/error.h"

namespace clm {
namespace {

Allocation owned(const Context& context, cl_mem memory, std::size_t bytes) {
  // ViennaCL's destructor throws if the release fails, so the release is made here.
  const auto release = [](viennacl::backend::mem_handle* handle) {
    clReleaseMemObject(std::exchange(handle->opencl_handle().get(), nullptr));
    delete handle;
  };
  std::shared_ptr<viennacl::backend::mem_handle> owner(new viennacl::backend::mem_handle, release);
  owner->switch_active_handle_id(viennacl::OPENCL_MEMORY);
  owner->opencl_handle() = memory;
  owner->opencl_handle().context(*context.viennacl);
  owner->raw_size(bytes);
  return {owner, memory, bytes};
}

}  // namespace

Context open_context(const Description& description) {
  // ViennaCL names no platform when it creates a context, which fails with several installed.
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(description.platform), 0};
  cl_int status = CL_SUCCESS;
  cl_context handle =
      clCreateContext(properties.data(), 1, &description.handle, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(handle, description.handle, 0, &status);
  check(status, "clCreateCommandQueue");

  auto* context = new viennacl::ocl::context();
  context->cache_path("");  // A truncated file in ViennaCL's own cache aborts the process.
  context->init(handle);
  context->add_queue(description.handle, queue);
  return {context, handle, queue};
}

Allocation allocate(const Context& context, std::size_t bytes, cl_mem_flags flags) {
  // ViennaCL's allocator would cut the size to 32 bits.
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context.handle, flags, bytes, nullptr, &status);
  if (is_out_of_memory(status)) return {};
  check(status, "clCreateBuffer");

  return owned(context, memory, bytes);
}

Allocation part_of(const Context& context, const Allocation& whole, cl_buffer_region region) {
  cl_int status = CL_SUCCESS;
  cl_mem memory =
      clCreateSubBuffer(whole.memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  check(status, "clCreateSubBuffer");
  return owned(context, memory, region.size);
}

}  // namespace clm
