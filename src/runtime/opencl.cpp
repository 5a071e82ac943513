#include "runtime/opencl.h"

#include <algorithm>
#include <array>

namespace clm {
namespace {

constexpr const char* no_memory = "the driver is out of memory; remove device objects with rm()";
constexpr const char* no_resources =
    "the device is out of memory or was reset; remove device objects with rm(), or restart R";
constexpr const char* no_device =
    "the device is missing or held by another program; choose another with gpuUse()";
constexpr const char* no_compiler =
    "the driver could not compile; update it, or choose another device with gpuUse()";
constexpr const char* bad_binary =
    "a compiled kernel is unusable; delete the cache folder that ?clmatrix names";
constexpr const char* was_reset = "a kernel failed or the device was reset; restart R";
constexpr const char* bad_group =
    "the kernel does not allow this work-group; for a gpuKernel(), give a smaller one that divides "
    "the whole, and otherwise update the driver";
constexpr const char* too_large = "the array is too large for the device; work on it in parts";
constexpr const char* unexpected =
    "restart R; if it happens again, update the driver or choose another device with gpuUse()";

struct Status {
  cl_int code;
  const char* name;
  const char* remedy;
};

#define STATUS(code, remedy) (Status{code, #code, remedy})

// Those of OpenCL 1.2, then two that its headers lack.
constexpr std::array statuses{
    STATUS(CL_DEVICE_NOT_FOUND, no_device),
    STATUS(CL_DEVICE_NOT_AVAILABLE, no_device),
    STATUS(CL_COMPILER_NOT_AVAILABLE, no_compiler),
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, no_memory),
    STATUS(CL_OUT_OF_RESOURCES, no_resources),
    STATUS(CL_OUT_OF_HOST_MEMORY, no_memory),
    STATUS(CL_PROFILING_INFO_NOT_AVAILABLE, unexpected),
    STATUS(CL_MEM_COPY_OVERLAP, unexpected),
    STATUS(CL_IMAGE_FORMAT_MISMATCH, unexpected),
    STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, unexpected),
    STATUS(CL_BUILD_PROGRAM_FAILURE, no_compiler),
    STATUS(CL_MAP_FAILURE, no_memory),
    STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, unexpected),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, was_reset),
    STATUS(CL_COMPILE_PROGRAM_FAILURE, no_compiler),
    STATUS(CL_LINKER_NOT_AVAILABLE, no_compiler),
    STATUS(CL_LINK_PROGRAM_FAILURE, no_compiler),
    STATUS(CL_DEVICE_PARTITION_FAILED, unexpected),
    STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, unexpected),
    STATUS(CL_INVALID_VALUE, unexpected),
    STATUS(CL_INVALID_DEVICE_TYPE, unexpected),
    STATUS(CL_INVALID_PLATFORM, no_device),
    STATUS(CL_INVALID_DEVICE, no_device),
    STATUS(CL_INVALID_CONTEXT, was_reset),
    STATUS(CL_INVALID_QUEUE_PROPERTIES, unexpected),
    STATUS(CL_INVALID_COMMAND_QUEUE, was_reset),
    STATUS(CL_INVALID_HOST_PTR, unexpected),
    STATUS(CL_INVALID_MEM_OBJECT, unexpected),
    STATUS(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, unexpected),
    STATUS(CL_INVALID_IMAGE_SIZE, unexpected),
    STATUS(CL_INVALID_SAMPLER, unexpected),
    STATUS(CL_INVALID_BINARY, bad_binary),
    STATUS(CL_INVALID_BUILD_OPTIONS, no_compiler),
    STATUS(CL_INVALID_PROGRAM, unexpected),
    STATUS(CL_INVALID_PROGRAM_EXECUTABLE, bad_binary),
    STATUS(CL_INVALID_KERNEL_NAME, unexpected),
    STATUS(CL_INVALID_KERNEL_DEFINITION, unexpected),
    STATUS(CL_INVALID_KERNEL, unexpected),
    STATUS(CL_INVALID_ARG_INDEX, unexpected),
    STATUS(CL_INVALID_ARG_VALUE, unexpected),
    STATUS(CL_INVALID_ARG_SIZE, unexpected),
    STATUS(CL_INVALID_KERNEL_ARGS, unexpected),
    STATUS(CL_INVALID_WORK_DIMENSION, unexpected),
    STATUS(CL_INVALID_WORK_GROUP_SIZE, bad_group),
    STATUS(CL_INVALID_WORK_ITEM_SIZE, bad_group),
    STATUS(CL_INVALID_GLOBAL_OFFSET, too_large),
    STATUS(CL_INVALID_EVENT_WAIT_LIST, unexpected),
    STATUS(CL_INVALID_EVENT, unexpected),
    STATUS(CL_INVALID_OPERATION, unexpected),
    STATUS(CL_INVALID_GL_OBJECT, unexpected),
    STATUS(CL_INVALID_BUFFER_SIZE, too_large),
    STATUS(CL_INVALID_MIP_LEVEL, unexpected),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, too_large),
    STATUS(CL_INVALID_PROPERTY, unexpected),
    STATUS(CL_INVALID_IMAGE_DESCRIPTOR, unexpected),
    STATUS(CL_INVALID_COMPILER_OPTIONS, no_compiler),
    STATUS(CL_INVALID_LINKER_OPTIONS, no_compiler),
    STATUS(CL_INVALID_DEVICE_PARTITION_COUNT, unexpected),
    Status{-1001, "CL_PLATFORM_NOT_FOUND_KHR", no_device},
    Status{-9999, "NVIDIA's illegal memory access", was_reset},
};

Status look_up(cl_int code) {
  const auto found = std::find_if(statuses.begin(), statuses.end(),
                                  [&](const Status& status) { return status.code == code; });
  return found != statuses.end() ? *found : Status{code, "a vendor's own error", unexpected};
}

}  // namespace

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
         status == CL_OUT_OF_RESOURCES || status == CL_MAP_FAILURE;
}

ErrorKind error_kind_of(cl_int status) {
  return is_out_of_memory(status) ? ErrorKind::memory : ErrorKind::driver;
}

std::string explanation_of(cl_int status) {
  const Status known = look_up(status);
  return text("the OpenCL driver reported ", known.name, " (", status, "): ", known.remedy);
}

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) fail(error_kind_of(status), call, explanation_of(status));
}

cl_int status_of(cl_event event) {
  cl_int status = CL_COMPLETE;
  check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr),
        "clGetEventInfo");
  return status;
}

cl_int wait_for(cl_event event) {
  const cl_int waited = clWaitForEvents(1, &event);
  if (waited != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return waited;
  const cl_int cause = status_of(event);
  return cause < CL_COMPLETE ? cause : waited;
}

}  // namespace clm
