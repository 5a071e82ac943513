// Random draws in the real type T. Each is a function of a counter and a key alone.

#ifndef RANDOM_CL
#define RANDOM_CL

// Philox2x32-10, of Salmon, Moraes, Dror and Shaw (2011), "Parallel random numbers: as easy as
// 1, 2, 3". The first word of the counter, and of the result, is its low half.
INLINE ulong philox(ulong counter, uint key) {
  uint first = counter;
  uint second = counter >> 32;
  UNROLL for (uint round = 0; round < 10; ++round) {
    const ulong product = (ulong)first * 0xd256d193U;
    first = (uint)(product >> 32) ^ (key + round * 0x9e3779b9U) ^ second;
    second = product;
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
    4.57669619e-8f,  -8.07302719e-8f, -6.62988018e-7f, 1.80664424e-6f,  2.86485914e-7f,
    -2.4035939e-6f,  -5.84234165e-6f, 2.001983e-5f,    -5.12984617e-5f, 1.8741338e-4f,
    -5.58663384e-4f, 3.54973478e-4f,  1.42873588f,     6.23370418f};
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
    -1.61125657669512e-17,   -2.7190356456565635e-17, 9.822697884372181e-16,
    -1.9791789749090292e-15, -1.0366920420472685e-14, 4.5449889606576952e-14,
    -7.3372185148082082e-14, 1.0807038418588221e-13,  5.1766337314564526e-13,
    -5.9284803162410688e-12, 2.0448808554740963e-11,  -2.0722594307063474e-11,
    -1.0082042241305286e-10, 5.8536716751362118e-10,  -1.6523996801269634e-9,
    2.4725532758111163e-9,   1.7392491292840145e-9,   -2.4510897638938595e-8,
    9.1872146652843963e-8,   -2.3927075502330711e-7,  5.0031831115680647e-7,
    -9.1668048870641943e-7,  1.705493022413583e-6,    -4.0943380698161279e-6,
    1.3692158473872044e-5,   -5.2514969756758336e-5,  1.9197021777441974e-4,
    -5.5834334361618019e-4,  3.5375346473512943e-4,   1.4287358647210272,
    6.2337042368069949};
#endif

// Strictly inside (0, 1). All the bits count, so that small values are finely spaced.
INLINE T FN(unit)(ulong bits) { return min((T)(bits | 1) * K(0x1p-64), 1 - EPSILON / 2); }

// The normal quantile of that, in the form of Giles (2011), "Approximating the erfinv function",
// which keeps all but one draw in a thousand on one branch. Both tails reach 9.08.
INLINE T FN(normal)(ulong bits) {
  const bool is_upper = (long)bits < 0;
  const T tails = (T)((is_upper ? ~bits : bits) | 1) * K(0x1p-63);
  const T w = -log(tails * (2 - tails));
  T ratio;
  HORNER(ratio, FN(quantile_centre), w - K(3.125));
  if (w > K(6.25)) {
    const T far = sqrt(w) - K(4.5625);
    HORNER(ratio, FN(quantile_tail), far);
  }
  const T size = ratio * fma(tails, EPSILON / 2 - 1, 1);
  return is_upper ? size : -size;
}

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
