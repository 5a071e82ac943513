// The other densities, after distributions.cl. No argument is NaN. Those with factorials use the
// saddle-point form of Loader (2000), "Fast and accurate computation of binomial probabilities", in
// which large counts and shapes do not cancel.

// log(n!) less Stirling's approximation to it.
CALLED T FN(stirling_error)(T n) {
  if (n <= (TYPE == TYPE_double ? 12 : 3)) {
    return log(FN(gamma)(n + 1)) - (n + K(0.5)) * log(n) + n - LOG_ROOT_TWO_PI;
  }
  const T w = 1 / (n * n);
  return FN(polynomial)(w, K(1.0) / 12, -K(1.0) / 360, K(1.0) / 1260, -K(1.0) / 1680, K(1.0) / 1188,
                        -K(691.0) / 360360, 0, 0) /
         n;
}

// x log(x / mean) + mean - x, where the mean is size * weight / total and exceeds x by `excess`.
// Given so, neither a mean near x nor one out of range loses digits.
static T FN(deviance)(T x, T excess, T size, T weight, T total) {
  const T u = excess / x;
  if (FN(is_near_zero)(u)) return -excess * FN(log1p_remainder)(u);
  return excess - x * FN(log_of_ratios)(size, x, weight, total);
}

// What to multiply a and b by, for their sum to be in range.
INLINE T FN(room_for_sum)(T a, T b) { return isinf(a + b) ? K(0.5) : 1; }

// (a + b) p - a, with what rounding took from the sum.
INLINE T FN(mean_less)(T a, T b, T p) {
  const T sum = a + b;
  if (isinf(sum)) return fma(a, p - 1, b * p);
  return fma(sum, p, -a) + (fmin(a, b) - (sum - fmax(a, b))) * p;
}

// In these two the counts are positive, and need not be whole. Here the mean is `weight / total`.
static T FN(log_poisson)(T x, T excess, T weight, T total) {
  return -FN(stirling_error)(x) - FN(deviance)(x, excess, 1, weight, total) - LOG_ROOT_TWO_PI -
         K(0.5) * log(x);
}

// The chances are as p to q, and the mean of x exceeds it by `excess`.
CALLED T FN(log_binomial)(T x, T rest, T p, T q, T excess) {
  const T room = FN(room_for_sum)(x, rest);
  const T size = room * x + room * rest;
  const T total = room * (p + q);
  return FN(stirling_error)(size) - FN(stirling_error)(x) - FN(stirling_error)(rest) -
         FN(deviance)(x, excess, size, p, total) - FN(deviance)(rest, -excess, size, q, total) -
         LOG_ROOT_TWO_PI - K(0.5) * log(fmin(x, rest) * (room * fmax(x, rest) / size));
}

INLINE bool FN(is_fraction)(T x) { return fabs(x - rint(x)) > K(1e-7) * fmax(fabs(x), 1); }

INLINE bool FN(is_count)(T x, uint* status) {
  if (FN(is_fraction)(x)) *status |= NON_INTEGER_COUNT;
  return !FN(is_fraction)(x) && x >= 0 && isfinite(x);
}

CALLED T FN(dpois)(T x, T mean, bool as_log, uint* status) {
  if (mean < 0) return NAN;
  if (!FN(is_count)(x, status) || isinf(mean)) return FN(certainty)(false, as_log);
  x = rint(x);
  if (mean == 0) return FN(certainty)(x == 0, as_log);
  return FN(from_log)(x == 0 ? -mean : FN(log_poisson)(x, mean - x, mean, 1), as_log);
}

CALLED T FN(dbinom)(T x, T size, T p, bool as_log, uint* status) {
  if (p < 0 || p > 1 || size < 0 || FN(is_fraction)(size)) return NAN;
  if (!FN(is_count)(x, status) || rint(x) > rint(size)) return FN(certainty)(false, as_log);
  x = rint(x);
  size = rint(size);
  if (p == 0 || p == 1) return FN(certainty)(x == (p == 0 ? 0 : size), as_log);
  if (x == 0 || x == size) return FN(from_log)(size * (x == 0 ? log1p(-p) : log(p)), as_log);
  return FN(from_log)(FN(log_binomial)(x, size - x, p, 1 - p, fma(size, p, -x)), as_log);
}

