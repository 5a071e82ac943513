#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/element.h"

namespace clm {

class Device;

enum class Collection { light, full };

struct Counters {
  std::uint64_t uploads = 0;
  std::uint64_t upload_bytes = 0;
  std::uint64_t downloads = 0;
  std::uint64_t download_bytes = 0;
  std::uint64_t launches = 0;
  std::uint64_t compiles = 0;
};

// What the core needs from, and reports to, the R session. Only R's thread may use it.
struct Session {
  std::string kernel_folder;
  Index most_threads = 1;                     // For copying.
  std::function<std::string()> cache_folder;  // Empty for no disk cache.
  std::function<std::optional<double>()> memory_limit;
  std::function<Device&()> current_device;
  std::function<std::optional<Type>()> chosen_real_type;  // See Device::default_real_type().
  std::function<void(const std::string&)> inform;
  std::function<void()> explain_compiling;
  std::function<void(Collection)> collect_garbage;
  std::function<void()> check_interrupt;  // Throws if R is to stop, as at a time limit.

  Counters counters;
  std::vector<std::string> warnings;  // Raised when control returns to R.
};

inline Session& session() {
  static Session instance;
  return instance;
}

}  // namespace clm
