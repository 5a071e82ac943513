// lbeta() and lchoose(), in double, after scores.cl. No argument is NaN.

#ifndef LOG_BETA_CL
#define LOG_BETA_CL

// lgamma(x + rise) - lgamma(x) - rise * log(x), with an error in proportion to `rise`, which is
// below 10. It steps x up to 10, and takes the difference of Stirling's series term by term.
CALLED double log_gamma_gap(double x, double rise) {
  if (isinf(x)) return 0;
  const double first = x < 1 ? FN(log1p_ratio)(rise, x) : 0;
  double far = x < 1 ? x + 1 : x;
  double growth = 0;  // The product of the other factors, less 1.
  for (; far < 10; far += 1) growth += rise / far * (1 + growth);
  const double u = rise / far;
  const double shrink = 1 / (1 + u);
  double power = 1 / far;
  double change = -u * shrink;  // An odd power of `shrink`, less 1.
  double series = 0;
  for (int k = 0; k < 8; ++k) {
    series += FN(digamma_series)[k] / (2 * k + 1) * power * change;
    power /= far * far;
    change = (change - u * (2 + u)) * shrink * shrink;
  }
  const double rest = FN(is_near_zero)(u) ? FN(log1p_remainder)(u) : log1p(u) / u - 1;
  return rise * (FN(log_of_ratio)(far, x) + rest) + (rise - 0.5) * log1p(u) + series - first -
         log1p(growth);
}

// a b / (a + b), where one may be infinite.
INLINE double product_over_sum(double a, double b) {
  return fmin(a, b) / (1 + fmin(a, b) / fmax(a, b));
}

// log(1 / beta(a, b)), less the terms of Stirling's formula that are in proportion to a and b.
static double log_beta_peak(double a, double b) {
  return FN(stirling_error)(a + b) - FN(stirling_error)(a) - FN(stirling_error)(b) +
         0.5 * log(product_over_sum(a, b)) - LOG_ROOT_TWO_PI;
}

CALLED double lbeta(double a, double b) {
  const double small = fmin(a, b);
  const double large = fmax(a, b);
  if (small <= 0) return small == 0 ? INFINITY : NAN;
  if (isinf(large)) return -INFINITY;
  if (small >= 10) {
    return -small * log1p(large / small) - large * log1p(small / large) - log_beta_peak(a, b);
  }
  if (large < 10 && small > 1e-300) {
    return log(FN(gamma)(large) / FN(gamma)(a + b) * FN(gamma)(small));
  }
  return FN(log_gamma)(small) - small * log(large) - log_gamma_gap(large, small);
}

// Of the absolute value. As in R, k is rounded, and so is an n that is nearly whole.
CALLED double lchoose(double n, double k, uint* status) {
  if (fabs(k - rint(k)) > 1e-7) *status |= NON_INTEGER_COUNT;
  k = rint(k);
  if (k < 2) return k < 0 ? -INFINITY : k == 0 ? 0 : log(fabs(n));
  if (n < 0) n = k - 1 - n;
  if (!FN(is_fraction)(n)) {
    n = rint(n);
    if (n - k < 2) return n < k ? -INFINITY : n == k ? 0 : log(n);
  }
  // Gamma is reflected where some of the factors n, n - 1, ... are negative.
  const bool reflects = n < k - 1;
  const double log_beta = lbeta(reflects ? k - n : n - k + 1, reflects ? n + 1 : k + 1);
  return reflects ? log_beta + log(fabs(sinpi(n)) / PI) : -log1p(n) - log_beta;
}

#endif
