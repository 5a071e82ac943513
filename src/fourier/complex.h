#pragma once

#include <string_view>

#include "graph/reductions.h"

// A complex array is a pair of real ones. The graph never meets a complex element, so fusion,
// derivatives, recording and batching are those of the parts.
namespace clm::fourier {

// The parts have one shape and one real type.
struct Complex {
  Array real;
  Array imaginary;

  [[nodiscard]] const Shape& shape() const { return real.shape(); }

  // With the same change to each part.
  template <typename Change>
  [[nodiscard]] Complex each(const Change& change) const {
    return {change(real), change(imaginary)};
  }

  // As Array::compute(), by one plan, so that the parts share their common work.
  void compute() const;
};

// "+", "-", "*", "/" or "^", of operands of one shape.
Complex arithmetic(std::string_view operation, const Complex& z, const Complex& w);
// "==" or "!=".
Array compared(std::string_view operation, const Complex& z, const Complex& w);

// These take R's names. The first is for functions whose values are real or logical, such as Mod()
// and is.na(), and gives nothing for any other. The second refuses what it has no form for.
std::optional<Array> real_function(std::string_view name, const Complex& z);
Complex complex_function(std::string_view name, const Complex& z);

// The sum, mean or product, as a scalar.
Complex total(const Complex& z, Reducer reducer, bool remove_missing);
// cumsum() or cumprod().
Complex running(const Complex& z, Reducer reducer);

}  // namespace clm::fourier
