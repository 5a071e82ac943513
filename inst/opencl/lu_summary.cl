// What the host needs to know of an LU factorisation, found by one work-group: see LuSummary.

#include "cooperation.cl"

// Gives every work-item the largest sum of the sizes in a column, which is NaN if any is.
INLINE T one_norm(global const T* m, long down, long across, int rows, int columns,
                  local T* shared) {
  const int team = max(GROUP / columns, 1);  // Only a team of one has several columns.
  T part = 0;
  for (int column = ITEM / team; column < columns; column += GROUP) {
    T sum = 0;
    for (int row = ITEM % team; row < rows; row += team)
      sum += fabs(m[row * down + column * across]);
    part = larger(part, sum);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[ITEM] = part;
  barrier(CLK_LOCAL_MEM_FENCE);
  T total = 0;
  for (int k = 0; k < team && ITEM < columns; ++k) total += shared[ITEM * team + k];
  return group_max(total, shared);
}

// `counts` has two elements.
INLINE void summarise(global T* summary, global const T* factors, int order, int exchanges,
                      T growth, local T* shared, local int* counts) {
  if (ITEM == 0) {
    counts[0] = exchanges;
    counts[1] = order;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  T log_modulus = 0;
  for (int j = ITEM; j < order; j += GROUP) {
    const T pivot = factors[j * (order + 1L)];
    log_modulus += log(fabs(pivot));
    if (pivot < 0) atomic_inc(counts);
    if (pivot == 0) atomic_min(counts + 1, j);
  }
  log_modulus = group_sum(log_modulus, shared);
  if (ITEM == 0) {
    summary[0] = counts[0];
    summary[1] = counts[1] < order ? counts[1] + 1 : 0;
    summary[2] = log_modulus;
    summary[3] = growth;
  }
}

#ifndef STRIP
// The solutions of the trials start at `trials_at` in `x`. Without trials, `column_sums` is null.
KERNEL(GROUP)
summarise_lu(global T* summary, global const T* factors, int order, global const int* exchanges,
             global const T* column_sums, global const T* x, long trials_at, int trials) {
  local T shared[GROUP];
  local int counts[2];
  const T size = one_norm(column_sums, 0, 1, trials > 0, order, shared);
  const T reach = one_norm(x + trials_at, 1, order, trials > 0 ? order : 0, max(trials, 1), shared);
  summarise(summary, factors, order, *exchanges, size * reach, shared, counts);
}
#endif
