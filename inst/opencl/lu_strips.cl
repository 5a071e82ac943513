// Gaussian elimination with partial pivoting on a panel that fits in a work-group's registers.
// Every group eliminates the panel for itself, so that none waits for another, and takes a strip
// of the other columns or of the right sides through the same steps. If the panel is the WHOLE
// matrix, the group goes on to solve for its strip.
//
// The group is DOWN work-items by ACROSS. Each has ITEM_ROWS rows of every ACROSS-th column. Rows
// stay in their registers; `place` says where the exchanges so far would have put them.

#include "lu_summary.cl"

#define ACROSS (GROUP / DOWN)
#define HELD (PANEL / ACROSS)
#define CARRIED (STRIP / ACROSS)
#define ROWS (DOWN * ITEM_ROWS)
#define FIRST_ROW (ITEM % DOWN * ITEM_ROWS)
#define SHARE (ACROSS == 1 ? 0 : ITEM / DOWN)  // The first of a work-item's columns.
#define EACH_ROW UNROLL for (int r = 0; r < ITEM_ROWS; ++r)

// Registers cannot be indexed, so each of the HELD columns, at most 16, has its own code. A
// compiler may decline to unroll so much.
#if IS_GPU
#define IF_HELD(step, c) \
  if ((c) < HELD) step(c)
#define FOUR(step, c) \
  IF_HELD(step, c) IF_HELD(step, c + 1) IF_HELD(step, c + 2) IF_HELD(step, c + 3)
#define EACH_HELD(step) FOUR(step, 0) FOUR(step, 4) FOUR(step, 8) FOUR(step, 12)
#else
#define EACH_HELD(step) ROLLED for (int c = 0; c < HELD; ++c) step(c)
#endif

// The greater key is the better pivot: the larger element, to 11 bits or more, then the earlier
// place. Any element that is not 0 beats one that is.
#define PLACE_BITS 10
#define LAST_PLACE ((1 << PLACE_BITS) - 1)
INLINE uint key_of(T element, int place) {
  const uint size = TO_BITS(element) << 1 >> (8 * sizeof(T) - 32 + PLACE_BITS);
  return max(size, (uint)(element != 0)) << PLACE_BITS | (LAST_PLACE - place);
}

