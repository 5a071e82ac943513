// Bounds and exact scores for a CPU, where one work-item takes a stretch of rows, in vectors.

#include "search_exact.cl"

// Most keys need no atomic operation. A stale value only costs one, but is a race to a simulator.
INLINE void raise_bucket(volatile global int* bucket, int key) {
#ifndef SIMULATED
  if (*bucket >= key) return;
#endif
  atomic_max(bucket, key);
}

// The products of a run of codes with one word of a query. Two such still fit in a short.
INLINE short16 run_products(global const char16* run, short16 word) {
  return convert_short16(*run) * word;
}

INLINE int8 pair_sums(short16 products) {
  const int8 pairs = as_int8(products);
  return (pairs >> 16) + (as_int8(as_uint8(pairs) << 16) >> 16);
}

// As bound_rows() of search_bound.cl.
KERNEL(GROUP)
bound_stretch(global const char16* codes, global const RowTerms* row_terms, int rows, int first_row,
              int chunks, global const char* allowed, global const int* query_codes,
              global const QueryTerms* query_terms, global int* buckets, int bucket_count,
              global float* bounds, long slots, int stretch) {
  const long query = group_id(1);
  const QueryTerms terms = query_terms[query];
  const long end = min((long)(group_id(0) + 1) * stretch, (long)rows);
  query_codes += word_place(query, 0, chunks);
  for (long block = group_id(0) * stretch; block < end; block += 32) {
    int8 totals[8];
    EACH_LANE (8) totals[u] = 0;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      global const char16* runs = codes + block * chunks + 32 * chunk;
      short16 words[4];
      EACH_LANE (4) words[u] = convert_short16(as_char16((int4)query_codes[128 * chunk + 4 * u]));
      EACH_LANE (8) {
        global const char16* own = runs + 4 * u;
        totals[u] += pair_sums(run_products(own, words[0]) + run_products(own + 1, words[1])) +
                     pair_sums(run_products(own + 2, words[2]) + run_products(own + 3, words[3]));
      }
    }
    int dots[32];
    EACH_LANE (8) vstore4(totals[u].even + totals[u].odd, u, dots);
    for (long row = block; row < min(block + 32, end); ++row) {
      if (!is_allowed(allowed, first_row + row)) continue;
      bounds[query * slots + first_row + row] =
          upper_bound(dots[row - block], row_terms[row], terms);
      raise_bucket(buckets + 2 * query * bucket_count + ((first_row + row) & (bucket_count - 1)),
                   key_of_float(lower_bound(dots[row - block], row_terms[row], terms)));
    }
  }
}

// Each lane is a row, so that a score is added up in the order of search_exact.cl.
#define T8 JOIN(T, 8)
#define LANES 8

INLINE T8 add_lane_terms(T8 total, T8 rows, T query) {
#if IS_EUCLIDEAN
  return fma(rows - query, rows - query, total);
#else
  return fma(rows, (T8)query, total);
#endif
}

INLINE T4 word_of(global const T* values, int word, int width, bool is_whole) {
  return is_whole ? vload4(word, values) : four(values, word, width);
}

#define ACROSS(x, part) \
  (T8)(x[0].part, x[1].part, x[2].part, x[3].part, x[4].part, x[5].part, x[6].part, x[7].part)

// Adds one run of the rows to a strand's sums, of which there is one for each query.
INLINE void add_run(T8* sums, global const T** rows, T8 factors, global const T* queries, int count,
                    int width, int run, bool is_whole) {
  T8 columns[8];
  UNROLL for (int i = 0; i < 2; ++i) {
    T4 words[LANES];
    EACH_LANE (LANES) words[u] = word_of(rows[u], 2 * run + i, width, is_whole);
    columns[4 * i] = factors * ACROSS(words, x);
    columns[4 * i + 1] = factors * ACROSS(words, y);
    columns[4 * i + 2] = factors * ACROSS(words, z);
    columns[4 * i + 3] = factors * ACROSS(words, w);
  }
  for (int j = 0; j < count; ++j) {
    global const T* query = queries + (long)j * width + 8 * run;
    T8 sum = sums[j];
    EACH_LANE (8) {
      sum = add_lane_terms(sum, columns[u], is_whole || 8 * run + u < width ? query[u] : 0);
    }
    sums[j] = sum;
  }
}

