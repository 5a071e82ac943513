// Scans of the codes. Lower bounds go into buckets, each of which keeps the largest of its own
// rows, so that k buckets above a cutoff mean k rows above it.

#include "search_common.cl"

INLINE int add_dot4(int total, int a, int b) {
#if NVIDIA_CAPABILITY >= 61
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(total) : "r"(a), "r"(b));
  return total;
#else
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return total + products.x + products.y + products.z + products.w;
#endif
}

INLINE int4 add_dots4(int4 totals, int4 a, int b) {
  return (int4)(add_dot4(totals.x, a.x, b), add_dot4(totals.y, a.y, b), add_dot4(totals.z, a.z, b),
                add_dot4(totals.w, a.w, b));
}

#define SCAN_PARAMETERS                                                                            \
  global const int4 *codes, global const RowTerms *row_terms, int rows, int first_row, int chunks, \
      global const char *allowed, global const int *query_codes,                                   \
      global const QueryTerms *query_terms, global int *buckets, int bucket_count,                 \
      global float *bounds, long slots

#ifndef ROW_BLOCKS

// Writes the upper bound of every row, for the query of each second dimension.
KERNEL(GROUP) bound_rows(SCAN_PARAMETERS) {
  local int parts[4 * GROUP];
  const uint item = get_local_id(0);
  const long row = get_global_id(0);
  const long query = group_id(1);
  int4 totals = 0;
  if (row / 4 * 4 < rows) {
    codes += row / 32 * chunks * 32 + row % 32;
    query_codes += word_place(query, item % 4, chunks);
    for (int first = 0; first < chunks; first += LANES) {
      int4 own[LANES];
      int words[LANES];
      EACH_LANE (LANES) {
        own[u] = first + u < chunks ? codes[32 * (first + u)] : 0;
        words[u] = first + u < chunks ? query_codes[128 * (first + u)] : 0;
      }
      EACH_LANE (LANES) totals = add_dots4(totals, own[u], words[u]);
    }
  }
  vstore4(totals, item, parts);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row >= rows || !is_allowed(allowed, first_row + row)) return;
  int dot = 0;
  EACH_LANE (4) dot += parts[item / 4 * 16 + 4 * u + item % 4];
  bounds[query * slots + first_row + row] = upper_bound(dot, row_terms[row], query_terms[query]);
  atomic_max(buckets + 2 * query * bucket_count + ((first_row + row) & (bucket_count - 1)),
             key_of_float(lower_bound(dot, row_terms[row], query_terms[query])));
}

#else

// 32 work-items take ROW_BLOCKS blocks of rows with QUERY_BLOCKS blocks of queries. Work-item
// (g, t) holds rows 4g to 4g + 3 of each block, with queries 8t to 8t + 7.
#define EACH_ROW_BLOCK UNROLL for (int i = 0; i < ROW_BLOCKS; ++i)
#define EACH_QUERY_BLOCK UNROLL for (int j = 0; j < QUERY_BLOCKS; ++j)
typedef int Dots[ROW_BLOCKS][QUERY_BLOCKS][8][4];

#if TENSOR_CORES

// Runs of the two chunks that one instruction takes.
typedef struct {
  int4 rows[ROW_BLOCKS][2];
  int4 queries[QUERY_BLOCKS][2];
} Runs;

INLINE Runs runs_at(global const int4** rows, global const int4** queries, int chunk, int chunks,
                    uint lane) {
  Runs runs;
  EACH_LANE (2) {
    const int place = 32 * (chunk + u) + lane;
    EACH_ROW_BLOCK runs.rows[i][u] = chunk + u < chunks ? rows[i][place] : 0;
    EACH_QUERY_BLOCK runs.queries[j][u] = chunk + u < chunks ? queries[j][place] : 0;
  }
  return runs;
}

INLINE void multiply(int* even, int* odd, int2 a, int2 next_a, int b, int next_b) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(even[0]), "+r"(odd[0]), "+r"(even[1]), "+r"(odd[1])
      : "r"(a.x), "r"(a.y), "r"(next_a.x), "r"(next_a.y), "r"(b), "r"(next_b));
}

INLINE bool holds_for_squad(int holds) {
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.all.pred p, p, -1; "
      "selp.s32 %0, 1, 0, p; }"
      : "+r"(holds));
  return holds;
}

INLINE void add_runs(Dots dots, const Runs* runs) {
  EACH_ROW_BLOCK EACH_QUERY_BLOCK {
    const int4* a = runs->rows[i];
    const int4* b = runs->queries[j];
    const int words[2][4] = {{b[0].x, b[0].y, b[0].z, b[0].w}, {b[1].x, b[1].y, b[1].z, b[1].w}};
    EACH_LANE (4) {
      multiply(dots[i][j][u], dots[i][j][u + 4], a[0].lo, a[1].lo, words[0][u], words[1][u]);
      multiply(dots[i][j][u] + 2, dots[i][j][u + 4] + 2, a[0].hi, a[1].hi, words[0][u],
               words[1][u]);
    }
  }
}

