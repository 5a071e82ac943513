#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/element.h"
#include "runtime/opencl.h"

namespace clm {

enum class DeviceKind { cpu, accelerator, gpu };
enum class Vendor { other, amd, apple, intel, nvidia };

// All that kernels may assume of a device. Tests restrict it to stand in for other devices.
struct Description {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  std::string name;
  std::string vendor_name;
  std::string platform_name;
  std::string driver;
  DeviceKind kind = DeviceKind::cpu;
  Vendor vendor = Vendor::other;
  int nvidia_capability = 0;  // 90 for sm_90; 0 where inline PTX is not to be used.
  bool has_double = false;
  bool fast_doubles = false;  // At least about half as fast as floats.
  bool unified_memory = false;
  bool exact_float_division = false;
  bool float_denormals = false;
  int address_bits = 64;
  Index compute_units = 1;
  Index max_group_size = 1;
  std::size_t local_memory = 0;
  std::size_t memory = 0;
  std::size_t max_buffer = 0;

  // NVIDIA's driver fails every call after a failed command. Others may tell only its event.
  [[nodiscard]] bool reports_failures_late() const { return nvidia_capability == 0; }
  // Whether double arithmetic keeps NA apart from NaN, which OpenCL does not promise.
  [[nodiscard]] bool keeps_nan_payloads() const {
    return kind == DeviceKind::cpu || nvidia_capability != 0;
  }

  // Replacements for tuning values, by name, so that tests and benchmarks can try variants.
  std::map<std::string, Index, std::less<>> tuning_overrides;
  [[nodiscard]] Index tuned(std::string_view setting, Index value) const {
    const auto found = tuning_overrides.find(setting);
    return found == tuning_overrides.end() ? value : found->second;
  }
};

// The usable devices of every platform. A platform that fails to answer is left out.
std::vector<Description> discover_devices();

// GPUs before other devices, then those with their own memory, with doubles, with more memory.
bool is_better(const Description& left, const Description& right);

}  // namespace clm
