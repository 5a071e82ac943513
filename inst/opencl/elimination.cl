// Gaussian elimination with partial pivoting on a panel of at most PANEL columns. Rows stay where
// they are until the panel is done; `places` says where the exchanges so far would have put them.

#include "letters.cl"

// The greater candidate is the better pivot: the larger element, then the earlier place.
typedef ulong2 Candidate;
#define NO_CANDIDATE ((Candidate)(0, 0))

INLINE Candidate candidate_of(T element, int place, int row) {
  return (Candidate)((ulong)TO_BITS(fabs(element)) + 1, upsample(~(uint)place, (uint)row));
}
INLINE bool is_zero(Candidate candidate) { return candidate.x == 1; }
INLINE int place_of(Candidate candidate) { return ~(uint)(candidate.y >> 32); }
INLINE int row_of(Candidate candidate) { return (uint)candidate.y; }

INLINE Candidate better(Candidate a, Candidate b) {
  return b.x > a.x || (b.x == a.x && b.y > a.y) ? b : a;
}

// Gives every work-item the best candidate of the group, through the best of each run.
#if NVIDIA_CAPABILITY >= 80 && GROUP >= 32
#define RUNS (GROUP / 32)
INLINE void find_best_of_runs(Candidate own, local Candidate* shared) {
  uint words[4] = {own.x >> 32, own.x, own.y >> 32, own.y};
  bool leads = true;
  EACH_LANE (4) {
    uint most;
    asm volatile("redux.sync.max.u32 %0, %1, 0xffffffff;" : "=r"(most) : "r"(leads ? words[u] : 0));
    leads = leads && words[u] == most;
    words[u] = most;
  }
  if (ITEM % 32 == 0) {
    shared[ITEM / 32] = (Candidate)(upsample(words[0], words[1]), upsample(words[2], words[3]));
  }
}
#else
#define RUNS (GROUP < 16 ? 1 : GROUP / 16)
INLINE void find_best_of_runs(Candidate own, local Candidate* shared) {
  shared[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM < RUNS) {
    EACH_LANE (GROUP / RUNS) own = better(own, shared[ITEM + u * RUNS]);
    shared[ITEM] = own;
  }
}
#endif

INLINE Candidate group_best(Candidate own, local Candidate* shared) {
  find_best_of_runs(own, shared);
  barrier(CLK_LOCAL_MEM_FENCE);
  Candidate best = shared[0];
  EACH_LANE (RUNS - 1) best = better(best, shared[u + 1]);
  return best;
}

// Step s eliminates column s - 1. Each group then posts its candidate for the pivot of column s,
// and that candidate's row. A work-item holds a row, which moves left a place with each step.
KERNEL(GROUP)
eliminate(STEP_PARAMETERS, global T* a, long order, long first, int width, global int* places,
          global int* pivot_rows, global int* exchanges) {
  local Candidate shared[GROUP];
  local T top[PANEL] __attribute__((aligned(16)));
  a += first + first * order;
  const int row = get_global_id(0);
  const bool exists = row < order - first;
  const int start = max(first_step - 1, 0);
  int place = exists && first_step > 0 ? places[row] : row;
  T x[PANEL];
  EACH_LANE (PANEL) x[u] = exists && start + u < width ? a[row + (start + u) * order] : 0;

  uint looks = 0;
  for (int step = first_step; step < end_step; ++step) {
    const int j = step - 1;
    Candidate pivot = NO_CANDIDATE;
    for (int group = ITEM; step > 0 && group < GROUPS; group += GROUP) {
      Letter size, position;
      do {
        size = look(BOXES(j, group) + PANEL);
        position = look(BOXES(j, group) + PANEL + 1);
      } while (keeps_waiting(is_late(size, STAMP(j)) | is_late(position, STAMP(j)), &looks,
                             status_word));
      pivot = better(pivot, (Candidate)(contents_of(size), contents_of(position)));
    }
    pivot = group_best(pivot, shared);
    const int owner = row_of(pivot) / GROUP;
    if (step > 0 && ITEM < PANEL) {
      Letter element;
      do element = look(BOXES(j, owner) + ITEM);
      while (keeps_waiting(is_late(element, STAMP(j)), &looks, status_word));
      top[ITEM] = FROM_BITS(contents_of(element));
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (step > 0) place = row == row_of(pivot) ? j : place == j ? place_of(pivot) : place;
    const bool is_left = exists && place > j;
    const T multiple = step > 0 && is_left && !is_zero(pivot) ? x[0] / top[0] : 0;
    if (step > 0) {
      EACH_LANE (PANEL - 1) x[u] = fma(-multiple, top[u + 1], x[u + 1]);
    }
    const Candidate own = is_left ? candidate_of(x[0], place, row) : NO_CANDIDATE;
    const Candidate best = group_best(own, shared);
    if (ITEM < 2) post(BOXES(step, GROUP_ID) + PANEL + ITEM, ITEM ? best.y : best.x, STAMP(step));
    if (is_left && row == row_of(best)) {
      EACH_LANE (PANEL) post(BOXES(step, GROUP_ID) + u, TO_BITS(x[u]), STAMP(step));
    }

    if (step > 0 && is_left) a[row + j * order] = multiple;
    if (step > 0 && GROUP_ID == owner && j + ITEM < width) {
      a[row_of(pivot) + (j + ITEM) * order] = top[ITEM];
    }
    if (step > 0 && row == 0) {
      pivot_rows[j] = row_of(pivot);
      if (place_of(pivot) != j) atomic_inc(exchanges);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }

  const int next = end_step - 1;
  if (exists) places[row] = place;
  EACH_LANE (PANEL) {
    if (exists && place >= next && next + u < width) a[row + (next + u) * order] = x[u];
  }
}

// Carries out a panel's exchanges in every column, and in the order of the rows, which counts as
// one more column. Pivot rows move up, and the rows that they displace move down.
KERNEL(GROUP)
exchange_rows(global T* a, long order, long first, int width, global const int* places,
              global const int* pivot_rows, global long* row_order) {
  const int move = ITEM % (2 * PANEL);
  const int j = move % PANEL;
  const long column = get_global_id(0) / (2 * PANEL);
  const int from = move < PANEL && j < width ? pivot_rows[j] : j;
  const int to = move >= PANEL && j < width ? places[j] : j;
  const bool moves = from != to && (move < PANEL || to >= width);
  const T element = moves && column < order ? a[first + from + column * order] : 0;
  const long origin = moves && column == order ? row_order[first + from] : 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (moves && column < order) a[first + to + column * order] = element;
  if (moves && column == order) row_order[first + to] = origin;
}
