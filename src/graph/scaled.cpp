#include "graph/scaled.h"

#include "graph/binding.h"
#include "graph/evaluate.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"

namespace clm {
namespace {

Array without_last_after(double first, const Array& x) {
  return concatenate({Array::constant(first, x.type()), slice(x, 0, x.length() - 1)});
}

// The logarithms only choose the powers of two, so their rounding does no harm.
Array running_exponents(const Array& moduli) {
  const Array sizes = apply("log2", {moduli});
  return apply("floor",
               {cumulative(zero_unless(apply("is.finite", {sizes}), sizes), Reducer::sum)});
}

}  // namespace

Balance::Balance(const Array& moduli)
    : exponents(running_exponents(moduli)),
      steps(apply("-", {without_last_after(0, exponents), exponents})) {}

Scaled::Scaled(const Array& x) : Scaled(normalised(x, number_like(0, x))) {}

Scaled Scaled::normalised(const Array& fraction, const Array& exponent) {
  const Array excess = apply("exponent", {fraction});
  return {apply("ldexp", {fraction, apply("-", {excess})}), apply("+", {exponent, excess})};
}

Scaled Scaled::products_before(const Array& x) {
  const Array factors = without_last_after(1, x);
  const auto [exponents, steps] = Balance(apply("abs", {factors}));
  return {cumulative(apply("ldexp", {factors, steps}), Reducer::product), exponents};
}

Scaled Scaled::product_of(const Array& x) {
  const Scaled all = products_before(concatenate({x, Array::constant(1, x.type())}));
  return {slice(all.fraction_, x.length(), 1), slice(all.exponent_, x.length(), 1)};
}

Scaled Scaled::operator*(const Scaled& other) const {
  return normalised(apply("chain", {fraction_, other.fraction_}),
                    apply("+", {exponent_, other.exponent_}));
}

Scaled Scaled::operator+(const Scaled& other) const {
  const auto is_zero = [](const Array& x) { return are_equal(x, number_like(0, x)); };
  const Array larger = apply("pmax", {exponent_, other.exponent_});
  const Array exponent =
      apply("ifelse", {is_zero(fraction_), other.exponent_,
                       apply("ifelse", {is_zero(other.fraction_), exponent_, larger})});
  const auto aligned = [&](const Scaled& term) {
    return apply("ldexp", {term.fraction_, apply("-", {term.exponent_, exponent})});
  };
  return normalised(apply("+", {aligned(*this), aligned(other)}), exponent);
}

Scaled Scaled::reversed() const { return {clm::reversed(fraction_), clm::reversed(exponent_)}; }

Scaled Scaled::ahead(Index distance) const {
  const auto moved_up = [&](const Array& x) {
    return concatenate({slice(x, distance, x.length() - distance),
                        Array::constant(0, x.type(), Shape::vector(distance))});
  };
  return {moved_up(fraction_), moved_up(exponent_)};
}

void Scaled::compute() const {
  untraced([&] { evaluate({fraction_.node(), exponent_.node()}); });
}

Array Scaled::value() const { return apply("ldexp", {fraction_, exponent_}); }

}  // namespace clm
