// From buckets to a cutoff, and from exact keys to the best k in order.

#include "search_common.cl"

#define BINS 256
#define BATCH 8
#define EACH_BUCKET(statement)                                                           \
  for (int first = item; first < bucket_count; first += BATCH * GROUP) {                 \
    int own[BATCH];                                                                      \
    EACH_LANE (BATCH) {                                                                  \
      own[u] = first + u * GROUP < bucket_count ? buckets[first + u * GROUP] : EXCLUDED; \
    }                                                                                    \
    EACH_LANE (BATCH) {                                                                  \
      const int key = own[u];                                                            \
      if (key != EXCLUDED) statement;                                                    \
    }                                                                                    \
  }

// A key that at least k buckets reach, and few more. Histograms narrow the range that holds it.
KERNEL(GROUP)
find_cutoff(global const int* buckets, int bucket_count, int stage, int k, global Tally* tallies) {
  local int ends[2];
  local int bins[BINS];
  local int bands[16];
  const uint item = get_local_id(0);
  const long query = get_group_id(0);
  buckets += (2 * query + stage) * bucket_count;
  if (item == 0) vstore2((int2)(INT_MAX, LOWEST), 0, ends);
  barrier(CLK_LOCAL_MEM_FENCE);
  int low = INT_MAX;
  int high = LOWEST;
  EACH_BUCKET((low = min(low, key), high = max(high, key)))
  atomic_min(&ends[0], low);
  atomic_max(&ends[1], high);
  barrier(CLK_LOCAL_MEM_FENCE);
  low = min(ends[0], ends[1]);
  uint span = (uint)ends[1] - low;

  int wanted = k;
  bool is_found = false;
  while (!is_found) {
    const uint shift = max(24 - (int)clz(span), 0);
    for (int bin = item; bin < BINS; bin += GROUP) bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_BUCKET(if (key >= low && (uint)key - low <= span)
                    atomic_inc(&bins[((uint)key - low) >> shift]))
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int band = item; band < 16; band += GROUP) {
      int total = 0;
      EACH_LANE (16) total += bins[16 * band + u];
      bands[band] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int band = 15;
    while (band > 0 && bands[band] < wanted) wanted -= bands[band--];
    int bin = 16 * band + 15;
    while (bin > 0 && bins[bin] < wanted) wanted -= bins[bin--];
    const int spare = bins[bin] - wanted;
    low = spare < 0 ? LOWEST : (int)(low + ((uint)bin << shift));
    span = (1U << shift) - 1;
    is_found = spare <= k / 16 || shift == 0;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (item != 0) return;
  tallies[query].cutoffs[stage] = low;
  tallies[query].finalists = 0;
}

// Marks a list as overflowed if more than `most` of its rows would have to be scored.
KERNEL(GROUP)
drop_long_lists(global const float* bounds, long slots, int most, global Tally* tallies) {
  local int survivors;
  const long query = get_group_id(0);
  const int listed = tallies[query].listed;
  const float cutoff = float_of_key(tallies[query].cutoffs[0]);
  if (get_local_id(0) == 0) survivors = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const int count = listed > most && listed <= slots ? listed : 0;
  int own = 0;
  for (int i = get_local_id(0); i < count; i += GROUP) own += !(bounds[query * slots + i] < cutoff);
  if (own > 0) atomic_add(&survivors, own);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && survivors > most) tallies[query].listed = INT_MAX;
}

// Gathers the slots whose exact keys reach the cutoff.
KERNEL(GROUP)
collect(global const KEY* keys, global const int* list, long slots, global Tally* tallies,
        global Finalist* finalists, int capacity) {
  const long query = get_group_id(0);
  const long count = list != 0 ? tallies[query].listed : slots;
  const int cutoff = tallies[query].cutoffs[1];
  if (count > slots) return;
  for (long place = get_group_id(1) * GROUP + get_local_id(0); place < count;
       place += get_num_groups(1) * GROUP) {
    const KEY key = keys[query * slots + place];
    if (LEADING(key) < cutoff) continue;
    const int own = atomic_inc(&tallies[query].finalists);
    const Finalist finalist = {key, list != 0 ? list[query * slots + place] : place};
    if (own < capacity) finalists[query * capacity + own] = finalist;
  }
}

