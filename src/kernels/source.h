#pragma once

#include <string>
#include <string_view>

#include "runtime/device.h"
#include "runtime/error.h"

namespace clm::kernels {

// OpenCL C put together from definitions and the package's .cl files. The files are read only when
// the text is new to the device, so building a Source for every launch is cheap.
class Source {
 public:
  Source& define(std::string_view name, std::string_view value);
  Source& define(std::string_view name, Index value) { return define(name, std::to_string(value)); }
  Source& include(std::string_view file) { return line(std::string("#include \"") += file, "\""); }

  // Makes `type` the one that T, STORED, NA, K() and FN() refer to from here on: see typed.cl.
  Source& use_type(Type type);

  template <typename... Parts>
  Source& line(const Parts&... parts) {
    ((text_ += parts), ...);
    text_ += '\n';
    return *this;
  }

  // With the prelude in front, and with each #include replaced by its file.
  [[nodiscard]] std::string expanded(const Description& description) const;

  cl_kernel kernel(Device& device, const char* name) const;

  [[nodiscard]] const std::string& unexpanded() const { return text_; }

 private:
  std::string text_;
};

// The OpenCL C types that hold an element in a register and in a buffer.
constexpr std::string_view register_type(Type type) { return traits_of(type).register_type; }
constexpr std::string_view stored_type(Type type) { return traits_of(type).stored_type; }

}  // namespace clm::kernels
