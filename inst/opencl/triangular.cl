// Substitution with a lower triangle of at most GROUP rows. Steps may be negative, which is how an
// upper triangle is given.

#include "cooperation.cl"

// Barriers take most of the time, so STEP unknowns are found between two, by one work-item for each
// column. A work-item reads a RUN of coefficients while it uses the run before; other vendors'
// compilers have registers for only one step.
#define STEP (GROUP >= 16 ? 8 : (GROUP + 1) / 2)
#define RUN (NVIDIA_CAPABILITY && SIDES == 1 && GROUP > 1 ? 2 * STEP : STEP)

// The values of Diagonal in triangular.h.
INLINE T divisor_of(T stored, int diagonal) {
  if (diagonal == 0) return stored;
  return diagonal == 1 || stored == 0 ? 1 : stored / 2;
}

// `corner` is the step's own triangle, with reciprocals on its diagonal. Each of `remainders` is
// left as its unknown times the diagonal.
INLINE void solve_step(local const T* corner, local T* remainders, local T* unknowns) {
  T values[STEP];
  EACH_LANE (STEP) values[u] = remainders[u * SIDES];
  T found[STEP];
  UNROLL for (int k = 0; k < STEP; ++k) {
    found[k] = values[k] * corner[k * GROUP + k];
    EACH_LANE (STEP) {
      if (u > k) values[u] = fma(-corner[k * GROUP + u], found[k], values[u]);
    }
  }
  EACH_LANE (STEP) {
    remainders[u * SIDES] = values[u];
    unknowns[u * SIDES] = found[u];
  }
}

// A work-item takes a row of SIDES columns. Every group solves the first `height` rows for itself,
// and takes the solution out of its own share of the rows below, which go from `b` to `rest`. Those
// two may be one, and may be `x` if there are no rows below. Unless `first_zero` is null, it gets
// the first place, from 1, of a zero on the whole diagonal as that is stored, or 0.
KERNEL(GROUP)
substitute(global const T* t, long t_at, long t_down, long t_across, int diagonal, int rows,
           int height, long columns, long down, global const T* b, long b_at, long b_down,
           long b_across, global T* rest, long rest_at, long rest_across, global T* x, long x_at,
           long x_across, global int* first_zero) {
  local T corners[STEP * GROUP] __attribute__((aligned(16)));
  local T remainders[2][STEP * SIDES] __attribute__((aligned(16)));
  local T unknowns[STEP * SIDES] __attribute__((aligned(16)));
  local int least_zero;
  const bool in_triangle = ITEM < height;
  const int row = in_triangle ? ITEM : (int)get_group_id(1) * (GROUP - height) + ITEM;
  const long column = (long)GROUP_ID * SIDES;
  const bool exists = row < rows;
  global const T* own = t + t_at + (exists ? row : 0) * t_down;
  b += b_at + column * b_across + (exists ? row : 0) * b_down;
  rest += rest_at + column * rest_across + (exists ? row : 0) * down;
  x += x_at + column * x_across + (exists ? row : 0) * down;
  T values[SIDES];
  EACH_LANE (SIDES) values[u] = exists && column + u < columns ? b[u * b_across] : 0;
  const T divisor = in_triangle ? divisor_of(own[row * t_across], diagonal) : 1;
  const int in_step = ITEM % STEP;
  // The columns of the steps before its own.
  const int before = in_triangle ? ITEM - in_step : exists ? height : 0;
  T corner[STEP];
  EACH_LANE (STEP) corner[u] = in_triangle && u < in_step ? own[(before + u) * t_across] : 0;
  T coming[RUN];
  EACH_LANE (RUN) coming[u] = u / STEP * STEP < before ? own[u * t_across] : 0;
  const T inverse = 1 / divisor;
  EACH_LANE (STEP) corners[u * GROUP + ITEM] = u == in_step ? inverse : corner[u];
  if (ITEM == 0) least_zero = rows;

  ROLLED for (int done = 0; done < height; done += RUN) {
    T coefficients[RUN];
    own += RUN * t_across;
    EACH_LANE (RUN) {
      coefficients[u] = coming[u];
      if (done + RUN + u / STEP * STEP < before) coming[u] = own[u * t_across];
    }
    UNROLL_ON_GPU for (int j = 0; j < RUN; j += STEP) {
      const int first = done + j;
      local T* remainder = remainders[first / STEP % 2];
      const bool is_found = ITEM - in_step == first;
      if (is_found) {
        EACH_LANE (SIDES) remainder[in_step * SIDES + u] = values[u];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int side = ITEM; side < SIDES; side += GROUP) {
        solve_step(corners + first, remainder + side, unknowns + side);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (first < before) {
        UNROLL for (int k = 0; k < STEP; ++k) {
          const T coefficient = -coefficients[j + k];
          EACH_LANE (SIDES) values[u] = fma(coefficient, unknowns[k * SIDES + u], values[u]);
        }
      }
      if (is_found && in_triangle) {
        EACH_LANE (SIDES) values[u] = remainder[in_step * SIDES + u];
      }
    }
  }
  EACH_LANE (SIDES) {
    if (!exists || column + u >= columns) continue;
    if (!in_triangle) rest[u * rest_across] = values[u];
    if (in_triangle && get_group_id(1) == 0) x[u * x_across] = values[u] / divisor;
  }

  const bool checks = first_zero != 0 && GROUP_ID == 0 && get_group_id(1) == 0;
  for (int j = ITEM; checks && j < rows; j += GROUP) {
    const int place = down > 0 ? j : rows - 1 - j;
    if (t[t_at + j * (t_down + t_across)] == 0) atomic_min(&least_zero, place);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (checks && ITEM == 0) *first_zero = least_zero < rows ? least_zero + 1 : 0;
}
