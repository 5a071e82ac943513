#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clm {

// Each kind is a subclass of the R condition `clmatrix_error`.
enum class ErrorKind {
  argument,
  shape,
  type,
  index,
  device,
  memory,
  driver,
  compile,
  format,
  singular,
  unsupported
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <typename... Parts>
[[noreturn]] void fail(ErrorKind kind, std::string_view operation, const Parts&... parts) {
  throw Error(kind, text("[", operation, "] ", parts...));
}

}  // namespace clm
