// The tails of the beta distribution, in double. The gamma distribution is its limit as one shape
// grows, so either shape may be infinite.

#ifndef INCOMPLETE_BETA_CL
#define INCOMPLETE_BETA_CL

#include "log_beta.cl"

// One end of the distribution, as seen from a point at the distance `chance`.
typedef struct {
  double shape;
  double chance;
  double pull;      // The chance times the other shape, which stays finite in the limit.
  double log_pull;  // For where that underflows.
} Side;

typedef struct {
  Side low, high;
  double excess;  // low.pull - high.pull, without cancellation. It is 0 at the mean.
} Point;

typedef struct {
  double log_tail;
  double log_rate;  // Of the size of log_tail's slope in the log odds.
} Tail;

INLINE double log_pull(Side side) { return isnormal(side.pull) ? log(side.pull) : side.log_pull; }

// The log of a side's chance over its mean, where its pull is the greater by `excess`.
CALLED double log_share(Side own, double other_shape, double excess) {
  const double u = excess / own.shape;
  if (u > -0.5 && isfinite(u)) return log1p(u);
  const double share = own.chance + own.pull / own.shape;
  if (isnormal(share) && isnormal(own.pull)) return log(share);
  return own.log_pull - log(own.shape) + FN(log1p_ratio)(own.shape, other_shape);
}

// As deviance() in densities.cl.
static double side_deviance(Side own, double other_shape, double excess) {
  if (isinf(own.shape)) return 0;
  const double u = excess / own.shape;
  if (FN(is_near_zero)(u)) return -excess * FN(log1p_remainder)(u);
  return excess - own.shape * log_share(own, other_shape, excess);
}

INLINE double deviance_at(Point at) {
  if (isinf(at.excess)) return INFINITY;
  return side_deviance(at.low, at.high.shape, at.excess) +
         side_deviance(at.high, at.low.shape, -at.excess);
}

// The log of the tail by the binomial series, for a shape below 1. Every term is in proportion to
// the shape, so the other tail can be had from this one however small it is.
INLINE double log_tail_by_series(Side own, double other_shape) {
  double term = 1;
  double sum = 0;
  for (int k = 1; k <= 120 && fabs(term) > EPSILON / 8; ++k) {
    term *= own.chance - own.pull / k;
    sum += term / (own.shape + k);
  }
  return own.shape * log_pull(own) + log_gamma_gap(other_shape, own.shape) -
         log_gamma_gap(1, own.shape) + log1p(own.shape * sum);
}

// The rate by the even part of the continued fraction DLMF 8.17.22, summed as a series of the
// differences between convergents. With `shortfall`, the negated excess, no term cancels.
INLINE double rate_by_fraction(Side own, double other_chance, double shortfall) {
  const double a = own.shape;
  double rate = (shortfall + 1) / (1 + 1 / a);
  double difference = 0;
  double inverse = 0;
  for (int m = 1; m <= 250; ++m) {
    const double over = 1 / (a + (2 * m - 1));
    const double share = 1 - m * over;
    const double left = own.pull - m * own.chance;
    const double factor = m * share * (share * own.chance + own.pull * over);
    const double denominator =
        m + m * over * left +
        (1 - (m + 1) / (a + (2 * m + 1))) * (shortfall + 1 + m * (1 + other_chance));
    const double carried = factor * (left * inverse);
    inverse = 1 / (denominator + carried);
    difference = m == 1 ? factor * (left * inverse) : -carried * inverse * difference;
    rate += difference;
    if (fabs(difference) <= EPSILON / 8 * rate) break;
  }
  return rate;
}

// Near the mean of large shapes the fraction is slow. There, let z^2 / 2 be the deviance and w the
// shortfall in standard deviations. Then z has a density in proportion to dnorm(z) z / w, and
// w w' = z (1 - w sd / own) (1 + w sd / other). That gives the power series of w / z and of z / w,
// which is integrated term by term.
#define EXPANSION_TERMS 18

