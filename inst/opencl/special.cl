// Rounding and special functions in the real type T. No argument is NaN.

#undef PI
#define PI K(3.14159265358979323846)

static T FN(tan_pi)(T x) {
  const T rest = fabs(x - rint(x));
  if (rest == K(0.5) || isinf(x)) return NAN;
  return rest == K(0.25) ? (x > rint(x) ? 1 : -1) : tanpi(x);
}

// Gives whole numbers at the powers of ten, which OpenCL's log10() need not.
static T FN(log_base)(T x, T base) {
  if (base == 2) return log2(x);
  if (base != 10) return log(x) / log(base);
  const T result = log10(x);
  const T whole = rint(result);
  if (!(fabs(result - whole) <= 128 * EPSILON && fabs(whole) <= 22)) return result;
  const T power = FN(whole_power)(10, (int)fabs(whole));
  return x == (whole < 0 ? FN(divided)(1, power) : power) ? whole : result;
}

// A power of ten as two factors, since it alone could overflow.
typedef struct {
  T large, rest;
} FN(Scale);

INLINE FN(Scale) FN(scale_of)(int places) {
  const int size = abs(places);
  const int first = min(size, TYPE == TYPE_double ? 300 : 30);
  return (FN(Scale)){FN(whole_power)(10, first), FN(whole_power)(10, size - first)};
}

INLINE T FN(scaled)(T x, FN(Scale) scale, bool up) {
  if (up) return x * scale.large * scale.rest;
  const T smaller = FN(divided)(x, scale.large);
  return scale.rest == 1 ? smaller : FN(divided)(smaller, scale.rest);
}

// As R does: the nearer of the two neighbours with that many decimals, or else the even one.
INLINE T FN(round_to)(T x, T digits) {
  const int places = (int)floor(clamp(digits, -K(400.0), K(400.0)) + K(0.5));
  const FN(Scale) scale = FN(scale_of)(places);
  if (digits == 0) return rint(x);
  if (isinf(x) || x == 0) return x;
  const T magnitude = (ilogb(x) + K(0.5)) * K(0.30102999566398120);
  if (places + magnitude > DIGITS) return x;
  if (places + magnitude < -2) return 0;
  const T size = fabs(x);
  const T scaled = FN(scaled)(size, scale, places > 0);
  const T below = FN(scaled)(floor(scaled), scale, places <= 0);
  const T above = FN(scaled)(ceil(scaled), scale, places <= 0);
  const bool even = floor(scaled) == 2 * floor(scaled / 2);
  const bool down = size - below < above - size || (even && size - below == above - size);
  return copysign(down ? below : above, x);
}

CALLED T FN(significant)(T x, T digits) {
  if (isinf(x) || x == 0 || digits > DIGITS + 2) return x;
  const int places = (int)(fmax(round(digits), 1) - 1 - floor(FN(log_base)(fabs(x), 10)));
  const FN(Scale) scale = FN(scale_of)(places);
  const T rounded = FN(scaled)(rint(FN(scaled)(x, scale, places > 0)), scale, places <= 0);
  return isinf(rounded) ? x : rounded;
}

CALLED T FN(gamma)(T x) {
  if (x != floor(x)) return tgamma(x);
  if (x <= 0) return NAN;
  if (x > 23) return x > 172 ? INFINITY : tgamma(x);
  T factorial = 1;
  for (int factor = 2; factor < (int)x; ++factor) factorial *= factor;
  return factorial;
}

CALLED T FN(log_gamma)(T x) { return isinf(x) ? INFINITY : lgamma(x); }

INLINE T FN(polynomial)(T x, T c0, T c1, T c2, T c3, T c4, T c5, T c6, T c7) {
  return fma(fma(fma(fma(fma(fma(fma(c7, x, c6), x, c5), x, c4), x, c3), x, c2), x, c1), x, c0);
}

// log(a / b * c / d), where the quotients may leave the range.
CALLED T FN(log_of_ratios)(T a, T b, T c, T d) {
  T ratio = a / b * (c / d);
  int exponent = 0;
  if (!isnormal(ratio) || !isnormal(a / b) || !isnormal(c / d)) {
    int of_a, of_b, of_c, of_d;
    ratio = frexp(a, &of_a) / frexp(b, &of_b) * (frexp(c, &of_c) / frexp(d, &of_d));
    exponent = of_a - of_b + of_c - of_d;
  }
  return log(ratio) + exponent * K(0.69314718055994530942);
}

// log(1 + u) / u - 1, for a u that is_near_zero().
INLINE T FN(log1p_remainder)(T u) {
  const T v = u / (2 + u);
  const T series = FN(polynomial)(v * v, K(1.0) / 3, K(1.0) / 5, K(1.0) / 7, K(1.0) / 9,
                                  K(1.0) / 11, K(1.0) / 13, K(1.0) / 15, K(1.0) / 17);
  return v * (v * (1 - v) * series - 1);
}

