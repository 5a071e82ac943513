// The normal and logistic distributions in the real type T. No argument is NaN.

#undef LOG_ROOT_TWO_PI
#define LOG_ROOT_TWO_PI K(0.91893853320467274178)
// Beyond this many standard deviations, mills_series() is as accurate as T.
#define FAR_NORMAL_TAIL (TYPE == TYPE_double ? 30 : 10)

INLINE T FN(certainty)(bool certain, bool as_log) {
  return as_log ? (certain ? 0 : -INFINITY) : certain;
}

INLINE T FN(from_log)(T x, bool as_log) { return as_log ? x : exp(x); }

// log(1 - exp(x)) for x <= 0.
static T FN(log_complement)(T x) { return x > -K(0.693) ? log(-expm1(x)) : log1p(-exp(x)); }

// factor * density(z) / sd. The exponential is taken in halves, so that it cannot underflow before
// the others have lifted it.
INLINE T FN(times_dnorm)(T factor, T z, T sd) {
  const T square = FN(times)(z, z);
  const T root = exp(-square / 4);
  if (root == 0) return 0;
  // The last factor puts back what rounding the square took away.
  return K(0.39894228040143267794) * factor * root * (sd == 1 ? root : root / sd) *
         (1 - fma(z, z, -square) / 2);
}

static T FN(dnorm)(T x, T mean, T sd, bool as_log) {
  if (sd < 0) return NAN;
  if (isinf(sd)) return FN(certainty)(false, as_log);
  if (isinf(x) && x == mean) return NAN;
  if (sd == 0) return x == mean ? INFINITY : FN(certainty)(false, as_log);
  const T z = sd == 1 ? x - mean : (x - mean) / sd;
  if (!as_log) return FN(times_dnorm)(1, z, sd);
  return -(LOG_ROOT_TWO_PI + FN(times)(z / 2, z) + (sd == 1 ? 0 : log(sd)));
}

// P(Z > z) for z >= 0.
static T FN(normal_tail)(T z) {
  const T root_half = K(0.70710678118654752440);
  const T root_half_rest = TYPE == TYPE_double ? -K(4.833646656726457e-17) : K(1.2101617e-8);
  const T t = FN(times)(fmin(z, 64), root_half);
  const T lost = fma(fmin(z, 64), root_half, -t) + fmin(z, 64) * root_half_rest;
  return K(0.5) * erfc(t) * (1 - 2 * t * lost);
}

// z * P(Z > z) / density(z) - 1 by its asymptotic series, for large z.
INLINE T FN(mills_series)(T z) {
  const T w = 1 / (z * z);
  return w * FN(polynomial)(w, -1, 3, -15, 105, -945, 10395, -135135, 2027025);
}

CALLED T FN(pnorm)(T x, T mean, T sd, bool lower, bool as_log) {
  if (sd < 0 || (isinf(x) && x == mean)) return NAN;
  T z = sd == 1 ? x - mean : (x - mean) / sd;
  if (sd == 0 || !isfinite(z)) return FN(certainty)((x >= mean) == lower, as_log);
  if (!lower) z = -z;
  if (as_log && z < -FAR_NORMAL_TAIL) {
    return -z / 2 * z - log(-z) - LOG_ROOT_TWO_PI + log1p(FN(mills_series)(z));
  }
  const T tail = FN(normal_tail)(fabs(z));
  if (as_log) return z < 0 ? log(tail) : log1p(-tail);
  return z < 0 ? tail : 1 - tail;
}

