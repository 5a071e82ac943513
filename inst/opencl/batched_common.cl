// What batched.cl and batched_teams.cl share.

#define MOST_SWEEPS 60

// Unlike fmax(), it keeps a NaN.
INLINE T larger(T a, T b) { return b > a || isnan(b) ? b : a; }

// The tangent of the rotation that clears `off` between two elements of the diagonal, or 0 if it is
// negligible. The matrix's largest element is about 1.
INLINE T jacobi_tangent(T first, T second, T off) {
  if (fabs(off) <= EPSILON / 2 * fmax(sqrt(fabs(first * second)), EPSILON)) return 0;
  const T ratio = (second - first) / (2 * off);
  return copysign(1 / (fabs(ratio) + sqrt(fma(ratio, ratio, (T)1))), ratio);
}
