// The inverses of probabilities.cl, in double. No argument is NaN.

#ifndef QUANTILES_CL
#define QUANTILES_CL

#include "closed_forms.cl"
#include "probabilities.cl"

// Halves the doubles between two that are not negative, so 63 turns leave none.
INLINE double between(double low, double high) {
  return as_double((as_ulong(low) + as_ulong(high)) / 2);
}

// What is solved for is x itself, but the odds for the beta and the absolute value for t.
typedef enum { GAMMA_FAMILY, BETA_FAMILY, F_FAMILY, T_FAMILY } Family;

// The x where the given tail has the logarithm `goal`, which is at most log(1/2).
//
// The log of a tail is concave in log(x). Each step fits it with an exponential that has the same
// slope and curvature, which is exact in both kinds of far tail. A step that leaves what is known
// to hold the answer gives way to bisection.
CALLED double inverse_tail(Family family, double a, double b, double goal, bool lower) {
  const double power = family == T_FAMILY ? 2 : 1;  // The odds go as this power of x.
  const double centre = family == GAMMA_FAMILY  ? a + 0.5
                        : family == BETA_FAMILY ? (a + 0.5) / (b + 0.5)
                                                : 1;
  const double spread = sqrt(1 / (a + 0.5) + 1 / (b + 0.5)) / power;
  double x = centre * exp(clamp(FN(qnorm)(goal, 0, spread, lower, true), -1.0, 1.0));
  double low = 0;
  double high = INFINITY;
  for (int turn = 0; turn < 88; ++turn) {
    x = clamp(x, as_double(1L), LARGEST);
    // Beyond even odds, the distance from 1 is what can be held accurately.
    const bool is_mirrored = family == BETA_FAMILY && x > 1;
    const Point at = family == GAMMA_FAMILY  ? gamma_point(x, a)
                     : family == BETA_FAMILY ? beta_point(fmin(x, 1) / (1 + x), is_mirrored ? b : a,
                                                          is_mirrored ? a : b)
                     : family == F_FAMILY    ? f_point(x, a, b)
                                             : t_point(x, 2 * b);
    const Tail tail = tail_at(at, lower != is_mirrored);
    const double miss = goal - tail.log_tail;
    if (miss == 0) return x;
    if ((miss > 0) == lower) {
      low = x;
    } else {
      high = x;
    }
    if (between(low, high) == low) return isinf(high) ? high : low;

    // The curvature over the slope. Very far out the difference is lost to rounding.
    const double rate = fmin(exp(tail.log_rate), LARGEST);
    const double bend = tail.log_tail < -1e9 ? rate / tail.log_tail
                                             : (lower != is_mirrored ? -1 : 1) * at.excess - rate;
    const double newton = miss / rate;
    const double bent = bend * newton;
    const double fitted = tail.log_tail < -1e9     ? FN(log_of_ratio)(-goal, -tail.log_tail) / bend
                          : bent > -1 && bent != 0 ? FN(log1p_ratio)(bend * miss, rate) / bend
                                                   : newton;
    const double move = (lower ? fitted : -fitted) / power;
    const double next = fabs(move) < 1 ? fma(x, expm1(move), x) : x * exp(move);
    if (next == x || (fabs(move) < 1e-8 && fabs(miss) < -1e-8 * goal)) return next;
    const bool is_inside = (next > low || low == 0) && (next < high || isinf(high));
    x = turn < 24 && is_inside && !isnan(next) ? next : between(low, high);
  }
  return x;
}

// Solves in the smaller tail, which is the one that a probability fixes accurately.
INLINE double quantile_of(Family family, double a, double b, double p, bool lower, bool as_log) {
  const bool is_smaller = p <= even_chance(as_log);
  return inverse_tail(family, a, b, log_of_tail(is_smaller, p, as_log), lower == is_smaller);
}

static double qgamma(double p, double shape, double scale, bool lower, bool as_log) {
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, INFINITY);
  if (shape < 0 || scale <= 0) return NAN;
  if (shape == 0) return 0;
  if (isinf(shape)) return shape * scale;
  return scale * quantile_of(GAMMA_FAMILY, shape, INFINITY, p, lower, as_log);
}

static double qbeta(double p, double a, double b, bool lower, bool as_log) {
  if (a < 0 || b < 0) return NAN;
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, 1);
  if (a == b && p == even_chance(as_log)) return 0.5;
  if (a == 0 && b == 0) return p > even_chance(as_log);
  if (is_degenerate_beta(a, b)) return a == b ? 0.5 : a > b;
  const double odds = quantile_of(BETA_FAMILY, a, b, p, lower, as_log);
  return odds < 1 ? odds / (1 + odds) : 1 - 1 / (1 + odds);
}

static double qf(double p, double df1, double df2, bool lower, bool as_log) {
  if (df1 <= 0 || df2 <= 0) return NAN;
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, INFINITY);
  if (isinf(df1) && isinf(df2)) return 1;
  return quantile_of(F_FAMILY, df1 / 2, df2 / 2, p, lower, as_log);
}

static double qt(double p, double df, bool lower, bool as_log) {
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end;
  if (df <= 0) return NAN;
  if (isinf(df) || p == even_chance(as_log)) return FN(qnorm)(p, 0, 1, lower, as_log);
  // The chance of lying nearer to 0, or that of lying further if it is the smaller.
  const bool is_smaller = p < even_chance(as_log);
  const double inside = fabs(as_log ? expm1(p + M_LN2 + 2.3190468138462996e-17) : 2 * p - 1);
  const double goal = inside < 0.5 ? log(inside) : log_of_tail(is_smaller, p, as_log) + M_LN2;
  const double size = inverse_tail(T_FAMILY, 0.5, df / 2, goal, inside < 0.5);
  return is_smaller == lower ? -size : size;
}

