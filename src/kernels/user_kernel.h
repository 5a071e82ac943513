#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace clm::kernels {

// One of OpenCL C's numeric types.
struct Number {
  std::string_view name;
  std::size_t bytes;
  bool is_signed;
  std::optional<Type> element;  // Of the arrays that a pointer to it can be given.

  [[nodiscard]] bool is_real() const { return element && clm::is_real(*element); }
};

// A parameter of a user's kernel, as the driver describes it.
struct Parameter {
  enum class Role { input, output, scratch, value };

  std::string name;
  std::string type_name;  // Without a pointer's star.
  Role role;
  Number number;
  Index width;  // 4 for a float4.

  // A vector of three takes the room of four.
  [[nodiscard]] Index padded_width() const { return width == 3 ? 4 : width; }
};

// A kernel from the user's source, which is compiled once for each device.
class UserKernel {
 public:
  // With no name, the source must have one kernel.
  UserKernel(Device& device, const std::string& source, std::string name);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  // Starts the arguments of a launch.
  Arguments new_arguments() {
    scratch_bytes_ = 0;
    return Arguments();
  }
  // Appends the numbers of a value, or the count of a scratch array. NA is a NaN.
  void add_numbers(Arguments& arguments, const Parameter& parameter,
                   const std::vector<double>& numbers);

  // Work-items in each dimension. `local` may be empty.
  [[nodiscard]] Range range(const std::vector<double>& global,
                            const std::vector<double>& local) const;

  void launch(const Range& range, const Arguments& arguments) const;

 private:
  [[nodiscard]] Parameter describe(cl_uint position) const;
  [[nodiscard]] std::uint64_t encoded(const Parameter& parameter, double value) const;
  void add_scratch(Arguments& arguments, const Parameter& parameter, double count);

  Device& device_;
  std::string name_;
  cl_program program_ = nullptr;
  OwnedKernel kernel_;
  std::vector<Parameter> parameters_;
  double local_bytes_ = 0;  // Of the arrays that its source declares.
  double scratch_bytes_ = 0;
};

}  // namespace clm::kernels
