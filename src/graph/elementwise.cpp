#include "graph/elementwise.h"

#include <algorithm>
#include <cmath>

#include "graph/views.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm {
namespace {

using kernels::Domain;

Type compute_type(Domain domain, const std::vector<Array>& operands) {
  switch (domain) {
    case Domain::any:
      return promoted_type(operands);
    case Domain::number:
      return std::max(Type::integer, promoted_type(operands));
    case Domain::real:
      return real_type(operands);
    case Domain::logical:
      break;
  }
  return Type::logical;
}

bool is_arithmetic(std::string_view operation) {
  return kernels::operation_named(operation, 2).rule == kernels::NaRule::arithmetic;
}

}  // namespace

Array cast(const Array& x, Type type) {
  if (x.type() == type) return x;
  const auto* constant = x.node()->as<definition::Constant>();
  if (constant != nullptr && !is_real(x.type()) && type > x.type()) {
    return Array::constant(constant->value, type, x.shape(), x.node()->device_if_placed());
  }
  return Array::lazy("convert", definition::Elementwise{&kernels::cast_to(type)}, type, x.shape(),
                     {x});
}

Type promoted_type(const std::vector<Array>& arrays) {
  Type type = Type::logical;
  for (const Array& array : arrays) type = std::max(type, array.type());
  return type;
}

Type real_type(const std::vector<Array>& arrays) {
  const Type type = promoted_type(arrays);
  if (is_real(type)) return type;
  const auto is_placed = [](const Array& x) { return x.node()->device_if_placed() != nullptr; };
  const auto placed = std::find_if(arrays.begin(), arrays.end(), is_placed);
  return (placed != arrays.end() ? placed->device() : session().current_device())
      .default_real_type();
}

Array apply(std::string_view operation, std::vector<Array> operands, Shape shape) {
  const kernels::Operation& row =
      kernels::operation_named(operation, static_cast<int>(operands.size()));
  const Type type = compute_type(row.domain, operands);
  // Before any cast, which would put an unplaced operand on the current device.
  if (Device* device = shared_device(operation, operands)) {
    for (const Array& operand : operands) operand.node()->place(*device);
  }
  for (Array& operand : operands) operand = cast(recycle(operand, shape), type);
  return Array::lazy(operation, definition::Elementwise{&row}, row.result.value_or(type), shape,
                     operands);
}

Array apply(std::string_view operation, std::vector<Array> operands) {
  Shape shape = operands.front().shape();
  for (const Array& operand : operands) {
    const bool is_longer =
        operand.length() > shape.length() ||
        (operand.length() == shape.length() && operand.shape().rank > shape.rank);
    if (shape.length() != 0 && (operand.length() == 0 || is_longer)) shape = operand.shape();
  }
  return apply(operation, std::move(operands), shape);
}

Shape operator_shape(std::string_view operation, const Shape& left, const Shape& right) {
  if (left == right) return left;
  const Shape& first = left.rank >= right.rank ? left : right;
  const Shape& second = left.rank >= right.rank ? right : left;
  if (second.is_matrix()) {
    fail(ErrorKind::shape, operation, "non-conformable arrays: ", left, " and ", right,
         "; they need the same dimensions");
  }
  if (first.length() != 0 && second.length() == 0) return second;
  if (first.length() == 0) return first;

  if (first.is_matrix() && second.length() > first.length()) {
    if (first.length() != 1 || !is_arithmetic(operation)) {
      fail(ErrorKind::shape, operation, "non-conformable arguments: ", left, " and ", right,
           "; a vector may not be longer than the matrix");
    }
    session().warnings.emplace_back(
        "Recycling array of length 1 in array-vector arithmetic is deprecated; use c() instead");
  }
  const Shape& longer = second.length() > first.length() ? second : first;
  if (longer.length() % std::min(first.length(), second.length()) != 0) {
    session().warnings.emplace_back(
        "longer object length is not a multiple of shorter object length");
  }
  return longer;
}

}  // namespace clm
