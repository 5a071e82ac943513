// Exact scores from the stored values. A team of work-items takes ROWS rows with QUERIES queries,
// and every variant adds up a score in the same order, so equal rows tie and batches agree with
// single queries.

#include "search_common.cl"

#define EACH_ROW UNROLL for (int i = 0; i < ROWS; ++i)
#define EACH_QUERY UNROLL for (int j = 0; j < QUERIES; ++j)
#define RUN (GROUP < 8 ? GROUP : 8)

INLINE T add_terms(T total, T4 row, T4 query) {
#if IS_EUCLIDEAN
  query = row = row - query;
#endif
  return fma(row.w, query.w, fma(row.z, query.z, fma(row.y, query.y, fma(row.x, query.x, total))));
}

// Leaves the team's totals with its first member.
#if SHUFFLES
INLINE int from_partner(int own, uint distance) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(own) : "r"(distance));
  return own;
}

INLINE void add_up(T totals[ROWS][QUERIES], uint team, local T* shared) {
  for (uint distance = team / 2; distance > 0; distance /= 2) {
    EACH_ROW EACH_QUERY {
#if TYPE == TYPE_double
      const int2 own = as_int2(totals[i][j]);
      totals[i][j] +=
          as_double((int2)(from_partner(own.x, distance), from_partner(own.y, distance)));
#else
      totals[i][j] += as_float(from_partner(as_int(totals[i][j]), distance));
#endif
    }
  }
}
#else
INLINE void add_up(T totals[ROWS][QUERIES], uint team, local T* shared) {
#if !SERIAL_ITEMS
  shared += get_local_id(0);
  EACH_ROW EACH_QUERY shared[(i * QUERIES + j) * GROUP] = totals[i][j];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint other = 1; other < (get_local_id(0) % team == 0 ? team : 0); ++other) {
    EACH_ROW EACH_QUERY totals[i][j] += shared[(i * QUERIES + j) * GROUP + other];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
#endif

// Larger is better. Rounding can take a cosine past 1.
INLINE KEY key_of_total(T total, bool is_cosine) {
  if (IS_EUCLIDEAN) return key_of(-sqrt(total));
  return key_of(is_cosine && fabs(total) > 1 ? sign(total) : total);
}

// Gives a key to each slot that holds a row of this segment: slot i holds row i, unless there is a
// `list`. With `bounds`, rows that cannot reach the cutoff are excluded unread. Both of those are
// for one query at a time, as are `finalists`, to which all the other rows are added.
KERNEL(GROUP)
score(global const T* values, global const T* factors, int rows, int first_row, int width,
      global const char* allowed, global const T* queries, int query_count, global Tally* tallies,
      global const int* list, global const float* bounds, long slots, uint tile, uint team,
      global KEY* keys, global int* buckets, int bucket_count, global Finalist* finalists,
      int capacity) {
  local int survivors;
  local int first_finalist;
  local int surviving_rows[GROUP];
  local T results[QUERIES][GROUP];
  local T shared[SHUFFLES || SERIAL_ITEMS ? 1 : ROWS * QUERIES * GROUP];
  const uint item = get_local_id(0);
  const long query = get_group_id(0) * QUERIES;
  const long count = list != 0 ? min((long)tallies[query].listed, slots) : rows;
  const bool has_overflowed = list != 0 && tallies[query].listed > slots;
  const long tiles = has_overflowed ? 0 : (count + tile - 1) / tile;
  const float cutoff = float_of_key(tallies[query].cutoffs[0]);

  for (long turn = get_group_id(1); turn < tiles; turn += get_num_groups(1)) {
    // Short runs spread neighbouring rows, which tend to survive together, over the work-groups.
    const long place = (item / RUN * tiles + turn) * RUN + item % RUN;
    const long slot = query * slots + (list != 0 ? place : first_row + place);
    long row = -1;
    if (item < tile && place < count) row = list != 0 ? list[slot] - first_row : place;
    const bool is_here = row >= 0 && row < rows;
    const bool survives =
        is_here && is_allowed(allowed, first_row + row) && !(bounds != 0 && bounds[slot] < cutoff);
    if (item == 0) survivors = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int own = survives ? atomic_inc(&survivors) : 0;
    if (survives) surviving_rows[own] = row;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int total = survivors;
    if (item == 0 && finalists != 0 && total > 0) {
      first_finalist = atomic_add(&tallies[query].finalists, total);
    }
    for (int round = 0; round < total; round += GROUP / team * ROWS) {
      const int first = round + item / team * ROWS;
      T totals[ROWS][QUERIES] = {0};
      if (first < total) {
        global const T* row_values[ROWS];
        T factor[ROWS];
        EACH_ROW {
          const long taken = surviving_rows[min(first + i, total - 1)];
          row_values[i] = values + taken * width;
          factor[i] = factors != 0 ? factors[taken] : 1;
        }
        for (int word = item % team; 4 * word < width; word += LANES * team) {
          T4 x[LANES][ROWS];
          T4 y[LANES][QUERIES];
          EACH_LANE (LANES) {
            EACH_ROW x[u][i] = four(row_values[i], word + u * team, width);
            EACH_QUERY {
              y[u][j] =
                  four(queries + min(query + j, query_count - 1L) * width, word + u * team, width);
            }
          }
          EACH_LANE (LANES) EACH_ROW EACH_QUERY {
              totals[i][j] = add_terms(totals[i][j], factor[i] * x[u][i], y[u][j]);
            }
        }
      }
      add_up(totals, team, shared);
      EACH_ROW EACH_QUERY {
        if (item % team == 0 && first + i < total) results[j][first + i] = totals[i][j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_QUERY {
      if (!is_here || query + j >= query_count) continue;
      const KEY key = survives ? key_of_total(results[j][own], factors != 0) : WIDENED(EXCLUDED);
      keys[slot + j * slots] = key;
      if (!survives) continue;
      if (finalists != 0 && first_finalist + own < capacity) {
        const Finalist finalist = {key, first_row + row};
        finalists[query * capacity + first_finalist + own] = finalist;
      }
      const int bucket = (first_row + row) & (bucket_count - 1);
      atomic_max(buckets + (2 * (query + j) + 1) * bucket_count + bucket, LEADING(key));
    }
  }
}
