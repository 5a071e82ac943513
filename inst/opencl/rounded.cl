// Quotients and square roots that are correctly rounded, as R's are, and so the same on every
// device. OpenCL promises that for doubles, but lets those of floats be 3 units in the last place
// off, so that 41 / 41 need not be 1.

#define divided_double(a, b) ((double)(a) / (b))
#define root_double sqrt

#if EXACT_FLOAT_DIVISION

#define divided_float(a, b) ((float)(a) / (b))
#define root_float sqrt

#else

// Both work on numbers near 1, where the remainders that fma() gives cannot underflow. One step of
// Newton's leaves the answer or its neighbour, and the remainders tell which. frexp() would
// be shorter, but Oclgrind cannot follow its pointer.

INLINE float divided_float(float a, float b) {
  if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) return a / b;
  const int a_exponent = ilogb(a);
  const int b_exponent = ilogb(b);
  const float x = ldexp(fabs(a), -a_exponent);
  const float y = ldexp(fabs(b), -b_exponent);
  const float inverse = 1 / y;
  const float close = fma(fma(-x * inverse, y, x), inverse, x * inverse);
  const float rest = fma(-close, y, x);
  const float next = as_float(as_int(close) + (rest > 0 ? 1 : -1));
  const float nearest = fabs(fma(-next, y, x)) < fabs(rest) ? next : close;
  const float size = ldexp(nearest, a_exponent - b_exponent);
  return (a < 0) != (b < 0) ? -size : size;
}

INLINE float root_float(float a) {
  if (!(a > 0) || isinf(a)) return sqrt(a);
  const int exponent = ilogb(a) >> 1;
  const float x = ldexp(a, -2 * exponent);
  const float rough = sqrt(x);
  const float close = fma(fma(-rough, rough, x), 0.5f / rough, rough);
  const float above = as_float(as_int(close) + 1);
  const float below = as_float(as_int(close) - 1);
  const float nearest = fma(-close, above, x) > 0    ? above
                        : fma(-close, below, x) <= 0 ? below
                                                     : close;
  return ldexp(nearest, exponent);
}

#endif
