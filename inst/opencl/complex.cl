// The modulus, whole powers, and the real parts of products and quotients. R's are those of C, for
// which a number is infinite if either part is, whatever the other: see Annex G of its standard.

INLINE T FN(first_missing)(T a, T b, T c, T d, T otherwise) {
  return isnan(a) ? a : isnan(b) ? b : isnan(c) ? c : isnan(d) ? d : otherwise;
}

INLINE T FN(modulus)(T a, T b) { return FN(is_na)(a) || FN(is_na)(b) ? NA : hypot(a, b); }

// A part of an infinite number, as a part of its direction.
INLINE T FN(direction)(T a) { return copysign(isinf(a) ? K(1.0) : K(0.0), a); }

INLINE T FN(factor_part)(T a, bool is_infinite) {
  return is_infinite ? FN(direction)(a) : isnan(a) ? K(0.0) : a;
}

INLINE T FN(complex_times)(T a, T b, T c, T d) {
  const T real = a * c - b * d;
  if (!isnan(real)) return real;
  const bool is_first_infinite = isinf(a) || isinf(b);
  const bool is_second_infinite = isinf(c) || isinf(d);
  if (!isnan(a * d + b * c) || !(is_first_infinite || is_second_infinite)) {
    return FN(first_missing)(a, b, c, d, real);
  }
  return (T)INFINITY *
         (FN(factor_part)(a, is_first_infinite) * FN(factor_part)(c, is_second_infinite) -
          FN(factor_part)(b, is_first_infinite) * FN(factor_part)(d, is_second_infinite));
}

// By repeated squaring, in R's order.
CALLED T FN(complex_power)(T a, T b, T exponent, bool is_imaginary) {
  if (exponent == 1) return is_imaginary ? b : a;
  T real = 1;
  T imaginary = 0;
  for (int bits = (int)exponent; bits > 0; bits /= 2) {
    if (bits % 2 == 1) {
      const T next_real = FN(complex_times)(real, imaginary, a, b);
      imaginary = FN(complex_times)(imaginary, -real, a, b);
      real = next_real;
    }
    const T next_a = FN(complex_times)(a, b, a, b);
    b = FN(complex_times)(b, -a, a, b);
    a = next_a;
  }
  return is_imaginary ? imaginary : real;
}

// Smith's method, which squares nothing that could overflow.
INLINE T FN(complex_over)(T a, T b, T c, T d) {
  const bool is_steep = fabs(c) < fabs(d);
  const T ratio = FN(divided)(is_steep ? c : d, is_steep ? d : c);
  const T divisor = is_steep ? c * ratio + d : d * ratio + c;
  const T real = FN(divided)(is_steep ? a * ratio + b : b * ratio + a, divisor);
  if (!isnan(real) || !isnan((is_steep ? b * ratio - a : b - a * ratio) / divisor)) return real;
  if (c == 0 && d == 0 && !(isnan(a) && isnan(b))) return copysign((T)INFINITY, c) * a;
  if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d)) {
    return (T)INFINITY * (FN(direction)(a) * c + FN(direction)(b) * d);
  }
  if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) return 0;
  return FN(first_missing)(a, b, c, d, real);
}
