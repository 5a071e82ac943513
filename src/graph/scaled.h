#pragma once

#include "graph/array.h"

namespace clm {

// Powers of two that keep a running product near 1, for a vector of factors with these moduli.
struct Balance {
  explicit Balance(const Array& moduli);

  Array exponents;  // What each running product must then be scaled by.
  Array steps;      // What each factor is scaled by.
};

// Real numbers as a fraction times a power of two, for the intermediate products of a derivative,
// which may leave the range of the type although the derivative does not. Zero times anything is 0.
class Scaled {
 public:
  explicit Scaled(const Array& x);

  // For each element of a vector, the product of those before it.
  static Scaled products_before(const Array& x);
  static Scaled product_of(const Array& x);

  Scaled operator*(const Scaled& other) const;
  Scaled operator+(const Scaled& other) const;

  [[nodiscard]] Scaled reversed() const;
  // Element i is element i + `distance`, or 0 past the end.
  [[nodiscard]] Scaled ahead(Index distance) const;
  void compute() const;
  [[nodiscard]] Array value() const;

 private:
  Scaled(Array fraction, Array exponent)
      : fraction_(std::move(fraction)), exponent_(std::move(exponent)) {}
  static Scaled normalised(const Array& fraction, const Array& exponent);

  Array fraction_;
  Array exponent_;  // Whole numbers, in the type of the fraction.
};

}  // namespace clm
