// Substitution with a lower triangle of at most LEAF rows. Steps may be negative, which is how an
// upper triangle is given.

#include "cooperation.cl"

// The values of Diagonal in triangular.h.
INLINE T divisor_of(T stored, int diagonal) {
  if (diagonal == 0) return stored;
  return diagonal == 1 || stored == 0 ? 1 : stored / 2;
}

// A work-item solves one column of b in place. Its elements move up a place with each step, so that
// they stay in registers though the loop is not unrolled.
KERNEL(GROUP)
solve_columns(global const T* t, long t_at, long t_down, long t_across, int diagonal, global T* b,
              long b_at, long b_down, long b_across, int size, long columns) {
  local T from_diagonal[LEAF * LEAF] __attribute__((aligned(16)));
  const long column = get_global_id(0);
  b += b_at + min(column, columns - 1) * b_across;
  T x[LEAF];
  EACH_LANE (LEAF) x[u] = u < size && column < columns ? b[u * b_down] : 0;
#pragma unroll 16
  for (int place = ITEM; place < LEAF * LEAF; place += GROUP) {
    const int j = place / LEAF;
    const int i = j + place % LEAF;
    const T element = i < size ? t[t_at + i * t_down + j * t_across] : 0;
    from_diagonal[place] = i == j ? divisor_of(element, diagonal) : element;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (column >= columns) return;

#pragma unroll 1
  for (int j = 0; j < size; ++j) {
    local const T* below = from_diagonal + j * LEAF;
    const T solved = diagonal == 1 ? x[0] : x[0] / below[0];
    b[j * b_down] = solved;
    EACH_LANE (LEAF - 1) x[u] = fma(-below[u + 1], solved, x[u + 1]);
  }
}

// For few columns, a work-item takes a row. Every group solves the triangle for itself, and takes
// the solution out of its own share of the rows below. `rest` is what remains of the right side.
KERNEL(GROUP)
solve_rows(global const T* t, long t_at, long t_down, long t_across, int diagonal, global T* rest,
           long rest_at, long down, long rest_across, global T* x, long x_at, long x_across,
           long rows) {
  local T solved[LEAF];
  const bool in_triangle = ITEM < LEAF;
  const long row = in_triangle ? ITEM : (long)GROUP_ID * (GROUP - LEAF) + ITEM;
  const bool exists = row < rows;
  t += t_at + (exists ? row : 0) * t_down;
  rest += rest_at + get_group_id(1) * rest_across + (exists ? row : 0) * down;
  T value = exists ? *rest : 0;
  const T divisor = exists && in_triangle ? divisor_of(t[row * t_across], diagonal) : 1;
  T coefficients[LEAF];
  EACH_LANE (LEAF) coefficients[u] = exists && u < row ? t[u * t_across] : 0;

  const T inverse = 1 / divisor;
  EACH_LANE (LEAF) {
    if (ITEM == u) solved[u] = value * inverse;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (u < row) value = fma(-coefficients[u], solved[u], value);
  }
  if (exists && !in_triangle) *rest = value;
  if (exists && in_triangle && GROUP_ID == 0) {
    x[x_at + get_group_id(1) * x_across + row * down] = value / divisor;
  }
}
