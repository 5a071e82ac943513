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

INLINE T FN(polynomial)(T x, T c0, T c1, T c2, T c3, T c4, T c5, T c6, T c7) {
  return fma(fma(fma(fma(fma(fma(fma(c7, x, c6), x, c5), x, c4), x, c3), x, c2), x, c1), x, c0);
}

// The polygamma functions reflect a negative x, step it up to 10 and use Stirling's series there.
CALLED T FN(digamma)(T x) {
  T result = 0;
  if (x <= 0) {
    if (x == floor(x)) return NAN;
    result = -PI * cospi(x) / sinpi(x);
    x = 1 - x;
  }
  for (; x < 10; x += 2) result -= (2 * x + 1) / (x * (x + 1));
  const T w = 1 / (x * x);
  const T series = FN(polynomial)(w, K(1.0) / 12, -K(1.0) / 120, K(1.0) / 252, -K(1.0) / 240,
                                  K(1.0) / 132, -K(691.0) / 32760, K(1.0) / 12, 0);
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