typedef enum { POISSON_COUNT, BINOMIAL_COUNT, BY_CHANCE_COUNT, BY_MEAN_COUNT } Count;

// The least count, up to `most`, that has at least the chance p at or below it. The search starts
// from the Cornish-Fisher expansion, takes ever longer strides until it has passed the answer, and
// then bisects. The `dispersion` is the variance over the mean.
CALLED double least_count(Count kind, double size, double parameter, double mean, double dispersion,
                          double most, double p, bool lower, bool as_log) {
  // A probability that was computed for a count must give that count back. So this allows for the
  // rounding of p, as R does, and `slack` for that of the smaller tail and of the parameters.
  const double eased = p * (1 + (lower == as_log ? 1 : -1) * (as_log ? 2 : 8) * EPSILON);
  if (isfinite(eased) && (lower || 1 - p > 32 * EPSILON)) p = eased;
  const bool is_smaller = p <= even_chance(as_log);
  const bool is_low = lower == is_smaller;
  const double goal = log_of_tail(is_smaller, p, as_log);

  const double z = FN(qnorm)(goal, 0, 1, is_low, true);
  const double guess =
      mean + sqrt(mean) * sqrt(dispersion) * z + (2 * dispersion - 1) * (z * z - 1) / 6;
  double count = rint(fmin(fmax(guess, 0), fmin(most, LARGEST)));
  double stride = ceil(fmax(1, count * EPSILON));
  double growth = 1;
  double low = -1;  // Known to be too small.
  double high = most;
  for (int turn = 0; turn < 120; ++turn) {
    const double next = count + 1;
    const bool is_by_chance = kind == BY_CHANCE_COUNT;
    const Point at = kind == POISSON_COUNT   ? gamma_point(parameter, next)
                     : kind == BY_MEAN_COUNT ? count_point(next, size, parameter)
                                             : beta_point(parameter, is_by_chance ? size : next,
                                                          is_by_chance ? next : size - count);
    const Tail tail =
        count < most ? tail_at(at, is_low == is_by_chance) : (Tail){FN(certainty)(is_low, true), 0};
    const double slack = 1e-14 * (2 - goal) + 4 * EPSILON * fmin(exp(tail.log_rate), -1e12 * goal);
    const bool is_enough = is_low ? tail.log_tail >= goal - slack : tail.log_tail <= goal + slack;
    low = is_enough ? low : count;
    high = is_enough ? count : high;
    count += is_enough ? -stride : stride;
    if (!(count > low && count < high)) {
      count = floor(high < 4 * low || high < 8 ? low / 2 + high / 2 : between(fmax(low, 1), high));
      count = fmax(count, low + 1);
      stride = INFINITY;
    }
    if (!(count > low && count < high)) break;
    stride *= growth;
    growth *= 2;
  }
  return high;
}

static double qpois(double p, double mean, bool lower, bool as_log) {
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (mean < 0 || isinf(mean) || isnan(end)) return NAN;
  if (mean == 0) return 0;
  if (end != 0) return end_of_support(end, 0, INFINITY);
  return least_count(POISSON_COUNT, 0, mean, mean, 1, INFINITY, p, lower, as_log);
}

static double qbinom(double p, double size, double chance, bool lower, bool as_log) {
  if (chance < 0 || chance > 1 || size < 0 || isinf(size)) return NAN;
  size = rint(size);
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, size);
  if (size == 0 || chance == 0 || chance == 1) return size * chance;
  return least_count(BINOMIAL_COUNT, size, chance, size * chance, 1 - chance, size, p, lower,
                     as_log);
}

static double qnbinom(double p, double size, double chance, bool lower, bool as_log) {
  if (chance == 0 && size == 0) return 0;
  if (chance <= 0 || chance > 1 || size < 0) return NAN;
  if (chance == 1 || size == 0) return 0;
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, INFINITY);
  if (isinf(size)) return size;
  const double mean = size * (1 - chance) / chance;
  return least_count(BY_CHANCE_COUNT, size, chance, mean, 1 / chance, INFINITY, p, lower, as_log);
}

static double qnbinom_by_mean(double p, double size, double mean, bool lower, bool as_log) {
  if (size == INFINITY) return qpois(p, mean, lower, as_log);
  if (mean == 0 || size == 0) return 0;
  if (mean < 0 || size < 0) return NAN;
  const double end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end_of_support(end, 0, INFINITY);
  if (isinf(mean)) return mean;
  return least_count(BY_MEAN_COUNT, size, mean, mean, 1 + mean / size, INFINITY, p, lower, as_log);
}

// Draws are the quantiles of a uniform one, u. Here a parameter may be NaN.

INLINE double no_draw(double missing, uint* status) {
  *status |= NA_PRODUCED;
  return missing;
}

static double rgamma(double u, double shape, double scale, uint* status) {
  if (isnan(shape) || isnan(scale)) return no_draw(NAN, status);
  if (shape == 0 || scale == 0) return 0;
  if (shape < 0 || scale < 0) return no_draw(NAN, status);
  return isinf(scale) ? scale : qgamma(u, shape, scale, true, false);
}

static double rpois(double u, double mean, uint* status) {
  return mean >= 0 && isfinite(mean) ? qpois(u, mean, true, false) : no_draw(NA, status);
}

static double rbinom(double u, double size, double chance, uint* status) {
  const bool is_valid =
      size >= 0 && isfinite(size) && size == rint(size) && chance >= 0 && chance <= 1;
  return is_valid ? qbinom(u, size, chance, true, false) : no_draw(NA, status);
}

#endif
