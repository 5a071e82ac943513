// Exact scores from the stored values. A team of work-items takes ROWS rows with QUERIES queries.
// It has a member for each strand, or one for all.

#include "search_exact.cl"

#define EACH_ROW UNROLL for (int i = 0; i < ROWS; ++i)
#define EACH_QUERY UNROLL for (int j = 0; j < QUERIES; ++j)
#define RUN (GROUP < 8 ? GROUP : 8)

// Leaves the team's totals with its first member.
#if SHUFFLES
INLINE int from_partner(int own, uint distance) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(own) : "r"(distance));
  return own;
}

INLINE void add_up(T totals[ROWS][QUERIES], uint team, local T* shared) {
  T own[ROWS][QUERIES];
  EACH_ROW EACH_QUERY own[i][j] = totals[i][j];
  for (uint other = 1; other < team; ++other) {
    EACH_ROW EACH_QUERY {
#if TYPE == TYPE_double
      const int2 halves = as_int2(own[i][j]);
      totals[i][j] +=
          as_double((int2)(from_partner(halves.x, other), from_partner(halves.y, other)));
#else
      totals[i][j] += as_float(from_partner(as_int(own[i][j]), other));
#endif
    }
  }
}
#else
INLINE void add_up(T totals[ROWS][QUERIES], uint team, local T* shared) {
  shared += get_local_id(0);
  EACH_ROW EACH_QUERY shared[(i * QUERIES + j) * GROUP] = totals[i][j];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint other = 1; other < (get_local_id(0) % team == 0 ? team : 0); ++other) {
    EACH_ROW EACH_QUERY totals[i][j] += shared[(i * QUERIES + j) * GROUP + other];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
#endif

// Gives a key to each slot that holds a row of this segment: slot i holds row i, unless there is a
// `list`. With `bounds`, rows that cannot reach the cutoff are excluded unread. Both of those are
// for one query at a time, as are `finalists`, to which all the other rows are added.
KERNEL(GROUP)
score(global const T* values, global const T* factors, int rows, int first_row, int width,
      global const char* allowed, global const T* queries, int query_count, global Tally* tallies,
      global const int* list, global const float* bounds, long slots, uint tile, uint team,
      int strands, int turns, global KEY* keys, global int* buckets, int bucket_count,
      global Finalist* finalists, int capacity) {
  local int survivors;
  local int first_finalist;
  local int surviving_rows[GROUP];
  local T results[QUERIES][GROUP];
  local T shared[SHUFFLES ? 1 : ROWS * QUERIES * GROUP];
  const uint item = get_local_id(0);
  const long query = group_id(0) * QUERIES;
  const long count = list != 0 ? min((long)tallies[query].listed, slots) : rows;
  const bool has_overflowed = list != 0 && tallies[query].listed > slots;
  const long tiles = has_overflowed ? 0 : (count + tile - 1) / tile;
  const float cutoff = float_of_key(tallies[query].cutoffs[0]);

  for (long turn = group_id(1); turn < tiles; turn += turns) {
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
        for (int strand = item % team; strand < strands; strand += team) {
          T parts[ROWS][QUERIES] = {0};
          for (int run = strand; 8 * run < width; run += LANES * strands) {
            T4 x[2 * LANES][ROWS];
            T4 y[2 * LANES][QUERIES];
            EACH_LANE (2 * LANES) {
              const int word = 2 * (run + u / 2 * strands) + u % 2;
              EACH_ROW x[u][i] = four(row_values[i], word, width);
              EACH_QUERY {
                y[u][j] = four(queries + min(query + j, query_count - 1L) * width, word, width);
              }
            }
            EACH_LANE (2 * LANES) EACH_ROW EACH_QUERY {
                parts[i][j] = add_terms(parts[i][j], factor[i] * x[u][i], y[u][j]);
              }
          }
          EACH_ROW EACH_QUERY totals[i][j] += parts[i][j];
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
      KEY key = WIDENED(EXCLUDED);
      if (survives) {
        const T result = results[j][own];
        const T factor = factors != 0 ? factors[row] : 1;
        key = needs_rescaling(result, factor)
                  ? rescaled_key(values + row * width, queries + (query + j) * width, width,
                                 strands, result > 1, factor)
                  : key_of_total(result, factors != 0);
      }
      keys[slot + j * slots] = key;
      if (!survives) continue;
      if (finalists != 0 && first_finalist + own < capacity) {
        const Finalist finalist = {key, first_row + row};
        finalists[query * capacity + first_finalist + own] = finalist;
      }
      add_to_bucket(buckets, bucket_count, query + j, first_row + row, key);
    }
  }
}
