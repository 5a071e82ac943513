// One reflection of a reduction to tridiagonal or bidiagonal form. The matrix stands for A - P Q',
// where P and Q hold the `count` terms not yet applied. P follows A in the same buffer, and after P
// comes the line to be reflected. All of them count from the row `head` down. If SYMMETRIC, only
// the lower half of A is read.

#include "cooperation.cl"
#include "reflector.cl"

#define ALL_COLUMNS (columns + TERMS + 1)

// The dot products of the line's tail with those of A, P and itself. A group takes a strip of PANEL
// columns over a chunk of the rows, and leaves its part of each in that chunk's row of `dots`. If
// SYMMETRIC, what lies below the diagonal also stands for its mirror image, whose parts go to the
// strip's row of `mirrored`, and the diagonal is left out. Every other launch goes backwards, to
// start with what the one before left in the cache.
KERNEL(GROUP)
tail_dots(global const T* a, long rows, long columns, long head, long first, int count,
          long chunk_rows, int backwards, global T* dots, global T* mirrored, global T* line_head) {
  local T spread[SPREAD_SIZE];
  local T shared[GROUP];
  local T beside[PANEL] __attribute__((aligned(16)));
  global const T* line = a + (columns + count) * rows;
  const int strip = backwards ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1);
  const int strips_of_a = (columns - first + PANEL - 1) / PANEL;
  const bool is_of_a = strip < strips_of_a;
  const bool is_halved = SYMMETRIC && is_of_a;
  const long start = is_of_a ? first + strip * PANEL : columns + (strip - strips_of_a) * PANEL;
  const int width = min((is_of_a ? columns : columns + count + 1) - start, (long)PANEL);
  if (ITEM < PANEL)
    beside[ITEM] = is_halved && ITEM < width && start + ITEM > head ? line[start + ITEM] : 0;
  if (get_global_id(0) == 0 && strip == 0) *line_head = line[head];
  barrier(CLK_LOCAL_MEM_FENCE);

  T sums[PANEL];
  EACH_LANE (PANEL) sums[u] = 0;
  const long chunk_start = head + GROUP_ID * chunk_rows;
  const long skipped = is_halved ? max(start - chunk_start, 0L) / GROUP * GROUP : 0;
  for (long row = chunk_start + skipped + ITEM; row < min(chunk_start + chunk_rows, rows);
       row += GROUP) {
    const int wanted = is_halved ? clamp(row - start, 0L, (long)width) : width;
    const T element = row > head ? line[row] : 0;
    T x[PANEL];
    EACH_LANE (PANEL) x[u] = u < wanted ? a[row + (start + u) * rows] : 0;
    EACH_LANE (PANEL) sums[u] = fma(x[u], element, sums[u]);
    if (is_halved && row >= start) {
      T parts[2] = {0, 0};
      EACH_LANE (PANEL) parts[u % 2] = fma(x[u], beside[u], parts[u % 2]);
      mirrored[row + strip * rows] = parts[0] + parts[1];
    }
  }
  const T part = column_sum(sums, spread, shared);
  if (ITEM < width) dots[start + ITEM + GROUP_ID * ALL_COLUMNS] = part;
}

// The sum of every `step`-th element from `first` to before `end`, with many loads in flight.
INLINE T strided_sum(global const T* x, long stride, int first, int end, int step) {
  T sum = 0;
  for (int i = first; i < end; i += 16 * step) {
    T parts[16];
    EACH_LANE (16) parts[u] = i + u * step < end ? x[(i + u * step) * stride] : 0;
    EACH_LANE (8) sum += parts[u] + parts[u + 8];
  }
  return sum;
}

