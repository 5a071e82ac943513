// A panel of a lower Cholesky factor, and the update of all that follows it. A work-group updates
// one tile of the lower half. So that none waits for another, it computes for itself the panel's
// diagonal block and the two blocks of rows that the tile needs.

#include "square_group.cl"

#define CARRIED (TILE / SIDE)
// The rows of the three blocks, one after another.
#define LINES (PANEL + 2 * TILE)
// Barriers take most of the time, so this many columns are finished between two.
#define STEP 4

// Factorises the corner at line j of a step's columns. Of its diagonal, it gives the reciprocals.
INLINE void factorise_corner(local const T* columns, int j, T corner[STEP][STEP],
                             T inverses[STEP]) {
  EACH(k, STEP) { EACH(i, STEP) corner[i][k] = i >= k ? columns[k * LINES + j + i] : 0; }
  EACH(k, STEP) {
    inverses[k] = rsqrt(corner[k][k]);
    EACH(i, STEP) {
      if (i > k) corner[i][k] *= inverses[k];
      EACH(m, STEP) {
        if (m > k && m <= i) corner[i][m] = fma(-corner[i][k], corner[m][k], corner[i][m]);
      }
    }
  }
}

// `a` is the matrix as the columns before `first` left it, and what the panel leaves goes to
// `rest`. `failed_minor` gets the order of the first leading minor that is not positive, or 0. The
// second dimension of the grid runs over matrices.
KERNEL(GROUP)
cholesky_tiles(global const T* a, long a_down, long a_across, long order, long first,
               global T* rest, global T* factor, long factor_down, long factor_across,
               global int* failed_minor) {
  local T unfinished[STEP * LINES];
  local T finished[STEP * LINES];
  local T pivots[PANEL];
  local int failed;
  const long start = get_group_id(1) * order * order + first * (order + 1);
  a += start;
  rest += start;
  factor += start;
  failed_minor += get_group_id(1);
  const int rows = order - first;
  const int width = min(rows, PANEL);
  const bool has_tile = rows > PANEL;
  int tile_row = 0;
  int tile_column = GROUP_ID;
  while (tile_column > tile_row) tile_column -= ++tile_row;
  const int top = PANEL + tile_row * TILE;
  const int left = PANEL + tile_column * TILE;

#define ELEMENT(row, column) \
  ((row) < rows && (column) <= (row) ? a[(row)*a_down + (column)*a_across] : 0)
#define FACTOR(row, column) factor[(row)*factor_down + (column)*factor_across]
  T block[HELD][HELD], beside[CARRIED][HELD], above[CARRIED][HELD], tile[CARRIED][CARRIED];
  EACH(q, HELD) {
    EACH(p, HELD) block[p][q] = p >= q ? ELEMENT(ROW(p), COLUMN(q)) : 0;
    EACH(p, CARRIED) beside[p][q] = ELEMENT(top + ROW(p), COLUMN(q));
    EACH(p, CARRIED) above[p][q] = ELEMENT(left + ROW(p), COLUMN(q));
  }
  EACH(q, CARRIED) { EACH(p, CARRIED) tile[p][q] = ELEMENT(top + ROW(p), left + COLUMN(q)); }

  if (ITEM == 0) failed = PANEL;
  EACH_STEP(width, STEP) {
    if (COLUMN(c) >= j && COLUMN(c) < j + STEP) {
      local T* column = unfinished + (COLUMN(c) - j) * LINES;
      EACH(p, HELD) {
        if (p >= c) column[ROW(p)] = block[p][c];
      }
      EACH(p, CARRIED) {
        column[PANEL + ROW(p)] = beside[p][c];
        column[PANEL + TILE + ROW(p)] = above[p][c];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // A work-item finishes a line. Those above the diagonal only reach what is no longer needed.
    EACH(turn, (LINES + GROUP - 1) / GROUP) {
      const int line = ITEM + turn * GROUP;
      const int row = line < PANEL ? line : top + line - PANEL;
      const bool writes =
          row < rows && (line < PANEL ? GROUP_ID == 0 : line < PANEL + TILE && top == left);
      if (line >= (has_tile ? LINES : PANEL)) continue;
      T corner[STEP][STEP], inverses[STEP], own[STEP];
      EACH(k, STEP) own[k] = unfinished[k * LINES + line];
      factorise_corner(unfinished, j, corner, inverses);
      EACH(k, STEP) {
        EACH(m, STEP) {
          if (m < k) own[k] = fma(-own[m], corner[k][m], own[k]);
        }
        if (line == j + k) pivots[line] = corner[k][k];
        own[k] *= inverses[k];
        finished[k * LINES + line] = own[k];
      }
      global T* out = &FACTOR(row, j);
      EACH(k, STEP) {
        if (writes && row > j + k) out[k * factor_across] = own[k];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH(k, STEP) {
      local const T* column = finished + k * LINES;
      EACH(q, HELD) {
        EACH(p, HELD) {
          if (q >= c && p >= q) block[p][q] = fma(-column[ROW(p)], column[COLUMN(q)], block[p][q]);
        }
      }
    }
    if (has_tile) EACH(k, STEP) {
        local const T* column = finished + k * LINES;
        EACH(p, CARRIED) {
          const T from_beside = -column[PANEL + ROW(p)];
          const T from_above = -column[PANEL + TILE + ROW(p)];
          EACH(q, HELD) {
            if (q >= c) beside[p][q] = fma(from_beside, column[COLUMN(q)], beside[p][q]);
            if (q >= c) above[p][q] = fma(from_above, column[COLUMN(q)], above[p][q]);
          }
          EACH(q, CARRIED) {
            tile[p][q] = fma(from_beside, column[PANEL + TILE + COLUMN(q)], tile[p][q]);
          }
        }
      }
  }

  for (int j = ITEM; j < width && GROUP_ID == 0; j += GROUP) {
    FACTOR(j, j) = sqrt(pivots[j]);
    if (!(pivots[j] > 0)) atomic_min(&failed, j);
  }
  EACH(q, HELD) {
    EACH(p, HELD) {
      if (GROUP_ID == 0 && ROW(p) < COLUMN(q) && COLUMN(q) < width) FACTOR(ROW(p), COLUMN(q)) = 0;
    }
  }
  EACH(q, CARRIED) {
    EACH(p, HELD) {
      if (top == left && top + COLUMN(q) < rows) FACTOR(ROW(p), top + COLUMN(q)) = 0;
    }
  }
  EACH(q, CARRIED) {
    EACH(p, CARRIED) {
      const int row = top + ROW(p);
      if (row < rows && left + COLUMN(q) <= row) {
        rest[row + (left + COLUMN(q)) * order] = tile[p][q];
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (GROUP_ID == 0 && ITEM == 0 && (first == 0 || *failed_minor == 0)) {
    *failed_minor = failed < PANEL ? first + failed + 1 : 0;
  }
}
