// One reflection of a reduction to tridiagonal or bidiagonal form. The matrix stands for A - P Q',
// where P and Q hold the `count` terms not yet applied. P follows A in the same buffer, and after P
// comes the line to be reflected. All of them count from the row `head` down.

#include "cooperation.cl"
#include "reflector.cl"

// For each column of A, P and the line, its head and the dot product of its tail with the line's.
// Every other launch goes backwards, to start with what the one before left in the cache.
KERNEL(GROUP)
tail_dots(global const T* a, long rows, long head, long first, long last, int backwards,
          global T* heads_and_dots) {
  local T shared[COLUMNS * GROUP];
  const long start = first + (long)(backwards ? GROUPS - 1 - GROUP_ID : GROUP_ID) * COLUMNS;
  global const T* columns[COLUMNS];
  T sums[COLUMNS];
  EACH_LANE (COLUMNS) {
    columns[u] = a + min(start + u, last) * rows;
    sums[u] = 0;
  }
  const T own_head = ITEM < COLUMNS ? a[head + min(start + ITEM, last) * rows] : 0;
#pragma unroll 4
  for (long row = head + 1 + ITEM; row < rows; row += GROUP) {
    const T element = a[row + last * rows];
    EACH_LANE (COLUMNS) sums[u] = fma(columns[u][row], element, sums[u]);
  }
  EACH_LANE (COLUMNS) shared[ITEM * COLUMNS + u] = sums[u];
  for (int width = COLUMNS * GROUP / 2; width >= COLUMNS; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = ITEM; i < width; i += GROUP) shared[i] += shared[i + width];
  }
  if (ITEM < COLUMNS && start + ITEM <= last) {
    heads_and_dots[2 * (start + ITEM)] = own_head;
    heads_and_dots[2 * (start + ITEM) + 1] = shared[ITEM];
  }
}

// Turns the line into the reflector's vector u, which is kept in `vectors` too. Gives Q the
// matching term y, and after it the reflected matrix's row `head`, which is the other side's next
// line. `parts` gets y's first element and then each group's share of u' y, for `symmetrise`.
KERNEL(GROUP)
reflect_line(global T* p, long rows, long columns, global T* q, long q_at, long head, long first,
             int count, global const T* heads_and_dots, global T* vectors, long index,
             global T* values, global T* parts) {
  local T terms[2 * TERMS];
  local T shared[GROUP];
  global const T* of_terms = heads_and_dots + 2 * columns;
  for (int i = ITEM; i < 2 * count; i += GROUP) terms[i] = of_terms[i];
  const Reflector reflector = reflector_of(of_terms[2 * count], of_terms[2 * count + 1], false);
  barrier(CLK_LOCAL_MEM_FENCE);

  const long row = head + get_global_id(0);
  const long column = first + get_global_id(0);
  global T* line = p + (columns + count) * rows;
  const T element = row == head ? reflector.head : row < rows ? line[row] * reflector.scale : 0;
  T multiple = 0;
  if (column < columns) {
    T own_head = heads_and_dots[2 * column];
    T dot = heads_and_dots[2 * column + 1];
    q += q_at + column;
#pragma unroll 16
    for (int k = 0; k < count; ++k) {
      own_head = fma(-q[k * columns], terms[2 * k], own_head);
      dot = fma(-q[k * columns], terms[2 * k + 1], dot);
    }
    multiple = multiple_of(reflector, own_head, dot);
    q[count * columns] = multiple;
    q[(count + 1) * columns] = fma(-multiple, reflector.head, own_head);
  }
  if (row < rows) line[row] = vectors[row + index * rows] = element;
  const T part = group_sum(element * multiple, shared);
  if (ITEM == 0) parts[1 + GROUP_ID] = part;
  if (row == head) {
    parts[0] = multiple;
    values[index] = reflector.value;
  }
}

// Reflects a symmetric matrix from the other side as well: u y' becomes u w' + w u'.
KERNEL(GROUP)
symmetrise(global T* p, long order, global T* q, long head, int count, global const T* parts,
           global T* diagonal) {
  local T shared[GROUP];
  const long row = min(head + (long)get_global_id(0), order - 1);
  const bool exists = head + (long)get_global_id(0) < order;
  p += (order + count) * order;
  q += count * order + row;
  const T u_head = p[head];
  const T u = p[row];
  const T y = exists ? q[0] : 0;
  const T one_sided = exists ? q[order] : 0;
  T dot = 0;
  for (int group = ITEM; group < GROUPS; group += GROUP) dot += parts[1 + group];
  dot = group_sum(dot, shared);
  if (!exists) return;

  const T excess = u_head == 0 ? 0 : dot / (2 * u_head);
  const T next = fma(dot - parts[0], u, one_sided);
  q[0] = p[row + order] = fma(-excess, u, y);
  q[order] = u;
  p[row + 2 * order] = next;
  if (row == head) diagonal[head] = next;
}
