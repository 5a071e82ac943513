// The whole reduction of a symmetric matrix to tridiagonal form, by one work-group with a work-item
// for each row. Reflecting from both sides takes u w' + w u' from the matrix, which is put off
// until the next step has to read it anyway.

#include "cooperation.cl"
#include "reflector.cl"

#define LOADS_IN_FLIGHT 8
#define COALESCED (GROUP < 32 ? GROUP : 32)

// `band` gets the diagonal and then the elements beside it.
KERNEL(GROUP) tridiagonalise(global T* a, int order, global T* vectors, global T* band) {
  local T shared[GROUP], vector[GROUP], last_u[GROUP], last_w[GROUP];
  local T head;
#define UPDATED(value, i, j) ((value) - (last_u[i] * last_w[j] + last_w[i] * last_u[j]))
  last_u[ITEM] = last_w[ITEM] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int first = 1; first < order; ++first) {
    const int column = first - 1;
    const bool has_row = ITEM >= column && ITEM < order;
    const T x = has_row ? UPDATED(a[ITEM + column * order], ITEM, column) : 0;
    if (ITEM == column) band[column] = x;
    if (ITEM == first) head = x;
    const T tail_squares = group_sum(ITEM > first ? x * x : 0, shared);
    const Reflector reflector = reflector_of(head, tail_squares, false);
    const T own = ITEM > first ? x * reflector.scale : ITEM == first ? reflector.head : 0;
    vector[ITEM] = own;
    if (ITEM < order) vectors[ITEM + column * order] = own;
    if (ITEM == first) band[order + column] = reflector.value;
    barrier(CLK_LOCAL_MEM_FENCE);

    // As the rows get fewer, more work-items share each.
    const int width = (order - first + COALESCED - 1) / COALESCED * COALESCED;
    const int sharers = GROUP / width;
    const int row = first + ITEM % width;
    T sum = 0;
    const int end = row < order && ITEM / width < sharers ? order : 0;
    for (int start = first + ITEM / width; start < end; start += LOADS_IN_FLIGHT * sharers) {
      T loaded[LOADS_IN_FLIGHT];
      EACH_LANE (LOADS_IN_FLIGHT) {
        const int j = start + u * sharers;
        loaded[u] = j < order ? a[row + j * order] : 0;
      }
      EACH_LANE (LOADS_IN_FLIGHT) {
        const int j = start + u * sharers;
        if (j < order) {
          const T element = UPDATED(loaded[u], row, j);
          a[row + j * order] = element;
          sum = fma(element, vector[j], sum);
        }
      }
    }
    shared[ITEM] = sum;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const T factor = reflector.head == 0 ? 0 : 1 / reflector.head;
    T product = 0;
    for (int part = 0; part < (ITEM >= first && ITEM < order ? sharers : 0); ++part) {
      product += shared[part * width + ITEM - first];
    }
    const T along = group_sum(product * own, shared);
    last_u[ITEM] = own;
    last_w[ITEM] = factor * (product - factor * along / 2 * own);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (ITEM == order - 1) band[ITEM] = UPDATED(a[ITEM + ITEM * order], ITEM, ITEM);
}
