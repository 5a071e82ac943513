#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include <memory>
#include <type_traits>

namespace clm {

// Throws an Error that names the failed call, unless `status` is CL_SUCCESS.
void check(cl_int status, const char* call);

bool is_out_of_memory(cl_int status);

template <auto release>
struct Releaser {
  template <typename Handle>
  void operator()(Handle handle) const {
    release(handle);
  }
};

template <typename Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using OwnedEvent = Owned<cl_event, clReleaseEvent>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;

}  // namespace clm