// The chances are as p to q, and `excess` is as for log_binomial() of `size` and x.
static T FN(negative_binomial)(T x, T size, T p, T q, T excess, bool as_log) {
  if (size == 0) return FN(certainty)(x == 0, as_log);
  if (q == 0 || isinf(q)) return FN(certainty)(x == 0 && q == 0, as_log);
  if (x == 0) {
    return FN(from_log)(q < EPSILON * p ? -size / p * q : -size * FN(log1p_ratio)(q, p), as_log);
  }
  return FN(from_log)(FN(log_binomial)(size, x, p, q, excess) - FN(log1p_ratio)(x, size), as_log);
}

CALLED T FN(dnbinom)(T x, T size, T p, bool as_log, uint* status) {
  if (p <= 0 || p > 1 || size < 0) return NAN;
  if (isinf(size)) return FN(dpois)(x, p == 1 ? 0 : INFINITY, as_log, status);
  if (!FN(is_count)(x, status)) return FN(certainty)(false, as_log);
  x = rint(x);
  return FN(negative_binomial)(x, size, p, 1 - p, FN(mean_less)(size, x, p), as_log);
}

CALLED T FN(dnbinom_by_mean)(T x, T size, T mean, bool as_log, uint* status) {
  if (mean < 0 || size < 0) return NAN;
  if (isinf(size)) return FN(dpois)(x, mean, as_log, status);
  if (!FN(is_count)(x, status)) return FN(certainty)(false, as_log);
  x = rint(x);
  const T p = FN(room_for_sum)(size, mean) * size;
  const T q = FN(room_for_sum)(size, mean) * mean;
  return FN(negative_binomial)(x, size, p, q, FN(product_over)(p, x - mean, p + q), as_log);
}

// At an end of its support, for a density that is `level` times a power `shape - 1` of the
// distance.
INLINE T FN(at_end)(T shape, T level, bool as_log) {
  if (shape != 1) return shape < 1 ? INFINITY : FN(certainty)(false, as_log);
  return as_log ? log(level) : level;
}

INLINE T FN(point_mass)(bool is_there, bool as_log) {
  return is_there ? INFINITY : FN(certainty)(false, as_log);
}

// Up to this shape the plain forms do not cancel, and the saddle-point form does near an end.
#define SMALL_SHAPE 2

CALLED T FN(dgamma)(T x, T shape, T scale, bool as_log) {
  if (shape < 0 || scale <= 0) return NAN;
  if (x < 0 || shape == 0) return FN(point_mass)(x == 0, as_log);
  if (x == 0) return FN(at_end)(shape, 1 / scale, as_log);
  if (isinf(shape) || isinf(scale) || isinf(x / scale)) return FN(certainty)(false, as_log);
  if (shape <= SMALL_SHAPE) {
    const T power = (shape - 1) * FN(log_of_ratios)(x, scale, 1, 1);
    return FN(from_log)(power - x / scale - FN(log_gamma)(shape) - log(scale), as_log);
  }
  const T poisson = FN(log_poisson)(shape, FN(ratio_less)(x, scale, shape), x, scale);
  return FN(from_log)(poisson + FN(log_of_ratios)(shape, x, 1, 1), as_log);
}

// log(beta(small, large)), where `small` is at most SMALL_SHAPE.
static T FN(log_beta)(T small, T large) {
  const T sum = small + large;
  if (large <= SMALL_SHAPE) return FN(log_gamma)(small) + FN(log_gamma)(large) - FN(log_gamma)(sum);
  return FN(log_gamma)(small) + FN(stirling_error)(large) - FN(stirling_error)(sum) + small -
         (large - K(0.5)) * log1p(small / large) - small * log(sum);
}

