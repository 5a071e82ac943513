// Substitution with a lower triangle of at most LEAF rows. Steps may be negative, which is how an
// upper triangle is given.

#include "cooperation.cl"

// The values of Diagonal in triangular.h.
INLINE T divisor_of(T stored, int diagonal) {
  if (diagonal == 0) return stored;
  return diagonal == 1 || stored == 0 ? 1 : stored / 2;
}

// A work-item takes a row of SIDES columns. Every group solves the triangle for itself, and takes
// the solution out of its own share of the rows below. `rest` is what remains of the right sides;
// it may be `x` if there are no rows below.
KERNEL(GROUP)
substitute(global const T* t, long t_at, long t_down, long t_across, int diagonal, long rows,
           long columns, long down, global T* rest, long rest_at, long rest_across, global T* x,
           long x_at, long x_across) {
  local T solved[LEAF * SIDES] __attribute__((aligned(16)));
  const bool in_triangle = ITEM < LEAF;
  const long row = in_triangle ? ITEM : (long)get_group_id(1) * (GROUP - LEAF) + ITEM;
  const long column = (long)GROUP_ID * SIDES;
  const bool exists = row < rows;
  t += t_at + (exists ? row : 0) * t_down;
  rest += rest_at + column * rest_across + (exists ? row : 0) * down;
  x += x_at + column * x_across + (exists ? row : 0) * down;
  T values[SIDES];
  EACH_LANE (SIDES) values[u] = exists && column + u < columns ? rest[u * rest_across] : 0;
  const T divisor = exists && in_triangle ? divisor_of(t[row * t_across], diagonal) : 1;
  const int before = exists ? min(row, (long)LEAF) : 0;
  T coefficients[LEAF];
  EACH_LANE (LEAF) coefficients[u] = u < before ? t[u * t_across] : 0;

  const T inverse = 1 / divisor;
#if IS_GPU  // Its registers cannot be indexed. A CPU's compiler is slow with so many barriers.
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int j = 0; j < LEAF; ++j) {
    if (ITEM == j) {
      EACH_LANE (SIDES) solved[j * SIDES + u] = values[u] * inverse;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (j < before) {
      EACH_LANE (SIDES) values[u] = fma(-coefficients[j], solved[j * SIDES + u], values[u]);
    }
  }
  EACH_LANE (SIDES) {
    if (!exists || column + u >= columns) continue;
    if (!in_triangle) rest[u * rest_across] = values[u];
    if (in_triangle && get_group_id(1) == 0) x[u * x_across] = values[u] / divisor;
  }
}
