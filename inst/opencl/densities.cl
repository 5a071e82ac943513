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

// x log(x / mean) + mean - x.
static T FN(deviance)(T x, T mean) {
  const T v = (x - mean) / (x + mean);
  if (fabs(v) >= K(0.1)) {
    const T ratio = x / mean;
    return x * (isinf(ratio) ? log(x) - log(mean) : log(ratio)) + mean - x;
  }
  const T series = FN(polynomial)(v * v, K(1.0) / 3, K(1.0) / 5, K(1.0) / 7, K(1.0) / 9,
                                  K(1.0) / 11, K(1.0) / 13, K(1.0) / 15, K(1.0) / 17);
  return (x - mean) * v + 2 * x * v * v * v * series;
}

// In these two the counts are positive, and need not be whole.
static T FN(log_poisson)(T x, T mean) {
  return -FN(stirling_error)(x) - FN(deviance)(x, mean) - LOG_ROOT_TWO_PI - K(0.5) * log(x);
}

CALLED T FN(log_binomial)(T x, T rest, T p, T q) {
  const T size = x + rest;
  return FN(stirling_error)(size) - FN(stirling_error)(x) - FN(stirling_error)(rest) -
         FN(deviance)(x, size * p) - FN(deviance)(rest, size * q) - LOG_ROOT_TWO_PI -
         K(0.5) * log(x * (rest / size));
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
  return FN(from_log)(x == 0 ? -mean : FN(log_poisson)(x, mean), as_log);
}

CALLED T FN(dbinom)(T x, T size, T p, bool as_log, uint* status) {
  if (p < 0 || p > 1 || size < 0 || FN(is_fraction)(size)) return NAN;
  if (!FN(is_count)(x, status) || rint(x) > rint(size)) return FN(certainty)(false, as_log);
  x = rint(x);
  size = rint(size);
  if (p == 0 || p == 1) return FN(certainty)(x == (p == 0 ? 0 : size), as_log);
  if (x == 0 || x == size) return FN(from_log)(size * (x == 0 ? log1p(-p) : log(p)), as_log);
  return FN(from_log)(FN(log_binomial)(x, size - x, p, 1 - p), as_log);
}

// The chances `p` and `q` add to 1, and both are given so that a small one keeps its digits.
static T FN(negative_binomial)(T x, T size, T p, T q, bool as_log, uint* status) {
  if (!FN(is_count)(x, status)) return FN(certainty)(false, as_log);
  x = rint(x);
  if (size == 0) return FN(certainty)(x == 0, as_log);
  if (x == 0) return FN(from_log)(size * (p < q ? log(p) : log1p(-q)), as_log);
  return FN(from_log)(FN(log_binomial)(size, x, p, q) - log1p(x / size), as_log);
}

CALLED T FN(dnbinom)(T x, T size, T p, bool as_log, uint* status) {
  if (p <= 0 || p > 1 || size < 0) return NAN;
  if (isinf(size)) return FN(dpois)(x, p == 1 ? 0 : INFINITY, as_log, status);
  return FN(negative_binomial)(x, size, p, 1 - p, as_log, status);
}

CALLED T FN(dnbinom_by_mean)(T x, T size, T mean, bool as_log, uint* status) {
  if (mean < 0 || size < 0) return NAN;
  if (isinf(size)) return FN(dpois)(x, mean, as_log, status);
  return FN(negative_binomial)(x, size, 1 / (1 + mean / size), 1 / (1 + size / mean), as_log,
                               status);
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

CALLED T FN(dgamma)(T x, T shape, T scale, bool as_log) {
  if (shape < 0 || scale <= 0) return NAN;
  if (x < 0 || shape == 0) return FN(point_mass)(x == 0, as_log);
  if (x == 0) return FN(at_end)(shape, 1 / scale, as_log);
  if (isinf(shape) || isinf(scale) || isinf(x / scale)) return FN(certainty)(false, as_log);
  return FN(from_log)(FN(log_poisson)(shape, x / scale) + log(shape) - log(x), as_log);
}

CALLED T FN(dbeta)(T x, T a, T b, bool as_log) {
  if (a < 0 || b < 0) return NAN;
  if (x < 0 || x > 1) return FN(certainty)(false, as_log);
  if (a == 0 && b == 0) return FN(point_mass)(x == 0 || x == 1, as_log);
  if (isinf(a) && isinf(b)) return FN(point_mass)(x == K(0.5), as_log);
  if (a == 0 || isinf(b)) return FN(point_mass)(x == 0, as_log);
  if (b == 0 || isinf(a)) return FN(point_mass)(x == 1, as_log);
  if (x == 0 || x == 1) return FN(at_end)(x == 0 ? a : b, x == 0 ? b : a, as_log);
  return FN(from_log)(
      FN(log_binomial)(a, b, x, 1 - x) + log(a * (b / (a + b))) - log(x) - log1p(-x), as_log);
}

// log(1 + z^2), where the square may overflow.
INLINE T FN(log1p_square)(T z) { return fabs(z) > K(1e15) ? 2 * log(fabs(z)) : log1p(z * z); }

CALLED T FN(dt)(T x, T df, bool as_log) {
  if (df <= 0) return NAN;
  if (isinf(df)) return FN(dnorm)(x, 0, 1, as_log);
  const T low = df / 2;
  const T high = low + K(0.5);
  const T peak = FN(stirling_error)(high) - FN(stirling_error)(low) - FN(deviance)(low, high) -
                 LOG_ROOT_TWO_PI;
  return FN(from_log)(peak - high * FN(log1p_square)(x / sqrt(df)), as_log);
}

static T FN(dcauchy)(T x, T location, T scale, bool as_log) {
  if (scale <= 0) return NAN;
  const T log_pi = K(1.14472988584940017414);
  return FN(from_log)(-log_pi - log(scale) - FN(log1p_square)((x - location) / scale), as_log);
}

static T FN(dexp)(T x, T rate, bool as_log) {
  if (rate < 0 || isinf(rate)) return NAN;
  if (x < 0) return FN(certainty)(false, as_log);
  return as_log ? log(rate) - rate * x : rate * exp(-rate * x);
}

static T FN(dlnorm)(T x, T mean, T sd, bool as_log) {
  if (sd < 0) return NAN;
  if (x <= 0) return FN(point_mass)(x == 0 && sd == 0 && mean == -INFINITY, as_log);
  if (isinf(sd) && (isinf(x) || isinf(mean))) return NAN;
  const T normal = FN(dnorm)(log(x), mean, sd, true);
  return FN(from_log)(isinf(normal) ? normal : normal - log(x), as_log);
}

CALLED T FN(dweibull)(T x, T shape, T scale, bool as_log) {
  if (shape <= 0 || scale <= 0) return NAN;
  if (x < 0 || isinf(x)) return FN(certainty)(false, as_log);
  if (x == 0) return FN(at_end)(shape, 1 / scale, as_log);
  const T z = x / scale;
  return FN(from_log)(log(shape / scale) + (shape - 1) * log(z) - pow(z, shape), as_log);
}
