#include "runtime/opencl.h"

#include "runtime/error.h"

namespace clm {

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  if (is_out_of_memory(status)) {
    fail(ErrorKind::memory, call, "the driver is out of memory; remove device objects with rm()");
  }
  fail(ErrorKind::driver, call, "the OpenCL driver reported error ", status);
}

}  // namespace clm
