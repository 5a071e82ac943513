// Random draws in the real type T. Each is a function of a counter and a key alone.

#ifndef RANDOM_CL
#define RANDOM_CL

// NVIDIA's compiler would widen the factors first, and spend half as long again.
INLINE uint2 full_product(uint a, uint b) {
#if NVIDIA_CAPABILITY
  uint low, high;
  asm("{ .reg .u64 both; mul.wide.u32 both, %2, %3; mov.b64 {%0, %1}, both; }"
      : "=r"(low), "=r"(high)
      : "r"(a), "r"(b));
  return (uint2)(low, high);
#else
  const ulong both = (ulong)a * b;
  return (uint2)((uint)both, (uint)(both >> 32));
#endif
}

// Philox2x32-10, of Salmon, Moraes, Dror and Shaw (2011), "Parallel random numbers: as easy as
// 1, 2, 3". The first word of the counter, and of the result, is its low half.
INLINE ulong philox(ulong counter, uint key) {
  uint first = counter;
  uint second = counter >> 32;
  UNROLL for (uint round = 0; round < 10; ++round) {
    const uint2 product = full_product(first, 0xd256d193U);
    first = product.hi ^ (key + round * 0x9e3779b9U) ^ second;
    second = product.lo;
  }
  return upsample(second, first);
}

#define HORNER(total, coefficients, x) \
  total = coefficients[0];             \
  EACH_LANE ((int)(sizeof coefficients / sizeof(T)) - 1) total = fma(total, x, coefficients[u + 1])

#endif

// Printed by tools/fit-normal-quantile.py.
#if TYPE == TYPE_float
constant float quantile_centre_float[] = {9.876416e-10f,  -6.51619618e-9f, -3.62786462e-8f,
                                          6.01978091e-7f, -1.95157835e-6f, -1.96392116e-5f,
                                          2.6411768e-4f,  -1.04750616e-3f, -8.53291655e-3f,
                                          3.39634957e-1f, 2.33862071f};
constant float quantile_tail_float[] = {
    1.39469979e-9f, -7.99856614e-9f, 1.01093757e-8f, 2.60772783e-8f,  -1.33264444e-7f,
    5.62077409e-7f, -2.74775312e-6f, 1.24530302e-5f, -5.15619421e-5f, 1.91342601e-4f,
    -5.5802612e-4f, 3.53643047e-4f,  1.42873589f,    6.23370423f};
constant float log_ratio_float[] = {2.99245211e-1f, 3.99748457e-1f, 6.66668154e-1f, 2.0f};
#else
constant double quantile_centre_double[] = {
    -3.3408952670514295e-22, -2.3740870632137201e-19, 1.5595624147452077e-18,
    1.5734249840893945e-17,  -1.8253287748806958e-16, 3.0645931900798469e-17,
    9.3082904605786835e-15,  -5.7352214440419984e-14, -1.1464455824953868e-13,
    3.7244339363308474e-12,  -1.8352963862456958e-11, -7.6585912051110316e-11,
    1.4866499261231771e-9,   -5.8161415131622491e-9,  -4.1111735078272622e-8,
    5.9888942942563181e-7,   -1.9310650328765146e-6,  -1.9632852817479085e-5,
    2.6408204954264024e-4,   -1.0475115695030075e-3,  -8.5328991772675704e-3,
    3.3963495870114085e-1,   2.3386207100265933};
constant double quantile_tail_double[] = {
    5.876026976183525e-18,   -1.5408661846740402e-17, -1.7426206677558057e-16,
    6.4185773168600259e-16,  1.1318335755416893e-15,  -7.076847071534465e-15,
    6.6651672397957379e-15,  -1.1971751433650737e-14, 5.8246374206333947e-14,
    2.2892678170577959e-13,  -2.0683979699138949e-12, 6.1497523266621965e-12,
    -7.9803365724213583e-12, -1.6151985906206561e-11, 1.4749464261770517e-10,
    -5.8119464638987294e-10, 1.615882550452102e-9,    -3.2800118874836453e-9,
    3.4034615691918432e-9,   1.1263024078485838e-8,   -1.0591938103231048e-7,
    5.8348977742289311e-7,   -2.7950646849801655e-6,  1.2440621301286743e-5,
    -5.1525729146070931e-5,  1.9134316512344455e-4,   -5.5803610438994532e-4,
    3.5364402021820795e-4,   1.4287358899820571,      6.2337042339673382};
