// Elementary functions in the real type T, in forms whose intermediates neither cancel nor leave
// the range of T.

static T FN(log_of_ratio)(T a, T b) {
  const T ratio = a / b;
  if (ratio > K(0.5) && ratio < 2) return log1p((a - b) / b);
  return isnormal(ratio) ? log(ratio) : log(a) - log(b);
}

static T FN(log1p_ratio)(T a, T b) {
  const T ratio = a / b;
  return isinf(ratio) ? log(a) - log(b) : log1p(ratio);
}

// a / b - c, with what rounding took from the quotient.
INLINE T FN(ratio_less)(T a, T b, T c) {
  const T ratio = a / b;
  return isnormal(ratio) ? ratio - c + fma(-ratio, b, a) / b : ratio - c;
}

// a * b / c, in an order that stays in range.
INLINE T FN(product_over)(T a, T b, T c) {
  const T product = a * b;
  const T first = (fabs(product) < 1) == (fabs(a) < fabs(b)) ? a : b;
  return (isnormal(product) ? product : first) / c * (isnormal(product) ? 1 : first == a ? b : a);
}

// a / (a^2 + b^2).
INLINE T FN(over_squares)(T a, T b) {
  if (isinf(a) || isinf(b)) return 0;
  const bool a_is_larger = fabs(a) >= fabs(b);
  const T larger = a_is_larger ? a : b;
  const T ratio = (a_is_larger ? b : a) / larger;
  return (a_is_larger ? 1 : ratio) / (1 + ratio * ratio) / larger;
}

// a / b * exp(c). A factor of 0 wins, and so does an exponential that nothing finite could rescue.
static T FN(ratio_times_exp)(T a, T b, T c) {
  if (a == 0 || c < (TYPE == TYPE_double ? -2200 : -300)) return 0;
  const T ratio = a / b;
  const T factor = exp(c);
  if (isnormal(ratio) && isnormal(factor)) return ratio * factor;
  if (isinf(a) && factor == 0) return 0;
  return copysign(exp(c + log(fabs(a)) - log(fabs(b))), ratio);
}

// The slope of plogis(x, scale = scale), or of its logarithm, where x / scale is z. The exponential
// is taken in halves, so that it cannot underflow before a small scale has divided it.
INLINE T FN(logistic_slope)(T z, T scale, bool of_log) {
  const T root = exp(-fabs(z) / 2);
  const T total = 1 + root * root;
  const T numerator = of_log && z < 0 ? 1 : root;
  return numerator / (scale * (of_log ? total : total * total)) * numerator;
}
