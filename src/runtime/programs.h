#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "runtime/element.h"
#include "runtime/opencl.h"

namespace clm {

class Device;

// An error if the arrays that the kernel declares do not fit, at which some drivers would abort.
void require_local_memory(const Device& device, cl_kernel kernel, const char* name);

// The kernels of one device, each built at most once: from memory, else disk, else source.
class Programs {
 public:
  explicit Programs(Device& device) : device_(device) {}

  // `key` must determine the source, which is asked for only when the key is new.
  cl_kernel kernel(const std::string& key, const char* name,
                   const std::function<std::string()>& source);

  // The user's own source, as it stands. It is never read from disk, since a driver need not know
  // the parameters of a kernel that it has from a binary.
  cl_program described(const std::string& source, const std::string& options);

  struct Traits {
    Index max_group_size;  // It may be less than the device's.
    bool uses_double;
  };
  // For a result of kernel().
  [[nodiscard]] Traits traits_of(cl_kernel kernel) const { return traits_.at(kernel); }

  // Whether this is the first launch of a kernel, or of any kernel of a user's program. Some
  // drivers compile only then.
  bool is_first_launch(const void* code) {
    return !unlaunched_.empty() && unlaunched_.erase(code) != 0;
  }

  // For when the device's description changes and keys no longer determine sources.
  void forget_keys() {
    kernels_.clear();
    traits_.clear();
    ++generation_;
  }
  // Results of kernel() are valid while this stays the same.
  [[nodiscard]] int generation() const { return generation_; }

 private:
  OwnedProgram build(const std::string& source);

  Device& device_;
  std::unordered_map<std::string, OwnedProgram> programs_;
  std::unordered_map<std::string, OwnedKernel> kernels_;
  std::unordered_map<cl_kernel, Traits> traits_;
  std::unordered_set<const void*> unlaunched_;
  int generation_ = 0;
};

}  // namespace clm