CALLED T FN(dbeta)(T x, T a, T b, bool as_log) {
  if (a < 0 || b < 0) return NAN;
  if (x < 0 || x > 1) return FN(certainty)(false, as_log);
  if (a == 0 && b == 0) return FN(point_mass)(x == 0 || x == 1, as_log);
  if (isinf(a) && isinf(b)) return FN(point_mass)(x == K(0.5), as_log);
  if (a == 0 || isinf(b)) return FN(point_mass)(x == 0, as_log);
  if (b == 0 || isinf(a)) return FN(point_mass)(x == 1, as_log);
  if (x == 0 || x == 1) return FN(at_end)(x == 0 ? a : b, x == 0 ? b : a, as_log);
  const T small = fmin(a, b);
  const T large = fmax(a, b);
  const T log_x = log(x);
  const T log_rest = log1p(-x);
  if (small <= SMALL_SHAPE) {
    return FN(from_log)((a - 1) * log_x + (b - 1) * log_rest - FN(log_beta)(small, large), as_log);
  }
  const T binomial = FN(log_binomial)(a, b, x, 1 - x, FN(mean_less)(a, b, x));
  return FN(from_log)(binomial + log(small / (1 + small / large)) - log_x - log_rest, as_log);
}

// log(1 + (x / scale)^2).
static T FN(log1p_square)(T x, T scale) {
  const T z = fabs(x / scale);
  return z > K(1e15) ? 2 * FN(log_of_ratios)(fabs(x), scale, 1, 1) : log1p(z * z);
}

CALLED T FN(dt)(T x, T df, bool as_log) {
  if (df <= 0) return NAN;
  if (isinf(df)) return FN(dnorm)(x, 0, 1, as_log);
  const T low = df / 2;
  const T high = low + K(0.5);
  const T peak = FN(stirling_error)(high) - FN(stirling_error)(low) -
                 FN(deviance)(low, K(0.5), high, 1, 1) - LOG_ROOT_TWO_PI;
  const bool is_normal = df > 1 && x * x < EPSILON * df;
  const T fall = is_normal ? high / df * x * x : high * FN(log1p_square)(x, sqrt(df));
  return FN(from_log)(peak - fall, as_log);
}

static T FN(dcauchy)(T x, T location, T scale, bool as_log) {
  if (scale <= 0 || isnan((x - location) / scale)) return NAN;
  if (!as_log) return FN(over_squares)(scale, x - location) / PI;
  return -K(1.14472988584940017414) - log(scale) - FN(log1p_square)(x - location, scale);
}

static T FN(dexp)(T x, T rate, bool as_log) {
  if (rate < 0 || isinf(rate)) return NAN;
  if (x < 0) return FN(certainty)(false, as_log);
  if (as_log) return log(rate) - rate * x;
  const T root = exp(-rate * x / 2);  // The whole may underflow where a large rate would lift it.
  return rate * root * root;
}

static T FN(dlnorm)(T x, T mean, T sd, bool as_log) {
  if (sd < 0) return NAN;
  if (x <= 0) return FN(point_mass)(x == 0 && sd == 0 && mean == -INFINITY, as_log);
  if (isinf(sd) && (isinf(x) || isinf(mean))) return NAN;
  const T normal = FN(dnorm)(log(x), mean, sd, true);
  return FN(from_log)(isinf(normal) ? normal : normal - log(x), as_log);
}

// (a / b)^exponent. Near 1, a large exponent would magnify the rounding of the quotient.
static T FN(ratio_power)(T a, T b, T exponent) {
  const T ratio = a / b;
  if (isnormal(ratio) && fabs(ratio - 1) > K(0.5)) return FN(power)(ratio, exponent);
  return exp(exponent * FN(log_of_ratio)(a, b));
}

CALLED T FN(dweibull)(T x, T shape, T scale, bool as_log) {
  if (shape <= 0 || scale <= 0) return NAN;
  if (x < 0 || isinf(x)) return FN(certainty)(false, as_log);
  if (x == 0) return FN(at_end)(shape, 1 / scale, as_log);
  const T log_z = FN(log_of_ratio)(x, scale);
  const T power = FN(ratio_power)(x, scale, shape);
  if (isinf(power)) return FN(certainty)(false, as_log);
  return FN(from_log)(FN(log_of_ratios)(shape, scale, 1, 1) + (shape - 1) * log_z - power, as_log);
}