INLINE double rate_by_expansion(double own, double other, double z) {
  const double sd = sqrt(product_over_sum(own, other));
  const double linear = sd / other - sd / own;
  const double quadratic = -sd / own * (sd / other);
  double ratio[EXPANSION_TERMS];
  double inverse[EXPANSION_TERMS];
  ratio[0] = inverse[0] = 1;
  // The last two coefficients of (w / z)^2, and the last two moments of the tail over dnorm(z).
  double2 squares = (double2)(0, 1);
  double2 moments = (double2)(0, 1 / FN(normal_hazard)(z, 1));
  double power = 1;
  double sum = moments.y;
  UNROLL for (int k = 1; k < EXPANSION_TERMS; ++k) {
    squares = (double2)(squares.y, (linear * ratio[k - 1] + quadratic * squares.x) * 2 / (k + 2));
    moments = (double2)(moments.y, power + (k - 1) * moments.x);
    power *= z;
    double own_terms = squares.y;
    double cross_terms = 0;
    UNROLL for (int j = 1; j < EXPANSION_TERMS; ++j) {
      if (j >= k) continue;
      own_terms = fma(-ratio[j], ratio[k - j], own_terms);
      cross_terms = fma(ratio[j], inverse[k - j], cross_terms);
    }
    ratio[k] = own_terms / 2;
    inverse[k] = -ratio[k] - cross_terms;
    sum = fma(inverse[k], moments.y, sum);
  }
  return sd / sum;
}

// The shapes are positive, and at most one is infinite. The tail that is found is that on the
// point's side of (a + 1) / (a + b + 2), and the other is its complement.
CALLED Tail tail_at(Point at, bool lower) {
  const bool is_low = at.excess < at.high.chance - at.low.chance;
  const Side own = is_low ? at.low : at.high;
  const Side other = is_low ? at.high : at.low;
  const double shortfall = is_low ? -at.excess : at.excess;
  const double deviance = deviance_at(at);
  const double log_density = log_beta_peak(own.shape, other.shape) - deviance;
  double log_tail, log_rate;
  if (own.shape < 1) {
    log_tail = fmin(log_tail_by_series(own, other.shape), 0);
    log_rate = log_density - log_tail;
  } else {
    const bool is_central = fmin(own.shape, other.shape) >= 100 && deviance <= 8;
    log_rate = log(is_central         ? rate_by_expansion(own.shape, other.shape,
                                                          copysign(sqrt(2 * deviance), shortfall))
                   : isinf(shortfall) ? shortfall
                                      : rate_by_fraction(own, other.chance, shortfall));
    log_tail = log_density - log_rate;
  }
  if (is_low != lower) {
    log_tail = FN(log_complement)(log_tail);
    log_rate = log_density - log_tail;
  }
  return (Tail){log_tail, log_rate};
}

// The points of each family, strictly inside their supports.

INLINE Point beta_point(double x, double a, double b) {
  return (Point){{a, x, b * x, log(b) + log(x)},
                 {b, 1 - x, a * (1 - x), log(a) + log1p(-x)},
                 FN(mean_less)(a, b, x)};
}

INLINE Point gamma_point(double x, double shape) {
  return (Point){{shape, 0, x, log(x)}, {INFINITY, 1, shape, log(shape)}, x - shape};
}

// Of the F distribution with 2 a and 2 b degrees of freedom. If f is out of range, its log serves.
CALLED Point ratio_point(double f, double f_less_one, double log_f, double a, double b) {
  const double odds = isnormal(f) && isnormal(a / b) ? a / b * f : exp(log(a) - log(b) + log_f);
  const double x = odds <= 1 ? odds / (1 + odds) : 1 / (1 + 1 / odds);
  const double y = 1 / (1 + odds);
  // The pulls are as f to 1, and the one with the larger chance is in range.
  const double known = odds <= 1 ? a * y : b * x;
  const double log_low = log(known) + (odds <= 1 ? log_f : 0);
  const double log_high = log(known) - (odds <= 1 ? 0 : log_f);
  const double low = odds > 1 ? known : isnormal(f) ? known * f : exp(log_low);
  const double high = odds <= 1 ? known : isnormal(f) ? known / f : exp(log_high);
  return (Point){
      {a, x, low, log_low}, {b, y, high, log_high}, f < 2 ? high * f_less_one : low - high};
}

INLINE Point f_point(double x, double a, double b) { return ratio_point(x, x - 1, log(x), a, b); }

// The upper tail here is that of Student's t on both sides.
INLINE Point t_point(double t, double df) {
  return ratio_point(t * t, t * t - 1, 2 * log(fabs(t)), 0.5, df / 2);
}

// The lower tail here is the chance that a negative binomial is at least `count`.
INLINE Point count_point(double count, double size, double mean) {
  return ratio_point(mean / count, (mean - count) / count, log(mean) - log(count), count, size);
}

#endif
