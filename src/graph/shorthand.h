#pragma once

#include "graph/elementwise.h"
#include "graph/views.h"

// Short forms for common steps on arrays.
namespace clm {

inline Array flat(const Array& x) { return x.reshaped(Shape::vector(x.length())); }

// A vector counts as one column.
inline Array as_matrix(const Array& x) { return x.reshaped(Shape::matrix(x.rows(), x.columns())); }

// In the type and shape of `model`.
inline Array number_like(double value, const Array& model) {
  return Array::constant(value, model.type(), model.shape(), &model.device());
}

// Whether every element is known to be `value`.
inline bool is_constant(const Array& x, double value) { return x.constant_value() == value; }

// The product of two derivatives of one shape.
inline Array chain(const Array& first, const Array& second) {
  if (is_constant(second, 1)) return first;
  return is_constant(first, 1) ? cast(second, real_type({first, second}))
                               : apply("chain", {first, second});
}

inline Array zero_where(const Array& test, const Array& x) {
  return apply("ifelse", {test, number_like(0, x), x});
}

inline Array zero_unless(const Array& test, const Array& x) {
  return apply("ifelse", {test, x, number_like(0, x)});
}

// False where either is missing.
inline Array are_equal(const Array& x, const Array& y) {
  return apply("or_else", {apply("==", {x, y}), Array::constant(0, Type::logical)});
}

inline Array reversed(const Array& x) { return view(x, {x.length() - 1, -1}, x.shape()); }

inline Array slice(const Array& x, Index start, Index count) {
  return view(x, {start, 1}, Shape::vector(count));
}

// The elements in a node of their own, which no tape has seen.
Array detached(const Array& x);

// For each element of a matrix, from 0.
inline Array row_numbers(Device& device, Shape shape) {
  return recycle(Array::positions(Shape::vector(shape.rows), &device), shape);
}

inline Array column_numbers(Device& device, Shape shape) {
  return spread_across_columns(Array::positions(Shape::vector(shape.columns), &device), shape.rows);
}

// An operation such as "<" between the row and the column of each element.
inline Array row_with_column(std::string_view operation, Device& device, Shape shape) {
  return apply(operation, {row_numbers(device, shape), column_numbers(device, shape)}, shape);
}

// Adds a whole number to positions.
inline Array shifted(const Array& positions, double by) {
  return apply("+", {cast(positions, Type::index), Array::constant(by, Type::index)});
}

}  // namespace clm
