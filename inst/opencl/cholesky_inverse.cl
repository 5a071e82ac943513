// The inverse of L L' by one work-group. Substitution gives the inverse of L a row at a time, and
// the outer products of those rows add up to the result.

#include "square_group.cl"

// `first_zero` gets the first place, from 1, of a zero on the diagonal, or 0. The second dimension
// of the grid runs over matrices.
KERNEL(GROUP)
invert_from_cholesky(global const T* lower, int down, int across, int order, global T* out,
                     global int* first_zero) {
  local T lines[2][2][PANEL];
  lower += (long)get_group_id(1) * order * order;
  out += (long)get_group_id(1) * order * order;
  T factor[HELD][HELD], root[HELD][HELD], sums[HELD][HELD];
  EACH(q, HELD) {
    EACH(p, HELD) {
      const bool exists = p >= q && ROW(p) >= COLUMN(q) && ROW(p) < order;
      factor[p][q] = exists ? lower[ROW(p) * down + COLUMN(q) * across] : 0;
      root[p][q] = ROW(p) == COLUMN(q);
      sums[p][q] = 0;
    }
  }

  int zero = 0;
  EACH_STEP(order, 1) {
    local T* column = lines[j & 1][0];
    local T* row = lines[j & 1][1];
    EACH_LANE (HELD) {
      if (u >= c && COLUMN(c) == j) column[ROW(u)] = factor[u][c];
      if (u <= c && ROW(c) == j) row[COLUMN(u)] = root[c][u];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (zero == 0 && column[j] == 0) zero = j + 1;
    const T inverse = 1 / column[j];
    EACH(q, HELD) {
      if (q > c || COLUMN(q) > j) continue;
      const T solved = row[COLUMN(q)] * inverse;
      EACH(p, HELD) {
        if (p >= c && ROW(p) > j) root[p][q] = fma(-column[ROW(p)], solved, root[p][q]);
        if (p <= c && ROW(p) <= j) sums[p][q] = fma(row[ROW(p)] * inverse, solved, sums[p][q]);
      }
    }
  }

  EACH(q, HELD) {
    EACH(p, HELD) {
      if (ROW(p) < order && COLUMN(q) < order) out[ROW(p) + COLUMN(q) * order] = sums[p][q];
    }
  }
  if (ITEM == 0) first_zero[get_group_id(1)] = zero;
}
