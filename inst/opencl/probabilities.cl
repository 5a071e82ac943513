// The distribution functions that are tails of a beta or a gamma, in double. No argument is NaN.
// A hazard is the density over the tail, which is the size of the slope of the tail's logarithm.

#ifndef PROBABILITIES_CL
#define PROBABILITIES_CL

#include "incomplete_beta.cl"

// Where the whole distribution is at or below the point, or else all above it.
INLINE double all_below(bool is_below, bool lower, bool as_log) {
  return FN(certainty)(is_below == lower, as_log);
}

INLINE double even_chance(bool as_log) { return as_log ? -M_LN2 : 0.5; }

INLINE double probability_at(Point at, bool lower, bool as_log) {
  return FN(from_log)(tail_at(at, lower).log_tail, as_log);
}

// The log odds change at the rate exp(-log_scale).
INLINE double hazard_at(Point at, bool lower, double log_scale) {
  return exp(tail_at(at, lower).log_rate - log_scale);
}

static double pgamma(double x, double shape, double scale, bool lower, bool as_log) {
  x /= scale;
  if (shape < 0 || scale <= 0 || isnan(x)) return NAN;
  if (x <= 0 || isinf(x) || shape == 0) return all_below(x > 0, lower, as_log);
  if (isinf(shape)) return all_below(false, lower, as_log);
  return probability_at(gamma_point(x, shape), lower, as_log);
}

static double gamma_hazard(double x, double shape, double scale, bool lower) {
  const double z = x / scale;
  if (shape < 0 || scale <= 0 || isnan(z)) return NAN;
  if (x < 0 || shape == 0 || isinf(shape)) return 0;
  if (z == 0) return lower ? shape / x : FN(dgamma)(x, shape, scale, false);
  if (isinf(z)) return lower ? 0 : 1 / scale;
  return hazard_at(gamma_point(z, shape), lower, log(x));
}

// Whether the distribution is all at 0, 1/2 or 1.
INLINE bool is_degenerate_beta(double a, double b) { return fmin(a, b) == 0 || isinf(fmax(a, b)); }

static double pbeta(double x, double a, double b, bool lower, bool as_log) {
  if (a < 0 || b < 0) return NAN;
  if (x < 0 || x >= 1) return all_below(x > 0, lower, as_log);
  if (a == 0 && b == 0) return even_chance(as_log);
  if (is_degenerate_beta(a, b)) return all_below(a == b ? x >= 0.5 : a < b, lower, as_log);
  if (x == 0) return all_below(false, lower, as_log);
  return probability_at(beta_point(x, a, b), lower, as_log);
}

static double beta_hazard(double x, double a, double b, bool lower) {
  if (a < 0 || b < 0) return NAN;
  if (x < 0 || x > 1 || is_degenerate_beta(a, b)) return 0;
  if (x == 0 || x == 1) return (x == 0) == lower ? INFINITY : FN(dbeta)(x, a, b, false);
  return hazard_at(beta_point(x, a, b), lower, log(x) + log1p(-x));
}

static double pf(double x, double df1, double df2, bool lower, bool as_log) {
  if (df1 <= 0 || df2 <= 0) return NAN;
  if (x <= 0 || isinf(x)) return all_below(x > 0, lower, as_log);
  if (isinf(df1) && isinf(df2)) {
    return x == 1 ? even_chance(as_log) : all_below(x > 1, lower, as_log);
  }
  return probability_at(f_point(x, df1 / 2, df2 / 2), lower, as_log);
}

static double df(double x, double df1, double df2, bool as_log) {
  if (df1 <= 0 || df2 <= 0) return NAN;
  if (x < 0 || isinf(x)) return FN(certainty)(false, as_log);
  if (x == 0) return FN(at_end)(df1 / 2, 1, as_log);
  if (isinf(df1) && isinf(df2)) return FN(point_mass)(x == 1, as_log);
  if (df1 == 2) {  // Its logarithm goes to 0 with x.
    const double fall =
        x < EPSILON * df2 ? x + 2 * x / df2 : (df2 / 2 + 1) * FN(log1p_ratio)(x, df2 / 2);
    return FN(from_log)(-fall, as_log);
  }
  const double deviance = deviance_at(f_point(x, df1 / 2, df2 / 2));
  return FN(from_log)(log_beta_peak(df1 / 2, df2 / 2) - deviance - log(x), as_log);
}

