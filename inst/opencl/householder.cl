// Householder QR of a panel of at most PANEL columns. The panel becomes its reflectors' vectors,
// with zeros above them, and its part of the triangle goes to `r`.

#include "cooperation.cl"
#include "reflector.cl"

#define SLICES (GROUP / PANEL)
#define LANE (ITEM % PANEL)
#define SLICE (ITEM / PANEL)

// Adds up the work-items with the same LANE, for the first PANEL of them.
INLINE T lane_sum(T value, local T* shared) {
  shared[ITEM] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  T total = 0;
  if (ITEM < PANEL) {
    EACH_LANE (SLICES) total += shared[u * PANEL + ITEM];
  }
  return total;
}

// Step s reflects by column s - 1 and, in the same pass, takes the dot products of the tail of
// column s with those from s on. A step leaves PANEL `parts` for each group, then the heads.
KERNEL(GROUP)
reflect_panel(STEP_PARAMETERS, global T* a, long rows, long first, int width, global T* r,
              long r_rows, int always_reflects, global T* parts) {
  local T spread[PANEL * (GROUP + 1)];
  local T shared[GROUP];
  local T multiples[PANEL];
  local Reflector found;
  a += first * rows;
  r += first * r_rows;
  for (long i = get_global_id(0); first_step == 0 && i < first * width; i += get_global_size(0)) {
    r[i % first + i / first * r_rows] = a[i % first + i / first * rows];
    a[i % first + i / first * rows] = 0;
  }
  a += first;
  r += first;

  for (int step = first_step; step < end_step; ++step) {
    const int j = step - 1;
    global const T* before = parts + (step + 1) % 2 * (GROUPS + 1) * PANEL;
    global T* after = parts + step % 2 * (GROUPS + 1) * PANEL;
    const T head = step > 0 ? before[GROUPS * PANEL + LANE] : 0;
    T dot = 0;
#pragma unroll 8
    for (int group = SLICE; group < (step > 0 ? GROUPS : 0); group += SLICES) {
      dot += before[group * PANEL + LANE];
    }
    dot = lane_sum(dot, shared);
    if (ITEM == 0) found = reflector_of(head, dot, always_reflects && first + step < rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Reflector reflector = found;
    if (ITEM < PANEL) {
      const T multiple = multiple_of(reflector, head, dot);
      multiples[ITEM] = multiple;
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
      T x[PANEL + 1];
      EACH_LANE (PANEL + 1) x[u] = j + u >= 0 && j + u < width ? a[row + (j + u) * rows] : 0;
      const T element = x[0] * reflector.scale;
      EACH_LANE (PANEL) {
        x[u] = u == 0 ? element : fma(-multiples[u], element, x[u]);
        if (step > 0 && j + u < width) a[row + (j + u) * rows] = x[u];
      }
      if (row == step) {
        EACH_LANE (PANEL) after[GROUPS * PANEL + u] = x[u + 1];
      } else {
        EACH_LANE (PANEL) sums[u] = fma(x[1], x[u + 1], sums[u]);
      }
    }
    EACH_LANE (PANEL) spread[u * (GROUP + 1) + ITEM] = sums[u];
    barrier(CLK_LOCAL_MEM_FENCE);
    T part = 0;
    EACH_LANE (PANEL) part += spread[LANE * (GROUP + 1) + SLICE * PANEL + u];
    part = lane_sum(part, shared);
    if (ITEM < PANEL) after[GROUP_ID * PANEL + ITEM] = part;
    END_STEP(step);
  }
}