// Turns the line into the reflector's vector u, which is kept in `vectors` too. Gives Q the
// matching term y, and after it the reflected matrix's row `head`, which is the other side's next
// line. A lane takes a row and a column. `parts` gets y's first element and then each group's share
// of u' y.
KERNEL(GROUP)
reflect_line(global T* a, long rows, long columns, long head, long first, int count, int chunks,
             global const T* dots, global const T* mirrored, global const T* line_head, global T* q,
             long q_at, global T* vectors, long index, global T* values, global T* parts) {
  local T term_heads[TERMS + 1];
  local T term_dots[TERMS + 1];
  local T shared[2 * GROUP];
  const long row = head + GROUP_ID * PANEL + LANE;
  const long column = first + GROUP_ID * PANEL + LANE;
  const bool has_column = column < columns;
  const bool leads = SLICE == 0;
  global T* line = a + (columns + count) * rows;
  q += q_at + (has_column ? column : 0);

  T own_terms[(TERMS + SLICES - 1) / SLICES];
  EACH_LANE ((TERMS + SLICES - 1) / SLICES) {
    own_terms[u] = has_column && SLICE + u * SLICES < count ? q[(SLICE + u * SLICES) * columns] : 0;
  }
  const T tail = leads && row > head && row < rows ? line[row] : 0;
  T own_head = leads && has_column ? a[SYMMETRIC ? column + head * rows : head + column * rows] : 0;
  const T on_diagonal = SYMMETRIC && leads && has_column ? a[column + column * rows] : 0;
  for (int k = GROUP - 1 - ITEM; k <= count; k += GROUP) {
    term_heads[k] = k < count ? a[head + (columns + k) * rows] : *line_head;
    term_dots[k] = strided_sum(dots + columns + k, ALL_COLUMNS, 0, chunks, 1);
  }
  T dot = strided_sum(dots + column, ALL_COLUMNS, SLICE, has_column ? chunks : 0, SLICES);
  if (SYMMETRIC)
    dot += strided_sum(mirrored + row, rows, SLICE, has_column ? GROUP_ID + 1 : 0, SLICES);
  dot = fma(on_diagonal, tail, dot);
  barrier(CLK_LOCAL_MEM_FENCE);

  EACH_LANE ((TERMS + SLICES - 1) / SLICES) {
    const int k = min(SLICE + u * SLICES, count);
    own_head = fma(-own_terms[u], term_heads[k], own_head);
    dot = fma(-own_terms[u], term_dots[k], dot);
  }
  const Reflector reflector = reflector_of(term_heads[count], term_dots[count], false);
  shared[GROUP + ITEM] = own_head;
  dot = lane_sum(dot, shared);
  own_head = lane_total(shared + GROUP, LANE);
  const T element = row == head ? reflector.head : tail * reflector.scale;
  const T multiple = multiple_of(reflector, own_head, dot);
  if (leads && has_column) {
    q[count * columns] = multiple;
    q[(count + 1) * columns] = fma(-multiple, reflector.head, own_head);
  }
  if (leads && row < rows) line[row] = vectors[row + index * rows] = element;
  if (leads && row == head) values[index] = reflector.value;
#if SYMMETRIC
  local T products[PANEL];
  if (leads) products[LANE] = element * multiple;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM == 0) {
    T part = 0;
    EACH_LANE (PANEL) part += products[u];
    parts[1 + GROUP_ID] = part;
    if (GROUP_ID == 0) parts[0] = multiple;
  }
#endif
}

#if SYMMETRIC
// Reflects from the other side as well: u y' becomes u w' + w u'.
KERNEL(GROUP)
symmetrise(global T* p, long order, global T* q, long head, int count, global const T* parts,
           int part_count, global T* diagonal) {
  local T shared[GROUP];
  const long row = min(head + (long)get_global_id(0), order - 1);
  const bool exists = head + (long)get_global_id(0) < order;
  p += (order + count) * order;
  q += count * order + row;
  const T u_head = p[head];
  const T y_head = parts[0];
  const T u = p[row];
  const T y = exists ? q[0] : 0;
  const T one_sided = exists ? q[order] : 0;
  const T dot = group_sum(strided_sum(parts + 1, 1, ITEM, part_count, GROUP), shared);
  if (!exists) return;

  const T excess = u_head == 0 ? 0 : dot / (2 * u_head);
  const T next = fma(dot - y_head, u, one_sided);
  q[0] = p[row + order] = fma(-excess, u, y);
  q[order] = u;
  p[row + 2 * order] = next;
  if (row == head) diagonal[head] = next;
}
#endif