// Leaves the total of row u and query j at totals[LANES * j + u].
INLINE void add_up_rows(T* totals, global const T* values, global const T* factors, const int* rows,
                        global const T* queries, int count, int width, int strands) {
  global const T* starts[LANES];
  T own_factors[LANES];
  EACH_LANE (LANES) {
    starts[u] = values + (long)rows[u] * width;
    own_factors[u] = factors != 0 ? factors[rows[u]] : 1;
  }
  const T8 scale = vload8(0, own_factors);
  T8 sums[MOST_STRANDS * MOST_QUERIES];
  for (int i = 0; i < strands * count; ++i) sums[i] = 0;
  int run = 0;
  for (; run < width / 8; ++run) {
    add_run(sums + (run & (strands - 1)) * count, starts, scale, queries, count, width, run, true);
  }
  if (width % 8 != 0) {
    add_run(sums + (run & (strands - 1)) * count, starts, scale, queries, count, width, run, false);
  }
  for (int j = 0; j < count; ++j) {
    T8 total = 0;
    for (int strand = 0; strand < strands; ++strand) total += sums[strand * count + j];
    vstore8(total, j, totals);
  }
}

// As score() of search_score.cl with no list, for `together` queries: one, if there are `bounds`.
KERNEL(GROUP)
score_stretch(global const T* values, global const T* factors, int rows, int first_row, int width,
              global const char* allowed, global const T* queries, int query_count, int together,
              global Tally* tallies, global const float* bounds, long slots, int stretch,
              int strands, global KEY* keys, global int* buckets, int bucket_count,
              global Finalist* finalists, int capacity) {
  const long query = group_id(0) * together;
  const int count = min((long)together, query_count - query);
  const float cutoff = float_of_key(tallies[query].cutoffs[0]);
  const long end = min((long)(group_id(1) + 1) * stretch, (long)rows);
  const long first_slot = query * slots + first_row;
  queries += query * width;
  for (long next = group_id(1) * stretch; next < end;) {
    int survivors[LANES];
    int found = 0;
    for (; next < end && found < LANES; ++next) {
      if (is_allowed(allowed, first_row + next) &&
          !(bounds != 0 && bounds[first_slot + next] < cutoff)) {
        survivors[found++] = next;
      } else {
        for (int j = 0; j < count; ++j) keys[first_slot + j * slots + next] = WIDENED(EXCLUDED);
      }
    }
    if (found == 0) return;
    for (int u = found; u < LANES; ++u) survivors[u] = survivors[0];
    T totals[LANES * MOST_QUERIES];
    add_up_rows(totals, values, factors, survivors, queries, count, width, strands);

    const int first_finalist = finalists != 0 ? atomic_add(&tallies[query].finalists, found) : 0;
    for (int j = 0; j < count; ++j) {
      for (int u = 0; u < found; ++u) {
        const long row = survivors[u];
        const T total = totals[LANES * j + u];
        const T factor = factors != 0 ? factors[row] : 1;
        const KEY key = needs_rescaling(total, factor)
                            ? rescaled_key(values + row * width, queries + (long)j * width, width,
                                           strands, total > 1, factor)
                            : key_of_total(total, factors != 0);
        keys[first_slot + j * slots + row] = key;
        raise_bucket(score_bucket(buckets, bucket_count, query + j, first_row + row), LEADING(key));
        if (finalists != 0 && first_finalist + u < capacity) {
          const Finalist finalist = {key, first_row + row};
          finalists[query * capacity + first_finalist + u] = finalist;
        }
      }
    }
  }
}