// Eliminates the columns that are in panel[][c], and gives the number of exchanges.
INLINE int eliminate(int c, int width, bool updates_strip, int place[ITEM_ROWS],
                     T pivots[ITEM_ROWS], T panel[ITEM_ROWS][HELD], T strip[ITEM_ROWS][CARRIED],
                     local uint* keys, local T* column, local T* tops) {
  local T* top = tops + SHARE * (HELD + CARRIED);
  int exchanges = 0;
  ROLLED for (int j = c * ACROSS; j < min(width, (c + 1) * ACROSS); ++j) {
    const int owner = j - c * ACROSS;
    if (SHARE == owner) {
      uint key = 0;
      EACH_ROW {
        if (place[r] >= j) column[place[r]] = panel[r][c];
        key = max(key, place[r] >= j ? key_of(panel[r][c], place[r]) : 0);
      }
      atomic_max(keys + j, key);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int pivot_place = LAST_PLACE - (keys[j] & LAST_PLACE);
    const T pivot = column[pivot_place];
    exchanges += pivot_place != j;
    T elements[ITEM_ROWS];
    bool any_is_below = false;
    EACH_ROW {
      elements[r] = ACROSS == 1 ? panel[r][c] : column[max(place[r], j)];
      if (place[r] == pivot_place) {
        EACH_LANE (HELD) {
          if (u >= c) top[u] = panel[r][u];
        }
        EACH_LANE (CARRIED) top[HELD + u] = strip[r][u];
        pivots[r] = pivot;
      }
      place[r] = place[r] == pivot_place ? j : place[r] == j ? pivot_place : place[r];
      any_is_below |= place[r] > j;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (any_is_below) {
      T multiples[ITEM_ROWS];
      EACH_ROW {
        const T multiple = elements[r] / (pivot != 0 ? pivot : 1);
        multiples[r] = ITEM_ROWS == 1 || place[r] > j ? multiple : 0;
        if (SHARE > owner) panel[r][c] = fma(-multiples[r], top[c], panel[r][c]);
        if (SHARE == owner && place[r] > j) panel[r][c] = multiple;
      }
      EACH_LANE (HELD) {
        if (u > c) EACH_ROW panel[r][u] = fma(-multiples[r], top[u], panel[r][u]);
      }
      EACH_ROW multiples[r] = updates_strip ? multiples[r] : 0;
      EACH_LANE (CARRIED) EACH_ROW strip[r][u] = fma(-multiples[r], top[HELD + u], strip[r][u]);
    }
  }
  return exchanges;
}

// Takes the unknowns of the columns in panel[][c] out of the rows above them.
INLINE void substitute(int c, int order, const int place[ITEM_ROWS], const T inverses[ITEM_ROWS],
                       T panel[ITEM_ROWS][HELD], T strip[ITEM_ROWS][CARRIED], local T* columns,
                       local T* tops) {
  ROLLED for (int j = min(order, (c + 1) * ACROSS) - 1; j >= c * ACROSS; --j) {
    local T* column = columns + (j & 1) * ROWS + FIRST_ROW;
    local T* solved = tops + (j & 1) * STRIP + SHARE * CARRIED;
    EACH_ROW {
      if (SHARE == j - c * ACROSS) column[r] = panel[r][c];
      if (place[r] == j) {
        EACH_LANE (CARRIED) solved[u] = strip[r][u] * inverses[r];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ROW {
      if (place[r] < j) {
        EACH_LANE (CARRIED) strip[r][u] = fma(-column[r], solved[u], strip[r][u]);
      }
    }
  }
}

// `a` is the matrix as the panels before `first` left it, and what this one leaves goes to `rest`.
// `b` holds the right sides likewise, or is null for the identity; they go to `x`, with `trials`
// random ones after them. The second dimension of the grid runs over WHOLE systems.
KERNEL(GROUP)
eliminate_strips(global const T* a, int a_down, int a_across, global const T* b, int b_down,
                 int b_across, int order, int first, int sides, int trials, global T* rest,
                 global T* factors, global long* row_order, global T* x, global int* exchanges,
                 global T* summary) {
  local uint keys[PANEL];
  local T columns[2 * ROWS];
  local T tops[2 * (PANEL + STRIP)] __attribute__((aligned(16)));
  if (WHOLE) first = 0;  // For the compiler's sake.
  const bool is_identity = b == 0;
  const long start = (long)get_group_id(1) * order;
  a += start * order;
  b += start * sides;
  factors += start * order;
  row_order += start;
  x += start * (sides + trials);

  const int first_row = first + FIRST_ROW;
  const int width = min(order - first, PANEL);
  // The trials come first, so that group 0 has them all; then the sides; then the other columns.
  const int side_groups = (trials + sides + STRIP - 1) / STRIP;
  const bool has_sides = WHOLE || GROUP_ID < side_groups;
  const int skipped = (GROUP_ID - (has_sides ? 0 : side_groups)) * STRIP;
  const bool is_behind = !has_sides && skipped < first;  // Its rows are only exchanged.
  const int first_column = (has_sides || is_behind ? skipped : skipped + width) + SHARE;
  const int end_column = has_sides ? trials + sides : order;
#define COLUMN (first_column + u * ACROSS)
#define SIDE (COLUMN < trials ? sides + COLUMN : COLUMN - trials)

  int place[ITEM_ROWS];
  int origin[ITEM_ROWS];
  T pivots[ITEM_ROWS];
  T panel[ITEM_ROWS][HELD];
  T strip[ITEM_ROWS][CARRIED];
  EACH_ROW {
    const int row = first_row + r;
    const bool exists = row < order;
    place[r] = exists ? row - first : -1;
    origin[r] = exists && first > 0 && GROUP_ID == 0 ? row_order[row] : row;
    pivots[r] = 1;
    EACH_LANE (HELD) {
      const int column = first + SHARE + u * ACROSS;
      panel[r][u] = exists && column < order ? a[row * a_down + column * a_across] : 0;
    }
    EACH_LANE (CARRIED) {
      const bool is_made = has_sides && first == 0 && (COLUMN < trials || is_identity);
      global const T* element = has_sides   ? b + row * b_down + SIDE * b_across
                                : is_behind ? factors + row + COLUMN * order
                                            : a + row * a_down + COLUMN * a_across;
      strip[r][u] = exists && COLUMN < end_column && !is_made ? *element : 0;
      if (is_made) {
        strip[r][u] = COLUMN < trials ? scramble(row, COLUMN) * K(0x1p-30) - 1 : row == SIDE;
      }
    }
  }
  for (int j = ITEM; j < PANEL; j += GROUP) keys[j] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  int exchanged = 0;
#define ELIMINATE(c) \
  exchanged += eliminate(c, width, !is_behind, place, pivots, panel, strip, keys, columns, tops);
  EACH_HELD(ELIMINATE)
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  EACH_ROW {
    if (GROUP_ID != 0 || place[r] < 0) continue;
    if (SHARE == 0) row_order[first + place[r]] = origin[r];
    EACH_LANE (HELD) {
      const int column = first + SHARE + u * ACROSS;
      if (column < order) factors[first + place[r] + column * order] = panel[r][u];
    }
  }

#if WHOLE
  T inverses[ITEM_ROWS];
  EACH_ROW inverses[r] = 1 / pivots[r];
#define SUBSTITUTE(c)                                                                            \
  substitute(HELD - 1 - (c), end_column > 0 ? order : 0, place, inverses, panel, strip, columns, \
             tops);
  EACH_HELD(SUBSTITUTE)
#endif

  EACH_ROW {
    global T* out = (has_sides ? x : is_behind || place[r] < width ? factors : rest) + first;
    EACH_LANE (CARRIED) {
      if (place[r] < 0 || COLUMN >= end_column) continue;
      out[place[r] + (has_sides ? SIDE : COLUMN) * order] =
          WHOLE ? strip[r][u] / pivots[r] : strip[r][u];
    }
  }

#if WHOLE
  local T shared[GROUP];
  local int counts[2];
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (GROUP_ID == 0) {
    const int rows = trials > 0 ? order : 0;
    const T size = one_norm(a, a_down, a_across, rows, order, shared);
    const T reach = one_norm(x + sides * order, 1, order, rows, max(trials, 1), shared);
    summarise(summary + 4 * get_group_id(1), factors, order, exchanged, size * reach, shared,
              counts);
  }
#endif
  exchanges += get_group_id(1);
  if (GROUP_ID == 0 && ITEM == 0) *exchanges = exchanged + (first > 0 ? *exchanges : 0);
}
