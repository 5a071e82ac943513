// Gaussian elimination with partial pivoting on a panel of at most PANEL columns. Rows stay where
// they are until the panel is done; `places` says where the exchanges so far would have put them.

#include "cooperation.cl"

typedef struct {
  T size;
  int place;
  int row;
} Candidate;

INLINE Candidate better(Candidate a, Candidate b) {
  return b.size > a.size || (b.size == a.size && b.place < a.place) ? b : a;
}

// The best of the first `count` work-items' candidates, for all. `shared` has GROUP + RUNS places.
#define RUN 8
#define RUNS ((GROUP + RUN - 1) / RUN)
INLINE Candidate group_best(Candidate own, int count, local Candidate* shared) {
  shared[ITEM] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int runs = (count + RUN - 1) / RUN;
  if (ITEM < runs) {
    EACH_LANE (RUN - 1) own = better(own, shared[min(ITEM + (u + 1) * runs, GROUP - 1)]);
    shared[GROUP + ITEM] = own;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  Candidate best = shared[GROUP];
#pragma unroll 4
  for (int run = 1; run < runs; ++run) best = better(best, shared[GROUP + run]);
  return best;
}

// Step s eliminates column s - 1 and finds each group's candidate for the pivot of column s.
// `summary` holds the number of exchanges and the first column, from 1, with a zero pivot.
KERNEL(GROUP)
eliminate(STEP_PARAMETERS, global T* a, long order, long first, int width, global int* places,
          global Candidate* candidates, global int* pivot_rows, global int* summary) {
  local Candidate shared[GROUP + RUNS];
  const Candidate none = {-1, 0, 0};
  a += first + first * order;
  for (int step = first_step; step < end_step; ++step) {
    const int j = step - 1;
    Candidate pivot = none;
    for (int group = ITEM; step > 0 && group < GROUPS; group += GROUP) {
      pivot = better(pivot, candidates[j % 2 * GROUPS + group]);
    }
    pivot = group_best(pivot, min(GROUPS, GROUP), shared);
    if (step > 0 && get_global_id(0) == 0) {
      pivot_rows[j] = pivot.row;
      if (pivot.place != j) atomic_inc(summary);
      if (pivot.size == 0 && summary[1] == 0) summary[1] = first + step;
    }

    Candidate best = none;
    for (int row = get_global_id(0); row < order - first; row += get_global_size(0)) {
      int place = step == 0 ? row : places[row];
      T x[PANEL + 1];
      T top[PANEL + 1];
      EACH_LANE (PANEL + 1) {
        const bool is_wanted = step == 0 ? u == 1 : j + u < width;
        x[u] = is_wanted ? a[row + (j + u) * order] : 0;
        top[u] = is_wanted ? a[pivot.row + (j + u) * order] : 0;
      }
      if (step > 0) place = row == pivot.row ? j : place == j ? pivot.place : place;
      places[row] = place;
      if (place <= j) continue;
      if (pivot.size > 0) {
        const T multiple = x[0] / top[0];
        EACH_LANE (PANEL) {
          x[u] = u == 0 ? multiple : fma(-multiple, top[u], x[u]);
          if (j + u < width) a[row + (j + u) * order] = x[u];
        }
      }
      const Candidate own = {isnan(x[1]) ? INFINITY : fabs(x[1]), place, row};
      best = better(best, own);
    }
    best = group_best(best, GROUP, shared);
    if (ITEM == 0) candidates[step % 2 * GROUPS + GROUP_ID] = best;
    END_STEP(step);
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
