// At most LEAF columns of a lower Cholesky factor, from the diagonal down. A work-item holds a row,
// which moves left a place with each step. The first LEAF of every group hold the diagonal block,
// so that no group waits for another.

#include "cooperation.cl"

#define STAGES (LEAF >= 32 ? 4 : 1)  // Each updates fewer of the places than the one before.

KERNEL(GROUP)
cholesky_columns(global const T* a, global T* factor, long order, long first, int size,
                 global int* failed_minor) {
  local T columns[2 * LEAF] __attribute__((aligned(16)));
  const bool in_block = ITEM < LEAF;
  const long row = in_block ? ITEM : (long)GROUP_ID * (GROUP - LEAF) + ITEM;
  const bool exists = first + row < order;
  const bool writes = exists && (!in_block || GROUP_ID == 0);
  const long start = first + row + first * order;
  T x[LEAF];
  EACH_LANE (LEAF) x[u] = exists && u < size && u <= row ? a[start + u * order] : 0;

  int failed = 0;
  UNROLL for (int done = 0; done < LEAF; done += LEAF / STAGES) {
#pragma unroll 1
    for (int j = done; j < done + LEAF / STAGES; ++j) {
      local T* column = columns + j % 2 * LEAF;
      if (in_block) column[(ITEM - j) & (LEAF - 1)] = x[0];
      barrier(CLK_LOCAL_MEM_FENCE);
      const T pivot = column[0];
      const T inverse = rsqrt(pivot);
      const T element = x[0] * inverse;
      const T multiple = element * inverse;
      EACH_LANE (LEAF - 1) {
        if (u < LEAF - 1 - done) x[u] = fma(-column[u + 1], multiple, x[u + 1]);
      }
      if (failed == 0 && j < size && !(pivot > 0)) failed = first + j + 1;
      // A Newton step makes the root as good as one from sqrt(), which takes far longer.
      const T root =
          isinf(pivot) ? pivot : fma(fma(-element, element, pivot), inverse / 2, element);
      if (writes && j < size && row >= j) factor[start + j * order] = row == j ? root : element;
    }
  }
  if (failed != 0 && get_global_id(0) == 0 && *failed_minor == 0) *failed_minor = failed;
}