// The answer is a matrix of scores, queries by k, and then one of rows from 1.
INLINE void answer(global T* out, long size, long place, KEY key, int row, int metric) {
  out[place] = metric == EUCLIDEAN ? fabs(score_of(key)) : score_of(key);
  ((global int*)(out + size))[place] = row + 1;
}

INLINE int beats(Finalist a, Finalist b) {
  return (a.key > b.key) | ((a.key == b.key) & (a.row < b.row));
}

// None, if the query's list or finalists overflowed. It then gets row 0 throughout.
INLINE int finalist_count(Tally tally, int k, int capacity) {
  return tally.finalists < k || tally.finalists > capacity ? 0 : tally.finalists;
}

#define SQUAD (GROUP < 32 ? GROUP : 32)

// A finalist's place is the number of those that beat it, and each squad counts a share of them.
KERNEL(GROUP)
rank(global const Finalist* finalists, int capacity, global const Tally* tallies, int k, int metric,
     global T* out) {
  local int places[SQUAD];
  const uint item = get_local_id(0);
  const long query = get_group_id(0);
  const long queries = get_num_groups(0);
  const int count = finalist_count(tallies[query], k, capacity);
  finalists += query * capacity;
  for (int place = item; count == 0 && get_group_id(1) == 0 && place < k; place += GROUP) {
    answer(out, queries * k, query + queries * place, 0, -1, metric);
  }
  for (int first = get_group_id(1) * SQUAD; first < count; first += get_num_groups(1) * SQUAD) {
    if (item < SQUAD) places[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Finalist own = finalists[min(first + (int)(item % SQUAD), count - 1)];
    int ahead = 0;
    _Pragma("unroll 8") for (int i = item / SQUAD; i < count; i += GROUP / SQUAD) {
      ahead += beats(finalists[i], own);
    }
    atomic_add(&places[item % SQUAD], ahead);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < SQUAD && first + item < count && places[item] < k) {
      answer(out, queries * k, query + queries * places[item], own.key, own.row, metric);
    }
  }
}

// The same answer for many finalists, in two steps. The first sorts each run of GROUP.
KERNEL(GROUP)
sort_runs(global Finalist* finalists, int capacity, global const Tally* tallies, int k) {
  local Finalist run[GROUP];
  const int item = get_local_id(0);
  const long query = group_id(0);
  const int first = group_id(1) * GROUP;
  const int length = min(finalist_count(tallies[query], k, capacity) - first, GROUP);
  finalists += query * capacity + first;
  if (item < length) run[item] = finalists[item];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (item >= length) return;
  int ahead = 0;
  _Pragma("unroll 8") for (int i = 0; i < length; ++i) ahead += beats(run[i], run[item]);
  finalists[ahead] = run[item];
}

KERNEL(GROUP)
merge_runs(global const Finalist* finalists, int capacity, global const Tally* tallies, int k,
           long queries, int metric, global T* out) {
  const long query = group_id(0);
  const int place = group_id(1) * GROUP + get_local_id(0);
  const int count = finalist_count(tallies[query], k, capacity);
  if (count == 0 && place < k) answer(out, queries * k, query + queries * place, 0, -1, metric);
  if (place >= count) return;
  finalists += query * capacity;
  const Finalist own = finalists[place];
  int ahead = 0;
  for (int first = 0; first < count; first += GROUP) {
    int last = first - 1;  // Of those in this run that beat it.
    UNROLL for (int step = GROUP / 2; step > 0; step /= 2) {
      if (last + step < count && beats(finalists[last + step], own)) last += step;
    }
    if (last + 1 < count && beats(finalists[last + 1], own)) ++last;
    ahead += last + 1 - first;
  }
  if (ahead < k) answer(out, queries * k, query + queries * ahead, own.key, own.row, metric);
}

// The same answer for one query, from the order of all its keys.
KERNEL(GROUP)
take_first(global const KEY* keys, global const int* order, int k, int metric, global T* out) {
  const long place = get_global_id(0);
  if (place < k) answer(out, k, place, keys[order[place] - 1], order[place] - 1, metric);
}