INLINE bool FN(is_near_zero)(T u) { return fabs(u) < (TYPE == TYPE_double ? K(0.2) : K(0.5)); }

// log(x) - digamma(x) is 1 / (2 x) plus these times the powers of 1 / x^2, for large x.
constant T FN(digamma_series)[] = {K(1.0) / 12,   -K(1.0) / 120,    K(1.0) / 252,
                                   -K(1.0) / 240, K(1.0) / 132,     -K(691.0) / 32760,
                                   K(1.0) / 12,   -K(3617.0) / 8160};

// step / (x + step), where the step may be infinite.
INLINE T FN(share)(T step, T x) { return isinf(step) ? 1 : step / (x + step); }

// digamma(x + step) - digamma(x) - log1p(step / x) for x > 0, accurate however small it is. An
// infinite step gives log(x) - digamma(x).
CALLED T FN(digamma_gap)(T x, T step) {
  T result = 0;
  T far = x;
  for (; far < 10; far += 1) result += FN(share)(step, far) / far;
  const T share = FN(share)(step, far);
  if (isinf(result)) return result;
  if (far != x) result -= FN(log1p_ratio)((far - x) * share, x);
  // Horner's rule for the series at `far + step`, and for its divided difference from `far`.
  const T w = 1 / (far * far);
  T series = 0;
  T divided = 0;
  for (int k = 7; k >= 0; --k) {
    series = fma(series, w * (1 - share) * (1 - share), FN(digamma_series)[k]);
    divided = fma(divided, w, series);
  }
  return result + share * (K(0.5) / far + (2 - share) * w * divided);
}

// The polygamma functions reflect a negative x, step it up to 10 and use Stirling's series there.
CALLED T FN(digamma)(T x) {
  const T root = K(1.4616321449683623413);
  if (fabs(x - root) < K(0.25)) {
    const T step = x - root - (TYPE == TYPE_double ? K(9.549995429965697e-17) : K(1.243815e-8));
    return FN(digamma_gap)(root, step) + log1p(step / root);
  }
  T result = 0;
  if (x <= 0) {
    if (x == floor(x)) return NAN;
    result = -PI * cospi(x) / sinpi(x);
    x = 1 - x;
  }
  for (; x < 10; x += 2) result -= (2 * x + 1) / (x * (x + 1));
  const T w = 1 / (x * x);
  T series = 0;
  for (int k = 7; k >= 0; --k) series = fma(series, w, FN(digamma_series)[k]);
  return result + log(x) - K(0.5) / x - w * series;
}

CALLED T FN(trigamma)(T x) {
  const bool reflected = x <= 0;
  if (reflected && x == floor(x)) return INFINITY;
  const T sine = reflected ? sinpi(x) : 1;
  if (reflected) x = 1 - x;
  T result = 0;
  for (; x < 10; x += 1) result += 1 / (x * x);
  const T w = 1 / (x * x);
  const T series = FN(polynomial)(w, K(1.0) / 6, -K(1.0) / 30, K(1.0) / 42, -K(1.0) / 30,
                                  K(5.0) / 66, -K(691.0) / 2730, K(7.0) / 6, 0);
  result += (1 + w * series) / x + w / 2;
  return reflected ? PI * PI / (sine * sine) - result : result;
}

static T FN(tetragamma)(T x) {
  T result = 0;
  if (x <= 0) {
    if (x == floor(x)) return NAN;
    const T ratio = PI / sinpi(x);
    result = -2 * cospi(x) * ratio * ratio * ratio;
    x = 1 - x;
  }
  for (; x < 10; x += 1) result -= 2 / (x * x * x);
  const T w = 1 / (x * x);
  const T series = FN(polynomial)(w, K(1.0) / 2, -K(1.0) / 6, K(1.0) / 6, -K(3.0) / 10, K(5.0) / 6,
                                  -K(691.0) / 210, K(35.0) / 2, 0);
  return result - w * (1 + 1 / x + w * series);
}

static T FN(pentagamma)(T x) {
  const bool reflected = x <= 0;
  if (reflected && x == floor(x)) return INFINITY;
  const T ratio = reflected ? PI / sinpi(x) : 0;
  if (reflected) x = 1 - x;
  T result = 0;
  for (; x < 15; x += 1) result += 6 / (x * x * x * x);
  const T w = 1 / (x * x);
  const T series = FN(polynomial)(w, 2, -1, K(4.0) / 3, -3, 10, -K(691.0) / 15, 280, 0);
  result += w / x * (2 + 3 / x + w * series);
  return reflected ? ratio * ratio * (6 * ratio * ratio - 4 * PI * PI) - result : result;
}
