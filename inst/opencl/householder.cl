// Householder QR of a panel of at most PANEL columns. The panel becomes its reflectors' vectors,
// with zeros above them, and its part of the triangle goes to `r`.

#include "letters.cl"
#include "reflector.cl"

#define BATCH 12  // Letters that a work-item looks for at once.

// Step s reflects by column s - 1. In the same pass each group takes the dot products of the tail
// of column s with those from s on, and posts them; the heads go to the boxes after the last
// group's. A row moves left a place with each step, and stays in registers if its work-item has no
// other.
KERNEL(GROUP)
reflect_panel(STEP_PARAMETERS, global T* a, long rows, long first, int width, global T* r,
              long r_rows, int always_reflects) {
  local T spread[SPREAD_SIZE];
  local T shared[GROUP];
  local T heads[PANEL];
  local T multiples[PANEL] __attribute__((aligned(16)));  // In place of the first, the scale.
  a += first * rows;
  r += first * r_rows;
  for (long i = get_global_id(0); first_step == 0 && i < first * width; i += get_global_size(0)) {
    r[i % first + i / first * r_rows] = a[i % first + i / first * rows];
    a[i % first + i / first * rows] = 0;
  }
  a += first;
  r += first;

  const bool keeps_row = rows - first <= get_global_size(0);
  T x[PANEL];
  EACH_LANE (PANEL) x[u] = 0;
  uint looks = 0;
  for (int step = first_step; step < end_step; ++step) {
    const int j = step - 1;
    T head = 0;
    T dot = 0;
    for (int group = SLICE; step > 0 && group < GROUPS; group += BATCH * SLICES) {
      Letter parts[BATCH];
      bool waits;
      do {
        const Letter letter = look(BOXES(j, GROUPS) + LANE);
        EACH_LANE (BATCH) parts[u] = look(BOXES(j, min(group + u * SLICES, GROUPS - 1)) + LANE);
        head = FROM_BITS(contents_of(letter));
        waits = is_late(letter, STAMP(j));
        EACH_LANE (BATCH) waits |= is_late(parts[u], STAMP(j));
      } while (keeps_waiting(waits, &looks, status_word));
      EACH_LANE (BATCH) dot += group + u * SLICES < GROUPS ? FROM_BITS(contents_of(parts[u])) : 0;
    }
    if (ITEM == 0) heads[0] = head;
    dot = lane_sum(dot, shared);
    if (ITEM < PANEL) {
      const Reflector reflector =
          reflector_of(heads[0], lane_total(shared, 0), always_reflects && first + step < rows);
      const T multiple = multiple_of(reflector, head, dot);
      multiples[ITEM] = ITEM == 0 ? reflector.scale : multiple;
      if (step > 0 && GROUP_ID == 0 && j + ITEM < width) {
        r[j + (j + ITEM) * r_rows] =
            ITEM == 0 ? reflector.value : fma(-multiple, reflector.head, head);
        a[j + (j + ITEM) * rows] = ITEM == 0 ? reflector.head : 0;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    T sums[PANEL];
    EACH_LANE (PANEL) sums[u] = 0;
    for (long row = get_global_id(0); row < rows - first; row += get_global_size(0)) {
      if (row <= j) continue;
      const int start = max(j, 0);
      if (!keeps_row || step == first_step) {
        EACH_LANE (PANEL) x[u] = start + u < width ? a[row + (start + u) * rows] : 0;
      }
      if (step > 0) {
        const T element = a[row + j * rows] = x[0] * multiples[0];
        EACH_LANE (PANEL - 1) x[u] = fma(-multiples[u + 1], element, x[u + 1]);
      }
      if (step > 0 && (!keeps_row || step + 1 == end_step)) {
        EACH_LANE (PANEL) {
          if (step + u < width) a[row + (step + u) * rows] = x[u];
        }
      }
      if (row == step) {
        EACH_LANE (PANEL) heads[u] = x[u];
      } else {
        EACH_LANE (PANEL) sums[u] = fma(x[0], x[u], sums[u]);
      }
    }
    const T part = column_sum(sums, spread, shared);
    if (ITEM < PANEL && step < width) {
      post(BOXES(step, GROUP_ID) + ITEM, TO_BITS(part), STAMP(step));
      if (GROUP_ID == 0) post(BOXES(step, GROUPS) + ITEM, TO_BITS(heads[ITEM]), STAMP(step));
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
