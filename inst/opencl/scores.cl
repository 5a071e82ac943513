// Derivatives of log densities whose textbook forms cancel, after densities.cl. No argument is NaN.

// density(z) / P(Z > z) / sd, for a standard normal Z.
CALLED T FN(normal_hazard)(T z, T sd) {
  if (z > FAR_NORMAL_TAIL) return z / (1 + FN(mills_series)(z)) / sd;
  const T tail = FN(normal_tail)(fabs(z));
  return z < 0 ? FN(times_dnorm)(1, z, sd) / (1 - tail) : FN(times_dnorm)(1, z, 1) / tail / sd;
}

// log(x / scale) - digamma(shape).
CALLED T FN(gamma_score)(T x, T shape, T scale) {
  if (x < 0) return 0;
  const T u = FN(ratio_less)(x, scale, shape) / shape;
  const T log_over_mean = fabs(u) < K(0.5) ? log1p(u) : FN(log_of_ratios)(x, scale, 1, shape);
  return log_over_mean + FN(digamma_gap)(shape, INFINITY);
}

// log(p) + digamma(own + other) - digamma(own), where p is x or, if `mirrored`, 1 - x.
CALLED T FN(beta_score)(T x, T own, T other, bool mirrored) {
  if (x < 0 || x > 1) return 0;
  const T u = (mirrored ? -FN(mean_less)(other, own, x) : FN(mean_less)(own, other, x)) / own;
  const T log_p = mirrored ? log1p(-x) : log(x);
  if (other == 0) return log_p;
  if (own == 0) return INFINITY;
  const T log_over_mean = fabs(u) < K(0.5) ? log1p(u) : log_p + FN(log1p_ratio)(other, own);
  return log_over_mean + FN(digamma_gap)(own, other);
}

// log(1 + u) - u, where 1 + u is top / bottom.
INLINE T FN(log1p_less)(T u, T top, T bottom) {
  if (FN(is_near_zero)(u)) return u * FN(log1p_remainder)(u);
  return isinf(u) ? -INFINITY : (u > -K(0.5) ? log1p(u) : FN(log_of_ratios)(top, bottom, 1, 1)) - u;
}

// Of dnbinom(x, size, mu = mean), in the size.
CALLED T FN(size_score)(T x, T size, T mean) {
  if (x < 0 || isinf(size) || (x == 0 && mean == 0)) return 0;
  if (isinf(mean)) return -INFINITY;
  if (size == 0) return x == 0 ? -INFINITY : INFINITY;
  const T room = FN(room_for_sum)(size, fmax(x, mean));
  const T total = room * size + room * mean;
  // For a count of 1 the general form would cancel as the mean goes to 0.
  const T count = x == 1 ? 0 : x;
  return FN(log1p_less)(room * (count - mean) / total, room * size + room * count, total) +
         (x == 1 ? room * mean / total / size : FN(digamma_gap)(size, count));
}

// Of dt(x, df), in df. Dividing by `large` keeps x^2 in range.
CALLED T FN(df_score)(T x, T df) {
  if (isinf(df)) return 0;
  if (isinf(x)) return -INFINITY;
  x = fabs(x);
  const T large = fmax(x, 1);
  const T bottom = df / large + x * (x / large);
  const T u = (1 - x) / large * (1 + x) / bottom;
  return (FN(log1p_less)(u, (df + 1) / large, bottom) + FN(digamma_gap)(df / 2, K(0.5))) / 2;
}
