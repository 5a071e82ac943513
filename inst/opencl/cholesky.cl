// At most LEAF rows of a Cholesky factor, from the diagonal to the right edge. A work-item holds a
// column, which moves up a place with each step. The first LEAF of every group hold the diagonal
// block, so that no group waits for another.

#include "cooperation.cl"

KERNEL(GROUP)
cholesky_rows(global const T* a, global T* factor, long order, long first, int size,
              global int* failed_minor) {
  local T rows[2 * LEAF] __attribute__((aligned(16)));
  const bool in_block = ITEM < LEAF;
  const long column = in_block ? ITEM : (long)GROUP_ID * (GROUP - LEAF) + ITEM;
  const bool exists = first + column < order;
  const bool writes = exists && (!in_block || GROUP_ID == 0);
  const long top = first + (first + column) * order;
  T x[LEAF];
  EACH_LANE (LEAF) x[u] = exists && u < size && u <= column ? a[top + u] : 0;

  int failed = 0;
#pragma unroll 1
  for (int j = 0; j < size; ++j) {
    local T* row = rows + j % 2 * LEAF;
    if (in_block) row[(ITEM - j) & (LEAF - 1)] = x[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (failed == 0 && !(row[0] > 0)) failed = first + j + 1;
    const T root = sqrt(row[0]);
    const T inverse = 1 / root;
    const T element = x[0] * inverse;
    if (writes && column >= j) factor[top + j] = column == j ? root : element;
    const T multiple = element * inverse;
    EACH_LANE (LEAF - 1) x[u] = fma(-row[u + 1], multiple, x[u + 1]);
  }
  if (failed != 0 && get_global_id(0) == 0 && *failed_minor == 0) *failed_minor = failed;
}
