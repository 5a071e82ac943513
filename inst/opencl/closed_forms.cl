// The uniform, exponential, Weibull and log-normal distributions, in double, after scores.cl. No
// argument is NaN.

#ifndef CLOSED_FORMS_CL
#define CLOSED_FORMS_CL

// As quantile_at_ends(), for a support from `least` to `most`, once that has given an end.
INLINE double end_of_support(double end, double least, double most) {
  return isnan(end) ? end : end < 0 ? least : most;
}

// The log of the lower tail, or else of the upper, given a probability as R's functions take it.
INLINE double log_of_tail(bool is_as_given, double p, bool as_log) {
  if (is_as_given) return as_log ? p : log(p);
  return as_log ? FN(log_complement)(p) : log1p(-p);
}

static double dunif(double x, double least, double most, bool as_log) {
  if (most <= least) return NAN;
  if (x < least || x > most) return FN(certainty)(false, as_log);
  return as_log ? -log(most - least) : 1 / (most - least);
}

static double punif(double x, double least, double most, bool lower, bool as_log) {
  if (most < least || isinf(least) || isinf(most)) return NAN;
  if (x >= most || x <= least) return FN(certainty)((x >= most) == lower, as_log);
  const double p = (lower ? x - least : most - x) / (most - least);
  return as_log ? log(p) : p;
}

static double qunif(double p, double least, double most, bool lower, bool as_log) {
  if (most < least || isinf(least) || isinf(most)) return NAN;
  if (isnan(FN(quantile_at_ends)(p, lower, as_log))) return NAN;
  if (least == most) return least;
  const double below = lower ? FN(from_log)(p, !as_log) : as_log ? -expm1(p) : 1 - p;
  return least + FN(times)(below, most - least);
}

// Where the upper tail is exp(-x).
INLINE double standard_pexp(double x, bool lower, bool as_log) {
  if (!lower) return FN(from_log)(-x, as_log);
  return as_log ? FN(log_complement)(-x) : -expm1(-x);
}

static double pexp(double x, double rate, bool lower, bool as_log) {
  if (1 / rate < 0) return NAN;
  return x <= 0 ? FN(certainty)(!lower, as_log) : standard_pexp(x * rate, lower, as_log);
}

static double qexp(double p, double rate, bool lower, bool as_log) {
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (1 / rate < 0 || isnan(end)) return NAN;
  return end < 0 ? 0 : -log_of_tail(!lower, p, as_log) / rate;
}

static double pweibull(double x, double shape, double scale, bool lower, bool as_log) {
  if (shape <= 0 || scale <= 0) return NAN;
  if (x <= 0) return FN(certainty)(!lower, as_log);
  const double power = x == scale && isfinite(x) ? 1 : FN(ratio_power)(x, scale, shape);
  if (lower && as_log && power < SMALLEST) return shape * FN(log_of_ratio)(x, scale);
  return standard_pexp(power, lower, as_log);
}

static double qweibull(double p, double shape, double scale, bool lower, bool as_log) {
  if (shape <= 0 || scale <= 0) return NAN;
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, INFINITY);
  if (lower && as_log && p < -700) return scale * exp(p / shape);
  return scale * pow(-log_of_tail(!lower, p, as_log), 1 / shape);
}

static double plnorm(double x, double mean, double sd, bool lower, bool as_log) {
  if (sd < 0) return NAN;
  return x <= 0 ? FN(certainty)(!lower, as_log) : FN(pnorm)(log(x), mean, sd, lower, as_log);
}

#endif
