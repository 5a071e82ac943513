#include "fourier/complex.h"

#include <cmath>
#include <limits>
#include <map>

#include "graph/binding.h"
#include "graph/evaluate.h"
#include "graph/recording.h"
#include "graph/scaled.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm::fourier {
namespace {

// R multiplies out whole powers up to this one.
constexpr double largest_whole_power = 65536;
// Beyond this tanh() is 1 to a double, and sinh() squared still fits a float.
constexpr double tanh_plateau = 40;

// The formulas below are the same analytic function on both sides of each branch, so that their
// derivatives are right wherever the function has one.

Array call(std::string_view name, const Array& x) { return apply(name, {x}); }
Array operator-(const Array& x) { return call("-", x); }
Array operator+(const Array& x, const Array& y) { return apply("+", {x, y}); }
Array operator-(const Array& x, const Array& y) { return apply("-", {x, y}); }
Array operator*(const Array& x, const Array& y) { return apply("*", {x, y}); }
Array operator/(const Array& x, const Array& y) { return apply("/", {x, y}); }
Array operator+(double x, const Array& y) { return number_like(x, y) + y; }
Array operator-(double x, const Array& y) { return number_like(x, y) - y; }
Array operator*(double x, const Array& y) { return number_like(x, y) * y; }

// False where `x` is missing.
Array holds(const Array& x, std::string_view comparison, double value) {
  return apply("or_else",
               {apply(comparison, {x, number_like(value, x)}), Array::constant(0, Type::logical)});
}

Array where(const Array& test, const Array& yes, const Array& no) {
  return apply("ifelse", {test, yes, no});
}

Complex where(const Array& test, const Complex& yes, const Complex& no) {
  return {where(test, yes.real, no.real), where(test, yes.imaginary, no.imaginary)};
}

Complex real_number(double value, const Complex& model) {
  return {number_like(value, model.real), number_like(0, model.real)};
}

Array equals(const Complex& z, double value) {
  return apply("&", {holds(z.real, "==", value), holds(z.imaginary, "==", 0)});
}

Array in_either_part(std::string_view test, const Complex& z) {
  return apply("|", {call(test, z.real), call(test, z.imaginary)});
}

// -1 where it holds, and otherwise 1.
Array sign_where(const Array& is_negative, const Array& model) {
  return where(is_negative, number_like(-1, model), number_like(1, model));
}

Complex times_i(const Complex& z) { return {-z.imaginary, z.real}; }
Complex over_i(const Complex& z) { return {z.imaginary, -z.real}; }

// The row gives the real part of a product or a quotient, and so the imaginary part from z / i.
Complex by_row(std::string_view row, const Complex& z, const Complex& w) {
  const auto real_part = [&](const Complex& x) {
    return apply(row, {x.real, x.imaginary, w.real, w.imaginary});
  };
  return {real_part(z), real_part(over_i(z))};
}

Complex times(const Complex& z, const Complex& w) { return by_row("complex_times", z, w); }
Complex over(const Complex& z, const Complex& w) { return by_row("complex_over", z, w); }

Array modulus(const Complex& z) { return apply("hypot", {z.real, z.imaginary}); }
Array argument(const Complex& z) { return apply("atan2", {z.imaginary, z.real}); }

// (f(x) cos(y), g(x) sin(y)), for two of exp(), cosh() and sinh(). A sine of 0 wins over an
// infinite factor. Where f(x) alone might overflow, it is taken as a multiple of f(x / 2) squared.
Complex turned(std::string_view f, std::string_view g, const Complex& z) {
  const Array is_large = holds(f == "exp" ? z.real : call("abs", z.real), ">",
                               z.real.type() == Type::float64 ? 709 : 88);
  const Array x = where(is_large, 0.5 * z.real, z.real);
  const Array first = call(f, x);
  const Array second = f == g ? first : call(g, x);
  const Array rest =
      where(is_large, f == "exp" ? first : 2 * call("abs", first), number_like(1, x));
  return {first * call("cos", z.imaginary) * rest,
          apply("chain", {apply("chain", {second, call("sin", z.imaginary)}), rest})};
}

Complex exponential(const Complex& z) { return turned("exp", "exp", z); }

// Near the unit circle, the rounding of the modulus would be most of its logarithm.
Complex logarithm(const Complex& z) {
  const auto& [x, y] = z;
  const Array size = modulus(z);
  const Array is_near = apply("&", {holds(size, ">", 0.75), holds(size, "<", 1.25)});
  const Array excess = zero_unless(is_near, (-1 + x) * (1 + x) + y * y);
  return {where(is_near, 0.5 * call("log1p", excess), call("log", size)), argument(z)};
}

Complex logarithm_to(double base, const Complex& z) {
  return over(logarithm(z), real_number(std::log(base), z));
}

// On the negative axis, the sign of the imaginary zero says which side is meant.
Complex root(const Complex& z) {
  const auto& [x, y] = z;
  const Array is_left = holds(x, "<", 0);
  const Array larger = call("sqrt", 0.5 * modulus(z) + 0.5 * where(is_left, -x, x));
  const Array is_limit = apply("|", {holds(larger, "==", 0), call("is.infinite", y)});
  const Array smaller = where(is_limit, y, y / (2 * larger));
  const Array is_below = apply("|", {holds(y, "<", 0), holds(number_like(1, y) / y, "<", 0)});
  const Array sign = sign_where(is_below, y);
  return where(is_left, {sign * smaller, sign * larger}, {larger, smaller});
}

Complex hyperbolic_sine(const Complex& z) { return turned("sinh", "cosh", z); }

Complex hyperbolic_cosine(const Complex& z) { return turned("cosh", "sinh", z); }

Complex hyperbolic_tangent(const Complex& z) {
  const Array limit = number_like(tanh_plateau, z.real);
  const Array x = apply("pmax", {apply("pmin", {z.real, limit}), -limit});
  const Array sinh = call("sinh", x);
  const Array cos = call("cos", z.imaginary);
  const Array divisor = sinh * sinh + cos * cos;
  return {sinh * call("cosh", x) / divisor, call("sin", z.imaginary) * cos / divisor};
}

// Kahan's forms of asin() and acos() start from the roots of 1 - z and 1 + z. Adding 0 clears the
// sign of a zero, which puts the cuts on the sides that R does.
struct Roots {
  explicit Roots(const Complex& z)
      : minus(root({1 - z.real, 0 - z.imaginary})), plus(root({1 + z.real, 0 + z.imaginary})) {}