static double f_hazard(double x, double df1, double df2, bool lower) {
  if (df1 <= 0 || df2 <= 0) return NAN;
  if (x < 0 || isinf(x) || (isinf(df1) && isinf(df2))) return 0;
  if (x == 0) return lower ? INFINITY : FN(at_end)(df1 / 2, 1, false);
  return hazard_at(f_point(x, df1 / 2, df2 / 2), lower, log(x));
}

// The slope of the log of df() in x.
static double f_score(double x, double df1, double df2) {
  if (x < 0 || isinf(x) || (isinf(df1) && isinf(df2))) return 0;
  if (df1 == 2) return -(1 + 2 / df2) / (1 + 2 * x / df2);
  return (-(x - 1) / (1 / df1 + x / df2) / 2 - 1) / x;
}

// That in df1, or else in df2.
static double f_freedom_score(double x, double df1, double df2, bool is_first) {
  const double own = (is_first ? df1 : df2) / 2;
  const double other = (is_first ? df2 : df1) / 2;
  if (x < 0 || isinf(x) || isinf(own)) return 0;
  if (x == 0) return is_first ? -INFINITY : 0;
  const Point at = f_point(x, df1 / 2, df2 / 2);
  const double deviance =
      side_deviance(is_first ? at.low : at.high, other, is_first ? at.excess : -at.excess);
  return (FN(digamma_gap)(own, other) - deviance / own) / 2;
}

static double pt(double x, double df, bool lower, bool as_log) {
  if (df <= 0) return NAN;
  if (isinf(df) || isinf(x) || x == 0) return FN(pnorm)(x, 0, 1, lower, as_log);
  const double log_both = tail_at(t_point(x, df), false).log_tail;
  if ((x < 0) == lower) return as_log ? log_both - M_LN2 : exp(log_both) / 2;
  return as_log ? log1p(-exp(log_both) / 2) : 1 - exp(log_both) / 2;
}

// Of the upper tail.
static double t_hazard(double x, double df) {
  if (df <= 0) return NAN;
  if (isinf(df)) return FN(normal_hazard)(x, 1);
  if (isinf(x)) return 0;
  if (x == 0) return 2 * FN(dt)(0, df, false);
  const Tail both = tail_at(t_point(x, df), false);
  if (x > 1) return 2 * exp(both.log_rate - log(x));
  return FN(dt)(x, df, false) / (x > 0 ? exp(both.log_tail) / 2 : 1 - exp(both.log_tail) / 2);
}

// R forgives a count that is a little too small. This is the count after it.
INLINE double next_count(double x) { return x < 0 ? 0 : floor(x + 1e-7) + 1; }

static double ppois(double x, double mean, bool lower, bool as_log) {
  if (mean < 0) return NAN;
  if (x < 0 || isinf(x)) return all_below(x >= 0, lower, as_log);
  return pgamma(mean, next_count(x), 1, !lower, as_log);
}

static double pbinom(double x, double size, double p, bool lower, bool as_log) {
  if (p < 0 || p > 1 || rint(size) < 0 || isinf(size) || FN(is_fraction)(size)) return NAN;
  const double rest = rint(size) - (next_count(x) - 1);
  if (x < 0 || rest <= 0) return all_below(x >= 0, lower, as_log);
  return pbeta(p, next_count(x), rest, !lower, as_log);
}

static double pnbinom(double x, double size, double p, bool lower, bool as_log) {
  if (p <= 0 || p > 1 || size < 0 || isinf(size)) return NAN;
  if (x < 0 || size == 0) return all_below(x >= 0, lower, as_log);
  return pbeta(p, size, next_count(x), lower, as_log);
}

static double pnbinom_by_mean(double x, double size, double mean, bool lower, bool as_log) {
  if (mean < 0 || isinf(mean) || size < 0) return NAN;
  if (x < 0 || isinf(x) || size == 0 || mean == 0) return all_below(x >= 0, lower, as_log);
  const double count = next_count(x);
  const Point at = isinf(size) ? gamma_point(mean, count) : count_point(count, size, mean);
  return probability_at(at, !lower, as_log);
}

#endif
