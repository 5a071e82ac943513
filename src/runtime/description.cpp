#include "runtime/description.h"

#include <tuple>

#include "runtime/error.h"
#include "runtime/version.h"

namespace clm {
namespace {

// From the cl_nv_device_attribute_query extension, which Apple's headers lack.
constexpr cl_device_info nvidia_capability_major = 0x4000;
constexpr cl_device_info nvidia_capability_minor = 0x4001;

template <typename Value>
Value device_value(cl_device_id device, cl_device_info what) {
  Value value{};
  check(clGetDeviceInfo(device, what, sizeof value, &value, nullptr), "clGetDeviceInfo");
  return value;
}

template <typename Getter, typename Handle>
std::string info_text(Getter get, Handle handle, cl_uint what) {
  std::size_t size = 0;
  check(get(handle, what, 0, nullptr, &size), "clGetInfo");
  std::string value(size, '\0');
  check(get(handle, what, size, value.data(), nullptr), "clGetInfo");
  value.erase(value.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return value;
}

bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

Vendor vendor_of(std::string_view name) {
  if (contains(name, "NVIDIA")) return Vendor::nvidia;
  if (contains(name, "AMD") || contains(name, "Advanced Micro")) return Vendor::amd;
  if (contains(name, "Intel")) return Vendor::intel;
  return contains(name, "Apple") ? Vendor::apple : Vendor::other;
}

DeviceKind kind_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return DeviceKind::gpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::cpu : DeviceKind::accelerator;
}

// Of the cards of capability 9.0, the H800 and H20 have had their doubles cut.
bool has_fast_doubles(const Description& device) {
  const int capability = device.nvidia_capability;
  if (capability == 90) return contains(device.name, "H100") || contains(device.name, "H200");
  return device.kind == DeviceKind::cpu || capability == 60 || capability == 70 ||
         capability == 80 || capability == 100;
}

Description describe(cl_platform_id platform, cl_device_id device) {
  const auto device_text = [&](cl_uint what) { return info_text(clGetDeviceInfo, device, what); };
  const std::string extensions = device_text(CL_DEVICE_EXTENSIONS);
  Description result;
  result.platform = platform;
  result.handle = device;
  result.name = device_text(CL_DEVICE_NAME);
  result.vendor_name = device_text(CL_DEVICE_VENDOR);
  result.platform_name = info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  result.driver = device_text(CL_DRIVER_VERSION);
  result.kind = kind_of(device_value<cl_device_type>(device, CL_DEVICE_TYPE));
  result.vendor = vendor_of(result.vendor_name);
  result.has_double = contains(extensions, "cl_khr_fp64");
  result.unified_memory = device_value<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  const auto floats = device_value<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  result.exact_float_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  result.float_denormals = (floats & CL_FP_DENORM) != 0;
  result.address_bits = static_cast<int>(device_value<cl_uint>(device, CL_DEVICE_ADDRESS_BITS));
  result.compute_units = device_value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  result.max_group_size =
      static_cast<Index>(device_value<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  result.local_memory = device_value<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  result.memory = device_value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  result.max_buffer = device_value<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  if (contains(result.platform_name, "NVIDIA") &&
      contains(extensions, "cl_nv_device_attribute_query")) {
    result.nvidia_capability =
        static_cast<int>(10 * device_value<cl_uint>(device, nvidia_capability_major) +
                         device_value<cl_uint>(device, nvidia_capability_minor));
  }
  result.fast_doubles = has_fast_doubles(result);
  return result;
}

void add_devices(cl_platform_id platform, std::vector<Description>& found) {
  cl_uint count = 0;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
        "clGetDeviceIDs");
  for (cl_device_id device : devices) {
    if (device_value<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
        device_value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0) {
      found.push_back(describe(platform, device));
    }
  }
}

}  // namespace

std::vector<Description> discover_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  std::vector<Description> found;
  for (cl_platform_id platform : platforms) {
    try {
      add_devices(platform, found);
    } catch (const Error&) {
      continue;  // A driver installed without its hardware must not hide the others.
    }
  }
  return found;
}

bool is_better(const Description& left, const Description& right) {
  const auto merit = [](const Description& device) {
    return std::make_tuple(why_outdated(device).empty(), device.kind, !device.unified_memory,
                           device.has_double, device.memory);
  };
  return merit(left) > merit(right);
}

}  // namespace clm
