// The largest `count` eigenvalues of a symmetric tridiagonal matrix whose elements are at most
// about 1, by bisection of their bits. `band` holds each element of the diagonal after the square
// of the one before it in its row.

#include "cooperation.cl"

#define SIGN_BIT ((BITS)1 << (8 * sizeof(T) - 1))

// The numbers in rising order.
INLINE T number_at(BITS place) { return FROM_BITS(place & SIGN_BIT ? place ^ SIGN_BIT : ~place); }

// Sturm's count of the eigenvalues that are not above x.
INLINE int count_up_to(global const T* band, int order, T x) {
  int count = 0;
  T pivot = 1;
#pragma unroll 4
  for (int i = 0; i < order; ++i) {
    pivot = (band[2 * i + 1] - x) - band[2 * i] / pivot;
    if (fabs(pivot) < SMALLEST) pivot = -SMALLEST;
    count += pivot < 0;
  }
  return count;
}

KERNEL(GROUP) bisect(global const T* band, int order, int count, global T* values) {
  const int i = group_id(0) * GROUP + ITEM;
  if (i >= count) return;
  BITS low = ~TO_BITS(-LARGEST);
  BITS high = TO_BITS(LARGEST) | SIGN_BIT;
  while (high - low > 1) {
    const BITS middle = low + (high - low) / 2;
    const bool is_above = count_up_to(band, order, number_at(middle)) >= order - i;
    high = is_above ? middle : high;
    low = is_above ? low : middle;
  }
  values[i] = fabs(number_at(high)) < SMALLEST / EPSILON ? 0 : number_at(high);
}