INLINE void add_dots(Dots dots, global const int4** rows, global const int4** queries, int chunks,
                     uint lane) {
  Runs even = runs_at(rows, queries, 0, chunks, lane);
  for (int chunk = 0; chunk < chunks; chunk += 4) {
    const Runs odd = runs_at(rows, queries, chunk + 2, chunks, lane);
    add_runs(dots, &even);
    even = runs_at(rows, queries, chunk + 4, chunks, lane);
    add_runs(dots, &odd);
  }
}

#else

INLINE void add_dots(Dots dots, global const int4** rows, global const int4** queries, int chunks,
                     uint lane) {
  for (int word = 0; word < 4 * chunks; ++word) {
    const int run = word / 4 * 32 + word % 4;
    EACH_ROW_BLOCK EACH_QUERY_BLOCK {
      const int4 a = rows[i][run + lane / 4 * 4];
      int words[8];
      EACH_LANE (2) vstore4(queries[j][run + lane % 4 * 8 + 4 * u], u, words);
      EACH_LANE (8) vstore4(add_dots4(vload4(0, dots[i][j][u]), a, words[u]), 0, dots[i][j][u]);
    }
  }
}

#endif

// A stale answer only costs time. NVIDIA reads the count without queueing for it.
INLINE bool is_full(volatile global Tally* tally, long slots) {
#if NVIDIA_CAPABILITY
  return tally->listed > slots;
#else
  return false;
#endif
}

// With a `list`, adds to it the rows whose upper bound reaches the query's cutoff. Without one, it
// only fills the buckets, from every `step`th strip of rows.
KERNEL(GROUP)
bound_tiles(SCAN_PARAMETERS, int queries, int step, global Tally* tallies, global int* list) {
  // Neighbouring squads share rows or queries, which they then find in the cache.
  const uint lane = get_global_id(0) % 32;
  const long squad = get_global_id(0) / 32;
  const int query_blocks = (queries + 31) / 32;
  const int query_strips = (query_blocks + QUERY_BLOCKS - 1) / QUERY_BLOCKS;
  const long row_block = (squad / 2 / query_strips * 2 + squad % 2) * step * ROW_BLOCKS;
  const int query_block = squad / 2 % query_strips * QUERY_BLOCKS;
  if (32 * row_block >= rows) return;
#if TENSOR_CORES && QUERY_BLOCKS == 1
  const long own_query = min(32 * query_block + (int)lane, queries - 1);
  if (list != 0 && holds_for_squad(is_full(&tallies[own_query], slots))) return;
#endif

  global const int4* row_runs[ROW_BLOCKS];
  global const int4* query_runs[QUERY_BLOCKS];
  EACH_ROW_BLOCK row_runs[i] = codes + min(row_block + i, (rows - 1L) / 32) * chunks * 32;
  EACH_QUERY_BLOCK {
    query_runs[j] =
        (global const int4*)query_codes + min(query_block + j, query_blocks - 1) * 32L * chunks;
  }
  Dots dots = {0};
  add_dots(dots, row_runs, query_runs, chunks, lane);

  EACH_ROW_BLOCK {
    const long row = 32 * (row_block + i) + lane / 4 * 4;
    const int bucket = (row / 4) & (bucket_count - 1);
    RowTerms own[4];
    bool counts[4];
    EACH_LANE (4) {
      own[u] = row_terms[min(row + u, rows - 1L)];
      counts[u] = row + u < rows && is_allowed(allowed, first_row + row + u);
    }
    EACH_QUERY_BLOCK UNROLL for (int n = 0; n < 8; ++n) {
      const long query = 32 * (query_block + j) + lane % 4 * 8 + n;
      const QueryTerms terms = query_terms[min(query, queries - 1L)];
      const float cutoff = float_of_key(tallies[min(query, queries - 1L)].cutoffs[0]);
      float upper[4];
      uint passed = 0;
      EACH_LANE (4) {
        upper[u] = upper_bound(dots[i][j][n][u], own[u], terms);
        passed |= (counts[u] && !(upper[u] < cutoff)) << u;
      }
      if (passed == 0 || query >= queries) continue;

      float lower = -INFINITY;
      EACH_LANE (4) {
        if (counts[u]) lower = fmax(lower, lower_bound(dots[i][j][n][u], own[u], terms));
      }
      if (!(lower < cutoff)) {
        atomic_max(buckets + 2 * query * bucket_count + bucket, key_of_float(lower));
      }
      // Where the bounds rule out nothing, every work-item would queue to count itself.
      if (list == 0 || is_full(&tallies[query], slots)) continue;
      uint slot = atomic_add(&tallies[query].listed, popcount(passed));
      EACH_LANE (4) {
        if ((passed >> u & 1) == 0 || slot >= slots) continue;
        list[query * slots + slot] = first_row + row + u;
        bounds[query * slots + slot++] = upper[u];
      }
    }
  }
}

#endif
