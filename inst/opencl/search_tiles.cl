// Exact scores of every row for a large batch, as a tiled matrix product that takes the columns in
// the order of search_exact.cl. A work-item has ITEM rows and ITEM queries, each SIDE apart.

#include "search_exact.cl"

#define SIDE 16
#define TILE (SIDE * ITEM)
#define EACH_ROW UNROLL for (int i = 0; i < ITEM; ++i)
#define EACH_QUERY UNROLL for (int j = 0; j < ITEM; ++j)

// One run of a tile's vectors. A work-item's own lie together in fours.
typedef struct {
  T4 columns[8][TILE / 4 + 1];
} Run;

INLINE void keep(local Run* run, T4 word) {
  const uint item = get_local_id(0);
  if (item >= 2 * TILE) return;
  const T elements[4] = {word.x, word.y, word.z, word.w};
  EACH_LANE (4) ((local T*)run->columns[item % 2 * 4 + u])[item / 2] = elements[u];
}

INLINE void take(T* own, local const Run* run, int column, uint position) {
  EACH_LANE (ITEM / 4) vstore4(run->columns[column][u * SIDE + position], u, own);
}

KERNEL(GROUP)
score_tiles(global const T* values, global const T* factors, int rows, int first_row, int width,
            global const char* allowed, global const T* queries, int query_count, long slots,
            int strands, global KEY* keys, global int* buckets, int bucket_count) {
  local Run row_runs[2];
  local Run query_runs[2];
  const uint item = get_local_id(0);
  const uint tiles_across = (query_count + TILE - 1) / TILE;
  const long top = group_id(0) / tiles_across * TILE;
  const long left = group_id(0) % tiles_across * TILE;

  // Two work-items bring in the run of one row, and of one query.
  const uint place = item / 2 % TILE;
  const uint line = place / (4 * SIDE) * (4 * SIDE) + place % 4 * SIDE + place / 4 % SIDE;
  const long brought = min(top + line, rows - 1L);
  global const T* row_values = values + brought * width;
  global const T* query_values = queries + min(left + line, query_count - 1L) * width;
  const T brought_factor = factors != 0 ? factors[brought] : 1;
  T4 row_word = four(row_values, item % 2, width);
  T4 query_word = four(query_values, item % 2, width);

  T totals[ITEM][ITEM] = {0};
  T parts[ITEM][ITEM] = {0};
  const int runs = (width + 7) / 8;
  for (int step = 0, strand = 0, run = 0; step < runs; ++step) {
    keep(&row_runs[step % 2], brought_factor * row_word);
    keep(&query_runs[step % 2], query_word);
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool ends_strand = run + strands >= runs;
    run = ends_strand ? ++strand : run + strands;
    row_word = four(row_values, 2 * run + item % 2, width);
    query_word = four(query_values, 2 * run + item % 2, width);
    UNROLL for (int column = 0; column < 8; ++column) {
      T x[ITEM], y[ITEM];
      take(x, &row_runs[step % 2], column, item % SIDE);
      take(y, &query_runs[step % 2], column, item / SIDE);
      EACH_ROW EACH_QUERY parts[i][j] = add_term(parts[i][j], x[i], y[j]);
    }
    if (ends_strand) {
      EACH_ROW EACH_QUERY {
        totals[i][j] += parts[i][j];
        parts[i][j] = 0;
      }
    }
  }

  // Scores that need rescaling are rare, and wait until the totals have left their registers.
  ulong waiting = 0;
  ulong overflowed = 0;
  EACH_ROW {
    const long row = top + item % SIDE + i * SIDE;
    if (row >= rows) continue;
    const bool counts = is_allowed(allowed, first_row + row);
    const T factor = factors != 0 ? factors[row] : 1;
    EACH_QUERY {
      const long query = left + item / SIDE + j * SIDE;
      if (query >= query_count) continue;
      if (counts && needs_rescaling(totals[i][j], factor)) {
        waiting |= 1UL << (i * ITEM + j);
        overflowed |= (ulong)(totals[i][j] > 1) << (i * ITEM + j);
        continue;
      }
      const KEY key = counts ? key_of_total(totals[i][j], factors != 0) : WIDENED(EXCLUDED);
      keys[query * slots + first_row + row] = key;
      add_to_bucket(buckets, bucket_count, query, first_row + row, key);
    }
  }
  while (waiting != 0) {
    const int bit = 63 - clz(waiting);
    waiting ^= 1UL << bit;
    const long row = top + item % SIDE + bit / ITEM * SIDE;
    const long query = left + item / SIDE + bit % ITEM * SIDE;
    const KEY key = rescaled_key(values + row * width, queries + query * width, width, strands,
                                 overflowed >> bit & 1, factors != 0 ? factors[row] : 1);
    keys[query * slots + first_row + row] = key;
    add_to_bucket(buckets, bucket_count, query, first_row + row, key);
  }
}
