#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include <memory>
#include <string>
#include <type_traits>

namespace clm {

// Throws an Error that names the failed call, unless `status` is CL_SUCCESS.
void check(cl_int status, const char* call);

bool is_out_of_memory(cl_int status);

// `query` takes the last three arguments of one of OpenCL's functions for information.
template <typename Query>
std::string text_from(const char* call, const Query& query) {
  std::size_t size = 0;
  check(query(0, nullptr, &size), call);
  std::string answer(size, '\0');
  if (size > 0) check(query(size, answer.data(), nullptr), call);
  return answer.substr(0, answer.find('\0'));
}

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