  [[nodiscard]] Array height() const {
    return call("asinh", minus.real * plus.imaginary - minus.imaginary * plus.real);
  }

  Complex minus;
  Complex plus;
};

Complex arcsine(const Complex& z) {
  const Roots roots(z);
  return {apply("atan2", {z.real, times(roots.minus, roots.plus).real}), roots.height()};
}

Complex arccosine(const Complex& z) {
  const Roots roots(z);
  return {2 * apply("atan2", {roots.minus.real, roots.plus.real}), -roots.height()};
}

// It is odd, and is taken in the right half plane, where log1p() loses nothing.
Complex hyperbolic_arctangent(const Complex& z) {
  const Array sign = sign_where(holds(z.real, "<", 0), z.real);
  const Array x = sign * z.real;
  const Array y = -(0 - sign * z.imaginary);
  const Array gap = 1 - x;
  return {0.25 * sign * call("log1p", 4 * (x / (gap * gap + y * y))),
          0.5 * sign * apply("atan2", {y, 0.5 * (gap * (1 + x) - y * y)})};
}

Complex whole_power(const Complex& z, Index exponent) {
  if (exponent == 1) return z;
  const Complex half = whole_power(times(z, z), exponent / 2);
  return exponent % 2 == 0 ? half : times(z, half);
}

std::optional<Index> whole_exponent(const Complex& w) {
  const std::optional<double> known = w.real.constant_value();
  const bool is_whole = known && is_constant(w.imaginary, 0) && *known == std::trunc(*known) &&
                        std::abs(*known) <= largest_whole_power;
  return is_whole ? std::optional(static_cast<Index>(*known)) : std::nullopt;
}

// A whole exponent is multiplied out, element by element. What is then left of it is 0, but still
// carries the derivative.
Complex power_by_elements(const Complex& z, const Complex& w) {
  const Complex one = real_number(1, z);
  const Array rounded = call("trunc", w.real);
  const Array is_whole = apply("&", {equals({w.real - rounded, w.imaginary}, 0),
                                     holds(call("abs", rounded), "<=", largest_whole_power)});
  const Array count = zero_unless(is_whole, rounded);
  const auto part = [&](std::string_view row) {
    return apply(row, {z.real, z.imaginary, call("abs", count)});
  };
  const Complex multiplied{part("whole_power_real"), part("whole_power_imaginary")};
  const Array has_no_logarithm = apply("&", {is_whole, call("!", call("is.finite", modulus(z)))});
  const Complex rest =
      exponential(times({w.real - count, w.imaginary}, logarithm(where(has_no_logarithm, one, z))));
  const Complex whole = where(holds(count, "<", 0), over(one, multiplied), multiplied);
  return where(is_whole, times(whole, rest), rest);
}

Complex power(const Complex& z, const Complex& w) {
  const Complex one = real_number(1, z);
  const std::optional<Index> whole = whole_exponent(w);
  if (whole && *whole >= 0) return *whole == 0 ? one : whole_power(z, *whole);
  const Array is_zero = equals(z, 0);
  const Complex base = where(is_zero, one, z);
  const Complex usual = whole ? over(one, whole_power(base, -*whole)) : power_by_elements(base, w);
  const Array unknown = number_like(std::numeric_limits<double>::quiet_NaN(), z.real);
  const Complex of_zero =
      where(holds(w.imaginary, "==", 0), {apply("^", {modulus(z), w.real}), one.imaginary},
            {unknown, unknown});
  return where(is_zero, where(equals(w, 1), z, of_zero), usual);
}

Complex part_of(const Complex& z, Index start, Index count) {
  return z.each([&](const Array& x) { return slice(x, start, count); });
}

Complex joined(const Complex& z, const Complex& w) {
  return {concatenate({z.real, w.real}), concatenate({z.imaginary, w.imaginary})};
}

Complex scaled_by(const Array& exponents, const Complex& z) {
  return z.each([&](const Array& x) { return apply("ldexp", {flat(x), exponents}); });
}

// Each turn multiplies neighbours. Unless they were balanced, one stretch could overflow and
// another vanish.
Complex product_of(Complex z) {
  const Index count = z.real.length();
  if (count == 0) {
    const auto number = [&](double value) {
      return Array::constant(value, z.real.type(), {}, &z.real.device());
    };
    return {number(1), number(0)};
  }
  const Balance balance(flat(modulus(z)));
  z = scaled_by(balance.steps, z);
  std::optional<Complex> odd_ones;
  for (Index length = count; length > 1; length /= 2) {
    if (length % 2 == 1) {
      const Complex last = part_of(z, length - 1, 1);
      odd_ones = odd_ones ? times(last, *odd_ones) : last;
    }
    const auto every_other = [&](Index start) {
      return z.each([&](const Array& x) { return view(x, {start, 2}, Shape::vector(length / 2)); });
    };
    z = times(every_other(0), every_other(1));
  }
  return scaled_by(slice(balance.exponents, count - 1, 1), odd_ones ? times(z, *odd_ones) : z)
      .each([](const Array& x) { return x.reshaped({}); });
}

}  // namespace

