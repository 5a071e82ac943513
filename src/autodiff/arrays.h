#pragma once

#include "graph/elementwise.h"
#include "graph/views.h"

// Short forms that the rules share.
namespace clm::autodiff {

inline Array flat(const Array& x) { return x.reshaped(Shape::vector(x.length())); }

// In the type and shape of `model`.
inline Array number_like(double value, const Array& model) {
  return Array::constant(value, model.type(), model.shape(), &model.device());
}

// Whether every element is known to be `value`.
inline bool is_constant(const Array& x, double value) {
  const auto* constant = x.node()->as<definition::Constant>();
  return constant != nullptr && constant->value == value;
}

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

inline Array reversed(const Array& x) { return view(x, {x.length() - 1, -1}, x.shape()); }

// The elements in a node of their own, which no tape has seen.
inline Array detached(const Array& x) {
  return Array::stored(x.device(), x.buffer(), x.type(), x.shape());
}

// Adds a whole number to positions.
inline Array shifted(const Array& positions, double by) {
  return apply("+", {cast(positions, Type::index), Array::constant(by, Type::index)});
}

}  // namespace clm::autodiff