// The z whose upper tail has this logarithm. The rational functions here and in qnorm have the
// coefficients of Wichura (1988), Applied Statistics 37, 477-484.
static T FN(normal_tail_quantile)(T log_tail) {
  const T r = sqrt(-log_tail);
  if (r <= 5) {
    return FN(polynomial)(r - K(1.6), K(1.42343711074968357734), K(4.6303378461565452959),
                          K(5.7694972214606914055), K(3.64784832476320460504),
                          K(1.27045825245236838258), K(0.24178072517745061177),
                          K(0.0227238449892691845833), K(7.7454501427834140764e-4)) /
           FN(polynomial)(r - K(1.6), 1, K(2.05319162663775882187), K(1.6763848301838038494),
                          K(0.68976733498510000455), K(0.14810397642748007459),
                          K(0.0151986665636164571966), K(5.475938084995344946e-4),
                          K(1.05075007164441684324e-9));
  }
  if (r <= 27) {
    return FN(polynomial)(r - 5, K(6.6579046435011037772), K(5.4637849111641143699),
                          K(1.7848265399172913358), K(0.29656057182850489123),
                          K(0.026532189526576123093), K(0.0012426609473880784386),
                          K(2.71155556874348757815e-5), K(2.01033439929228813265e-7)) /
           FN(polynomial)(r - 5, 1, K(0.59983220655588793769), K(0.13692988092273580531),
                          K(0.0148753612908506148525), K(7.868691311456132591e-4),
                          K(1.8463183175100546818e-5), K(1.4215117583164458887e-7),
                          K(2.04426310338993978564e-15));
  }
  T z = r * K(1.41421356237309504880);
  for (int round = 0; round < 5; ++round) {
    z = K(1.41421356237309504880) *
        sqrt(-log_tail - log(z) - LOG_ROOT_TWO_PI + log1p(FN(mills_series)(z)));
  }
  return z;
}

// NaN for an impossible probability, an infinity at either end, and 0 for any other.
INLINE T FN(quantile_at_ends)(T p, bool lower, bool as_log) {
  const T least = FN(certainty)(false, as_log);
  const T most = FN(certainty)(true, as_log);
  if (p > least && p < most) return 0;
  return p < least || p > most ? NAN : (p == most) == lower ? INFINITY : -INFINITY;
}

CALLED T FN(qnorm)(T p, T mean, T sd, bool lower, bool as_log) {
  const T end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end;
  if (sd <= 0) return sd == 0 ? mean : NAN;
  const T q = (as_log ? exp(p) : p) - K(0.5);
  T z;
  if (fabs(q) <= K(0.425)) {
    const T r = K(0.180625) - q * q;
    z = q *
        FN(polynomial)(r, K(3.387132872796366608), K(133.14166789178437745),
                       K(1971.5909503065514427), K(13731.693765509461125), K(45921.953931549871457),
                       K(67265.770927008700853), K(33430.575583588128105),
                       K(2509.0809287301226727)) /
        FN(polynomial)(r, 1, K(42.313330701600911252), K(687.1870074920579083),
                       K(5394.1960214247511077), K(21213.794301586595867), K(39307.89580009271061),
                       K(28729.085735721942674), K(5226.495278852545925));
  } else {
    const T log_tail = as_log && q < 0 ? p : log(as_log ? -expm1(p) : fmin(p, 1 - p));
    z = copysign(FN(normal_tail_quantile)(log_tail), q);
  }
  return mean + sd * (lower ? z : -z);
}

static T FN(dlogis)(T x, T location, T scale, bool as_log) {
  if (scale <= 0) return NAN;
  const T z = fabs((x - location) / scale);
  return as_log ? -z - 2 * log1p(exp(-z)) - log(scale) : FN(logistic_slope)(z, scale, false);
}

static T FN(plogis)(T x, T location, T scale, bool lower, bool as_log) {
  if (scale <= 0) return NAN;
  const T z = (scale == 1 ? x - location : (x - location) / scale) * (lower ? 1 : -1);
  if (as_log) return fmin(z, 0) - log1p(exp(-fabs(z)));
  return 1 / (1 + exp(-z));
}

INLINE T FN(log_odds)(T p) {
  return copysign(FN(log1p_ratio)(fabs(2 * p - 1), fmin(p, 1 - p)), p - K(0.5));
}

static T FN(qlogis)(T p, T location, T scale, bool lower, bool as_log) {
  const T end = FN(quantile_at_ends)(p, lower, as_log);
  if (end != 0) return end;
  if (scale <= 0) return scale == 0 ? location : NAN;
  const T z = as_log ? p - FN(log_complement)(p) : FN(log_odds)(p);
  return location + scale * (lower ? z : -z);
}