void Complex::compute() const {
  const Untraced untraced;
  const Unrecorded unrecorded;
  const auto is_pending = [](const Array& x) {
    return x.length() > 0 && !x.node()->is_stored() && x.host_bytes() == nullptr;
  };
  if (is_pending(real) && is_pending(imaginary) && real.node() != imaginary.node()) {
    evaluate({real.node(), imaginary.node()});
  }
  for (const Array& part : {real, imaginary}) {
    if (is_pending(part)) part.compute();
  }
}

Complex arithmetic(std::string_view operation, const Complex& z, const Complex& w) {
  if (operation == "*") return times(z, w);
  if (operation == "/") return over(z, w);
  if (operation == "^") return power(z, w);
  if (operation != "+" && operation != "-") {
    fail(ErrorKind::unsupported, operation, "this has no form for complex numbers on the device");
  }
  return {apply(operation, {z.real, w.real}), apply(operation, {z.imaginary, w.imaginary})};
}

// Unlike `&`, a product is missing if either factor is.
Array compared(std::string_view operation, const Complex& z, const Complex& w) {
  const Array both = apply("==", {z.real, w.real}) * apply("==", {z.imaginary, w.imaginary});
  return apply(operation, {both, Array::constant(1, Type::integer)});
}

std::optional<Array> real_function(std::string_view name, const Complex& z) {
  if (name == "Re") return z.real;
  if (name == "Im") return z.imaginary;
  if (name == "Mod" || name == "abs") return modulus(z);
  if (name == "Arg") return argument(z);
  if (name == "is.na" || name == "is.nan" || name == "is.infinite") return in_either_part(name, z);
  if (name == "is.finite") return apply("&", {call(name, z.real), call(name, z.imaginary)});
  return std::nullopt;
}

