// R's arithmetic in the type T, for the formulas of the operation table.

#if IS_REAL

// A NaN's payload keeps NA apart. GPUs drop a float's, and some may drop a double's.
INLINE T FN(keep_missing)(T result, T a, T b) {
#if TYPE == TYPE_float || !KEEPS_NAN_PAYLOADS
  return !isnan(result) ? result : isnan(a) ? a : isnan(b) ? b : result;
#else
  return result;
#endif
}

INLINE T FN(checked)(T result, T argument, uint* status) {
  *status |= isnan(result) && !isnan(argument) ? NAN_PRODUCED : 0;
  return isnan(argument) ? argument : result;
}

// NVIDIA's assembler would fuse a plain product with a following sum, whatever FP_CONTRACT says.
INLINE T FN(times)(T a, T b) {
#if NVIDIA_CAPABILITY && TYPE == TYPE_double
  asm("mul.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
  return a;
#elif NVIDIA_CAPABILITY
  asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a * b;
#endif
}

// Exact whenever the result can be, which OpenCL's pow() and pown() need not be.
static T FN(whole_power)(T base, int exponent) {
  T result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

CALLED T FN(power)(T a, T b) {
  if (a == 1 || b == 0) return 1;
  if (isnan(a) || isnan(b)) return isnan(a) ? a : b;
  if (a == 0) return b > 0 ? 0 : INFINITY;
  const bool whole = isfinite(b) && b == floor(b);
  if (a < 0 && !whole) return NAN;
  if (whole && a == 2) return ldexp((T)1, convert_int_sat(b));
  if (whole && fabs(b) <= 22) {
    const T power = FN(whole_power)(a, (int)fabs(b));
    if (b > 0 || isnormal(power)) return b > 0 ? power : FN(divided)(1, power);
  }
  return pow(a, b);
}

INLINE bool FN(signs_differ)(T a, T b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

static T FN(modulo)(T a, T b, uint* status) {
  if (b == 0) return NAN;
  if (isnan(a) || isnan(b)) return isnan(a) ? a : b;
  if (fabs(b) > K(0x1p63) && fabs(a) < fabs(b)) return FN(signs_differ)(a, b) ? a + b : a;
  const T ratio = FN(divided)(a, b);
  if (isfinite(ratio) && fabs(ratio) > K(0x1p63)) *status |= MODULUS_INACCURATE;
  T rest = fabs(ratio) * EPSILON < K(0.25) ? fma(-floor(ratio), b, a) : fmod(a, b);
  if (FN(signs_differ)(rest, b)) rest += b;
  // R works in 64 bits, and gives 0 only where those cannot tell the remainder from b.
  return rest == b && fabs(ratio) < K(0x1p-64) ? 0 : rest;
}

static T FN(quotient)(T a, T b) {
  const T ratio = FN(divided)(a, b);
  if (!(fabs(ratio) * EPSILON <= 1)) return ratio;
  if (fabs(ratio) < 1) return FN(signs_differ)(a, b) ? -1 : 0;
  const T whole = floor(ratio);
  return FN(signs_differ)(fma(-whole, b, a), b) ? whole - 1 : whole;
}

INLINE int FN(to_integer)(T a, uint* status) {
  if (fabs(a) < K(2147483648.0)) return (int)a;
  *status |= OUT_OF_INTEGER_RANGE;
  return NA_int;
}

#else

INLINE int FN(to_integer)(long wide, uint* status) {
  const bool fits = wide > INT_MIN && wide <= INT_MAX;
  *status |= fits ? 0 : INTEGER_OVERFLOW;
  return fits ? (int)wide : NA_int;
}

INLINE T FN(in_range)(long wide, uint* status) {
  return TYPE == TYPE_index ? wide : FN(to_integer)(wide, status);
}

INLINE T FN(modulo)(T a, T b) {
  if (b == 0) return NA;
  const T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE T FN(quotient)(T a, T b) {
  if (b == 0) return NA;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

#endif