constant double log_ratio_double[] = {
    1.6837803381159234e-1, 1.8121922828201514e-1, 2.2223434896606796e-1, 2.8571416016316087e-1,
    4.000000006177097e-1,  6.6666666666552853e-1, 2.0000000000000003};
#endif

// Of a positive normal number. The built-in log() spends a third of its time on other kinds, and a
// CPU's compiler cannot vectorise it.
INLINE T FN(plain_log)(T x) {
#if TYPE == TYPE_float && NVIDIA_CAPABILITY
  return native_log(x);  // Within 2^-22, or 3 ulp.
#else
  // The fraction lies between sqrt(1/2) and sqrt(2).
#if TYPE == TYPE_float
  const int exponent = (as_int(x) - 0x3f3504f3) >> 23;
  const T fraction = as_float(as_int(x) - exponent * (1 << 23));
#else
  const int exponent = ((int)(as_long(x) >> 32) - 0x3fe6a09e) >> 20;
  const T fraction = as_double(as_long(x) - upsample(exponent * (1 << 20), 0U));
#endif
#if NVIDIA_CAPABILITY
  T inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(fraction + 1));
  const T error = fma(-inverse, fraction + 1, 1);
  const T ratio = (fraction - 1) * fma(fma(error, error, error), inverse, inverse);
#else
  const T ratio = (fraction - 1) / (fraction + 1);
#endif
  T series;
  HORNER(series, FN(log_ratio), ratio * ratio);
  return fma(ratio, series, exponent * K(0.69314718055994531));
#endif
}

// Strictly inside (0, 1). All the bits count, so that small values are finely spaced.
INLINE T FN(unit)(ulong bits) { return min((T)(bits | 1) * K(0x1p-64), 1 - EPSILON / 2); }

// A normal draw is the quantile of that, in the form of Giles (2011), "Approximating the erfinv
// function". It takes two steps, so that lanes share the first, which has no branch. For the one
// draw in a thousand that lies beyond 3.3, the first step gives w, which is larger than any of its
// draws.
#define CENTRE_END K(6.25)

INLINE T FN(normal_centre)(ulong bits) {
  const T side = (T)(long)(bits | 1);
  const T tails = fabs(side) * K(0x1p-63);
  const T w = -FN(plain_log)(tails * (2 - tails));
  T ratio;
  HORNER(ratio, FN(quantile_centre), w - CENTRE_END / 2);
  const T size = ratio * fma(tails, EPSILON / 2 - 1, 1);  // Never quite 0.
  return copysign(w > CENTRE_END ? w : size, -side);
}

// Both tails reach 9.08.
CALLED T FN(far_quantile)(T w) {
  const T place = sqrt(fabs(w)) - K(4.5625);
  T size;
  HORNER(size, FN(quantile_tail), place);
  return copysign(size, w);
}

INLINE T FN(normal_finish)(T x) { return fabs(x) > CENTRE_END ? FN(far_quantile)(x) : x; }

INLINE T FN(invalid_draw)(uint* status) {
  *status |= NA_PRODUCED;
  return NAN;
}

// Rounding must not put a draw on a bound, unless there is nothing between the two.
INLINE T FN(draw_between)(T draw, T least, T most, uint* status) {
  if (!(isfinite(least) && isfinite(most) && least <= most)) return FN(invalid_draw)(status);
  if (draw != least && draw != most) return draw;
  return nextafter(draw, draw == least ? most : least);
}

INLINE T FN(draw_around)(T draw, T mean, T sd, uint* status) {
  if (isnan(mean) || !isfinite(sd) || sd < 0) return FN(invalid_draw)(status);
  return isinf(mean) ? mean : draw;
}
