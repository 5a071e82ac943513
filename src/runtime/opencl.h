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

#include "runtime/error.h"

namespace clm {

// Throws an Error that names the failed call, unless `status` is CL_SUCCESS.
void check(cl_int status, const char* call);

// Whether some driver says so when it lacks memory.
bool is_out_of_memory(cl_int status);
ErrorKind error_kind_of(cl_int status);
// The name and a remedy.
std::string explanation_of(cl_int status);

// CL_COMPLETE, a positive stage before that, or the command's error.
cl_int status_of(cl_event event);
// CL_COMPLETE or the command's error.
cl_int wait_for(cl_event event);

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
