// The modified Bessel functions, in double. No argument is NaN. The radius is hypot(x, order).

#ifndef BESSEL_CL
#define BESSEL_CL

#include "log_beta.cl"

#define DEBYE_RADIUS 50
#define DEBYE_TERMS 13

// asinh(order / x).
INLINE double peak_angle(double x, double order) {
  return isinf(order / x) ? M_LN2 + log(order) - log(x) : asinh(order / x);
}

// Debye's expansion (DLMF 10.41.3 and 10.41.4), of I if `kind` is 1 and of K if it is -1. Its term
// k is a polynomial in (order / radius)^2 over radius^k, so it holds for small orders too. The
// coefficients follow from DLMF 10.41.9, and are constants once the loops are unrolled. The result
// is the scaled function times exp(kind * shift).
CALLED double by_debye(double x, double order, double kind, double shift) {
  const double radius = hypot(x, order);
  if (isinf(radius)) return kind < 0 ? INFINITY : 0;
  const double square = order / radius * (order / radius);
  double coefficients[DEBYE_TERMS];
  UNROLL for (int j = 0; j < DEBYE_TERMS; ++j) coefficients[j] = j == 0;
  double sum = 1;
  double power = 1;
  UNROLL for (int k = 1; k < DEBYE_TERMS; ++k) {
    double polynomial = 0;
    UNROLL for (int j = DEBYE_TERMS - 1; j >= 0; --j) {
      if (j > k) continue;
      const double degree = k + 2 * j;
      coefficients[j] *= (degree - 1) / 2 + 0.125 / degree;
      if (j > 0) coefficients[j] -= coefficients[j - 1] * ((degree - 3) / 2 + 0.625 / degree);
      polynomial = fma(polynomial, square, coefficients[j]);
    }
    power *= kind / radius;
    sum = fma(polynomial, power, sum);
  }
  const double angle = peak_angle(x, order);
  const double scaled = order * (angle - order / radius / (1 + x / radius));
  const double exponent = scaled - shift;
  // What the subtraction rounded away, and halves so that the factors can bring it into range.
  const double lost = fabs(exponent) < 2000 ? scaled - (exponent + shift) : 0;
  const double root = exp(-kind * exponent / 2);
  return (kind < 0 ? PI : 1) * sum * (1 - kind * lost) / sqrt(2 * PI) / sqrt(radius) * root * root;
}

// The terms in x^-order and x^order, for an x so small that no other counts.
INLINE double small_bessel_k(double x, double order) {
  if (order >= 0.5) return FN(gamma)(order) * exp2(order - 1) / pow(x, order);
  const double log_half = log(x) - M_LN2;
  if (order < 1e-100) return -log_half - 0.57721566490153286061;
  const double above = log_gamma_gap(1, order);
  const double below = log(PI * order / sinpi(order)) - above;
  // Rounding would spoil the even part of lgamma(1 + order), whose series starts so.
  const double even = order < 1e-4 ? PI * PI / 6 * order * order : above + below;
  const double ratio_less_one = expm1(even - 2 * above + 2 * order * log_half);
  return -ratio_less_one / (2 * order) * exp(above) * exp2(order) / pow(x, order);
}

// Twice K is the integral of exp(order t - x cosh(t)) over the line. The integrand is analytic and
// falls ever faster, so the trapezoid rule, outward from its peak, converges geometrically.
INLINE double scaled_bessel_k(double x, double order) {
  const double radius = hypot(x, order);
  const double rising = (radius + order) / 2;
  const double falling = x / 4 * (x / rising);
  const double spacing = rsqrt(20 + 2.2 * radius);
  double sum = 1;
  for (int k = 1; k <= 440; ++k) {
    const double up = expm1(k * spacing);
    const double down = -up / (1 + up);
    const double pair = exp(order * (k * spacing) - rising * up - falling * down) +
                        exp(-order * (k * spacing) - rising * down - falling * up);
    sum += pair;
    if (pair < EPSILON / 16 * sum) break;
  }
  const double root = pow(2 * rising / x, order / 2);
  return spacing * sum / 2 * exp(-order * order / (radius + x)) * root * root;
}

// K times exp(lift * x).
CALLED double lifted_bessel_k(double x, double order, int lift) {
  order = fabs(order);
  if (x < 0 || isinf(order)) return NAN;
  if (x == 0 || isinf(x)) return x == 0 ? INFINITY : 0;
  if (hypot(x, order) >= DEBYE_RADIUS) return by_debye(x, order, -1, (1 - lift) * x);
  if (x < 1e-17) return small_bessel_k(x, order);
  return scaled_bessel_k(x, order) * exp((lift - 1) * x);
}

INLINE double besselK(double x, double order, bool is_scaled) {
  return lifted_bessel_k(x, order, is_scaled);
}

// The first or second derivative of K in its order. By the same integral, folded at 0, that is K
// times the mean of t or of t^2.
CALLED double bessel_k_slope(double x, double signed_order, bool is_scaled, bool is_second) {
  const double order = fabs(signed_order);
  const double value = besselK(x, order, is_scaled);
  const double side = is_second ? 1 : sign(signed_order);
  if (value == 0 || !isfinite(value)) return side == 0 ? 0 : side * value;
  const double radius = hypot(x, order);
  const double peak = peak_angle(x, order);
  const double spacing = 0.6 * rsqrt(9 + radius);
  if (peak > 1e9 * spacing) return side * value * (is_second ? peak * peak : peak);
  const double log_half = log(x) - M_LN2;
  double total = 0;
  double moment = 0;
  double stride = 1;
  double k = rint(peak / spacing);
  for (int turn = 0; turn < 4000 && k >= 0; ++turn, k += stride) {
    const double t = k * spacing;
    const double u = t - peak;
    const double half_sinh = sinh(u / 2);
    const double fall = fabs(u) < 1 ? order * (sinh(u) - u) + 2 * half_sinh * half_sinh * radius
                                    : exp(log_half + t) + exp(log_half - t) - radius - order * u;
    const double weight = exp(-fall) * (k == 0 ? 0.5 : 1);
    const double odd = -expm1(-2 * order * t);
    total += weight * (2 - odd);
    moment += weight * t * (is_second ? t * (2 - odd) : odd);
    if (fall > 45) {
      if (stride < 0) break;
      stride = -1;
      k = rint(peak / spacing);
    }
  }
  return side * value * (moment / total);
}

// For an order that is not negative, where every term of the power series is positive.
INLINE double positive_bessel_i(double x, double order, bool is_scaled) {
  if (x == 0) return order == 0;
  if (isinf(x)) return is_scaled ? 0 : x;
  if (hypot(x, order) >= DEBYE_RADIUS) return by_debye(x, order, 1, is_scaled ? 0 : x);
  double term = 1;
  double sum = 1;
  for (int k = 1; k <= 100 && term > EPSILON / 8 * sum; ++k) {
    term *= x / (4 * k) * (x / (order + k));
    sum += term;
  }
  const double factorial = order < 1 ? FN(gamma)(order + 1) : order * FN(gamma)(order);
  return sum * (is_scaled ? exp(-x) : 1) / factorial / exp2(order) * pow(x, order);
}

CALLED double besselI(double x, double order, bool is_scaled) {
  if (x < 0 || isinf(order)) return NAN;
  const double positive = positive_bessel_i(x, fabs(order), is_scaled);
  if (order >= 0 || order == floor(order)) return positive;
  return positive - 2 / PI * sinpi(order) * lifted_bessel_k(x, order, is_scaled ? -1 : 0);
}

#endif