Complex complex_function(std::string_view name, const Complex& z) {
  using Z = const Complex&;
  static const std::map<std::string_view, Complex (*)(Z)> functions{
      {"+", [](Z w) { return w; }},
      {"-",
       [](Z w) {
         return Complex{-w.real, -w.imaginary};
       }},
      {"Conj",
       [](Z w) {
         return Complex{w.real, -w.imaginary};
       }},
      {"sqrt", root},
      {"exp", exponential},
      {"log", logarithm},
      {"log2", [](Z w) { return logarithm_to(2, w); }},
      {"log10", [](Z w) { return logarithm_to(10, w); }},
      {"sinh", hyperbolic_sine},
      {"cosh", hyperbolic_cosine},
      {"tanh", hyperbolic_tangent},
      {"sin", [](Z w) { return over_i(hyperbolic_sine(times_i(w))); }},
      {"cos", [](Z w) { return hyperbolic_cosine(times_i(w)); }},
      {"tan", [](Z w) { return over_i(hyperbolic_tangent(times_i(w))); }},
      {"asin", arcsine},
      {"acos", arccosine},
      {"atan", [](Z w) { return over_i(hyperbolic_arctangent(times_i(w))); }},
      {"asinh", [](Z w) { return over_i(arcsine(times_i(w))); }},
      {"atanh", hyperbolic_arctangent},
  };
  const auto found = functions.find(name);
  if (found == functions.end()) {
    fail(ErrorKind::unsupported, name, "this has no form for complex numbers on the device");
  }
  return found->second(z);
}

Complex total(const Complex& z, Reducer reducer, bool remove_missing) {
  const auto with_missing_as = [&](const Complex& stand_in) {
    return remove_missing ? where(in_either_part("is.na", z), stand_in, z) : z;
  };
  if (reducer == Reducer::product) return product_of(with_missing_as(real_number(1, z)));
  const Array missing = number_like(double_na(), z.real);
  return with_missing_as({missing, missing}).each([&](const Array& x) {
    return reduce_all(x, reducer, remove_missing);
  });
}

// Each turn of a product doubles the stretch that an element has taken in.
Complex running(const Complex& z, Reducer reducer) {
  if (reducer == Reducer::sum)
    return z.each([&](const Array& x) { return cumulative(x, reducer); });
  const Index length = z.real.length();
  if (length == 0) return z.each(flat);
  const Balance balance(flat(modulus(z)));
  Complex result = scaled_by(balance.steps, z);
  for (Index reach = 1; reach < length; reach *= 2) {
    result = joined(part_of(result, 0, reach), times(part_of(result, 0, length - reach),
                                                     part_of(result, reach, length - reach)));
  }
  return scaled_by(balance.exponents, result);
}

}  // namespace clm::fourier
