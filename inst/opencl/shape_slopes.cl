// The derivatives of the log of a tail in its shapes, in double. No argument is NaN.
//
// The first is the mean of the density's score over the tail, and the second is the covariance of
// two scores plus the mean of their slope. Those are integrated over the smaller tail, where they
// do not cancel, by Gauss-Legendre panels in the log odds.

#ifndef SHAPE_SLOPES_CL
#define SHAPE_SLOPES_CL

#include "probabilities.cl"

// The positive half of the rule of ten points.
constant double legendre_nodes[] = {0.1488743389816312109, 0.4333953941292471908,
                                    0.6794095682990244062, 0.8650633666889845107,
                                    0.9739065285171717201};
constant double legendre_weights[] = {0.2955242247147528702, 0.2692667193099963551,
                                      0.2190863625159820440, 0.1494513491505805931,
                                      0.06667134430868813759};

// The shapes that a derivative is taken in. The table of operations passes these by number.
typedef enum { IN_LOW, IN_HIGH, IN_LOW_TWICE, IN_BOTH, IN_HIGH_TWICE } Shapes;

// The point whose log odds are greater by `move`.
INLINE Point moved(Point at, double move) {
  const double start = at.low.pull / at.high.pull;
  const double log_f = log_pull(at.low) - log_pull(at.high) + move;
  const bool is_in_range = isnormal(start) && isnormal(at.low.pull) && isnormal(at.high.pull);
  const double f = is_in_range && fabs(move) < 700 ? start * exp(move) : exp(log_f);
  const double f_less_one =
      is_in_range && fabs(move) < 1 ? at.excess / at.high.pull * exp(move) + expm1(move) : f - 1;
  return ratio_point(f, f_less_one, log_f, at.low.shape, at.high.shape);
}

// The part of the score that depends on the point. The rest is a digamma_gap(). As the shapes
// change, the point keeps either its chance or its value of F.
INLINE double varying_score(Point at, bool is_high, bool keeps_f) {
  const Side own = is_high ? at.high : at.low;
  const double other = is_high ? at.low.shape : at.high.shape;
  const double excess = is_high ? -at.excess : at.excess;
  return keeps_f ? -side_deviance(own, other, excess) / own.shape : log_share(own, other, excess);
}

// The part of the score's slope that keeping F adds.
INLINE double f_curvature(Point at, Shapes shapes) {
  const double low = at.low.chance / at.low.shape;
  const double high = at.high.chance / at.high.shape;
  if (shapes == IN_BOTH) return -low * at.low.chance - high * at.high.chance;
  return shapes == IN_LOW_TWICE ? (at.high.chance + low * at.excess) / at.low.shape
                                : (at.low.chance - high * at.excess) / at.high.shape;
}

// A panel is short beside the density's slope and curvature. The log density is straight but for a
// bend where the nearer end's chance or pull reaches 1, so panels grow with the distance from that.
INLINE double panel_width(Point at, bool goes_up) {
  const bool is_low = at.low.chance < at.high.chance;
  const double far_shape = is_low ? at.high.shape : at.low.shape;
  const double distance = fmin(log(far_shape), 0) - log_pull(is_low ? at.low : at.high);
  const double curvature = at.low.pull * at.high.chance + at.high.pull * at.low.chance;
  const double width = 5 / (fabs(at.excess) + 2.5 * sqrt(curvature));
  return fmin(width, distance > 40 && is_low != goes_up ? 1e305 : fmax(distance / 2, 1.25));
}

