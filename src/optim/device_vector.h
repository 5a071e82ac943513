#pragma once

#include <string_view>

#include "graph/elementwise.h"
#include "graph/reductions.h"

namespace clm::optim {

// A lazy Array with the part of Eigen's array interface that the algorithms use.
// NOLINTBEGIN(readability-identifier-naming): the names are Eigen's.
class DeviceVector {
 public:
  DeviceVector() : array_(Array::constant(0, Type::logical, Shape::vector(0))) {}
  explicit DeviceVector(Array array) : array_(std::move(array)) {}

  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] Index size() const { return array_.length(); }

  [[nodiscard]] DeviceVector abs() const { return with("abs"); }
  [[nodiscard]] DeviceVector sign() const { return with("sign"); }
  [[nodiscard]] DeviceVector sqrt() const { return with("sqrt"); }
  [[nodiscard]] DeviceVector log() const { return with("log"); }
  [[nodiscard]] DeviceVector exp() const { return with("exp"); }
  [[nodiscard]] DeviceVector sin() const { return with("sin"); }
  [[nodiscard]] DeviceVector isNaN() const { return with("is.na"); }
  [[nodiscard]] DeviceVector isFinite() const { return with("is.finite"); }

  template <typename Other>
  [[nodiscard]] DeviceVector min(const Other& other) const {
    return with("pmin", other);
  }
  template <typename Other>
  [[nodiscard]] DeviceVector max(const Other& other) const {
    return with("pmax", other);
  }
  // Of a condition. One that is NA, from comparing NaN, gives NA.
  template <typename Other>
  [[nodiscard]] DeviceVector select(const DeviceVector& chosen, const Other& otherwise) const {
    return with("ifelse", chosen, chosen.operand(otherwise));
  }

  // These wait for the device.
  [[nodiscard]] double sum() const { return lazy_sum().array_.number(); }
  [[nodiscard]] double count() const { return sum(); }
  [[nodiscard]] bool any() const { return count() > 0; }
  [[nodiscard]] double maxCoeff() const { return reduce_all(array_, Reducer::max).number(); }

  [[nodiscard]] DeviceVector lazy_sum() const {
    return DeviceVector(reduce_all(array_, Reducer::sum));
  }

  DeviceVector operator-() const { return with("-"); }

  // The right operand is a DeviceVector or a number.
#define CLMATRIX_OPERATOR(symbol, operation)               \
  template <typename Other>                                \
  DeviceVector operator symbol(const Other& other) const { \
    return with(operation, other);                         \
  }
  CLMATRIX_OPERATOR(+, "+")
  CLMATRIX_OPERATOR(-, "-")
  CLMATRIX_OPERATOR(*, "*")
  CLMATRIX_OPERATOR(/, "/")
  CLMATRIX_OPERATOR(<, "<")
  CLMATRIX_OPERATOR(>, ">")
  CLMATRIX_OPERATOR(<=, "<=")
  CLMATRIX_OPERATOR(>=, ">=")
  CLMATRIX_OPERATOR(==, "==")
  CLMATRIX_OPERATOR(!=, "!=")
  CLMATRIX_OPERATOR(&&, "&")
  CLMATRIX_OPERATOR(||, "|")
#undef CLMATRIX_OPERATOR

 private:
  [[nodiscard]] DeviceVector operand(double number) const {
    return DeviceVector(Array::constant(number, array_.type()));
  }
  static const DeviceVector& operand(const DeviceVector& vector) { return vector; }

  template <typename... Others>
  [[nodiscard]] DeviceVector with(std::string_view operation, const Others&... others) const {
    return DeviceVector(apply(operation, {array_, operand(others).array_...}));
  }

  Array array_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace clm::optim