CALLED double shape_slope(Point at, bool lower, bool keeps_f, Shapes shapes) {
  const bool first_is_high = shapes == IN_HIGH || shapes == IN_HIGH_TWICE;
  const bool second_is_high = shapes != IN_LOW && shapes != IN_LOW_TWICE;
  const double a = at.low.shape;
  const double b = at.high.shape;
  if (isinf(first_is_high ? b : a) || isinf(second_is_high ? b : a)) return 0;
  const double log_tail = tail_at(at, lower).log_tail;
  const bool is_smaller = log_tail <= -M_LN2;
  // The slope of the larger tail is that of the smaller times this.
  const double factor = is_smaller ? 1 : -expm1(-log_tail);
  if (factor == 0) return 0;
  const bool goes_up = lower != is_smaller;

  const double deviance = deviance_at(at);
  const double2 start = (double2)(varying_score(at, first_is_high, keeps_f),
                                  varying_score(at, second_is_high, keeps_f));
  double total = 0, first = 0, second = 0, product = 0;
  double reached = 0;
  double width = panel_width(at, goes_up);
  const double unit = width;
  // Further out, the score at the point is its mean to within rounding.
  const int panels = deviance < 1e16 ? 64 : 0;
  for (int node = 0; node < 11 * panels; ++node) {
    const int k = node % 11;
    const double place = k == 10 ? 1 : k < 5 ? -legendre_nodes[k] : legendre_nodes[k - 5];
    const double move = reached + width / 2 * (1 + place);
    const Point there = moved(at, goes_up ? move : -move);
    const double fall = deviance_at(there) - deviance;
    if (k == 10) {
      if (!(fall < 42)) break;
      reached = move;
      width = panel_width(there, goes_up);
    } else if (fall < 100) {
      const double weight = legendre_weights[k % 5] * (width / unit) * exp(-fmax(fall, -5));
      const double one = varying_score(there, first_is_high, keeps_f) - start.x;
      const double two =
          shapes == IN_BOTH ? varying_score(there, second_is_high, keeps_f) - start.y : one;
      total += weight;
      const double part = weight / total;
      const double curvature = keeps_f && shapes > IN_HIGH ? f_curvature(there, shapes) : 0;
      first += part * (one - first);
      second += part * (two - second);
      product += part * (one * two + curvature - product);
    }
  }
  if (total == 0 && keeps_f) product = f_curvature(at, shapes);

  const double slope =
      start.x + first + FN(digamma_gap)(first_is_high ? b : a, first_is_high ? a : b);
  if (shapes <= IN_HIGH) return factor * slope;
  const double other_slope = shapes == IN_BOTH ? start.y + second + FN(digamma_gap)(b, a) : slope;
  const double bend = product - first * second + FN(trigamma)(a + b) -
                      (shapes == IN_BOTH ? 0 : FN(trigamma)(first_is_high ? b : a));
  return factor * bend + factor * slope * (other_slope * (1 - factor));
}

// Outside the support a tail is 0 or 1 whatever the shapes. At a shape of 0 the slope is NaN.

static double pgamma_slope(double x, double shape, bool lower, Shapes shapes) {
  if (x <= 0 || isinf(x)) return 0;
  return shape > 0 ? shape_slope(gamma_point(x, shape), lower, false, shapes) : NAN;
}

static double pbeta_slope(double x, double a, double b, bool lower, Shapes shapes) {
  if (x <= 0 || x >= 1 || isinf(a) || isinf(b)) return 0;
  return a > 0 && b > 0 ? shape_slope(beta_point(x, a, b), lower, false, shapes) : NAN;
}

// In the degrees of freedom, which are twice the shapes.
static double pf_slope(double x, double df1, double df2, bool lower, Shapes shapes) {
  if (df1 <= 0 || df2 <= 0) return NAN;
  if (x <= 0 || isinf(x)) return 0;
  return shape_slope(f_point(x, df1 / 2, df2 / 2), lower, true, shapes) /
         (shapes <= IN_HIGH ? 2 : 4);
}

// Of the upper tail.
static double pt_slope(double x, double df, bool is_second) {
  if (df <= 0) return NAN;
  if (x == 0 || isinf(x) || isinf(df)) return 0;
  const Point at = t_point(x, df);
  const double factor = x > 0 ? 1 : -1 / (2 * exp(-tail_at(at, false).log_tail) - 1);
  double slope = 0;
  double bend = 0;
  for (int order = 0; order <= is_second; ++order) {
    slope = bend;
    bend = shape_slope(at, false, true, order == 0 ? IN_HIGH : IN_HIGH_TWICE) / (2 + 2 * order);
  }
  return factor == 0 ? 0 : factor * (bend + slope * slope * (1 - factor));
}

#endif
