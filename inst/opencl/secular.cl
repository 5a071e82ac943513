// The singular values and vectors of a diagonal matrix of `count` rising poles, the first of them
// 0, whose first row is replaced by weights. A squared singular value is held as the square of the
// nearest pole, its anchor, plus a shift: that keeps its distances to all poles accurate.

#include "cooperation.cl"

INLINE T gap_of_squares(T pole, T anchor, T shift) {
  return fma(pole - anchor, pole + anchor, -shift);
}

INLINE T secular_function(global const T* poles, int count, T anchor, T shift, local T* shared) {
  global const T* weights = poles + count;
  T sum = 0;
#pragma unroll 4
  for (int j = ITEM; j < count; j += GROUP) {
    sum += weights[j] * weights[j] / gap_of_squares(poles[j], anchor, shift);
  }
  return 1 + group_sum(sum, shared);
}

// A group finds a root by bisecting the bits of its shift, which cannot fail to converge. `roots`
// gets the anchors and then the shifts. No shift is larger than `reach`.
KERNEL(GROUP) find_roots(global const T* poles, int count, T reach, global T* roots) {
  local T shared[GROUP];
  const int i = group_id(0);
  const bool is_last = i == count - 1;
  const T limit = is_last ? reach : gap_of_squares(poles[i + 1], poles[i], 0) / 2;
  const bool is_above = secular_function(poles, count, poles[i], limit, shared) > 0 || is_last;
  const T anchor = poles[is_above ? i : i + 1];
  const T side = is_above ? 1 : -1;
  BITS near = TO_BITS(SMALLEST);
  BITS far = TO_BITS(limit);
  for (int bit = 1; bit < 8 * sizeof(T); ++bit) {
    const BITS middle = far - (far - near) / 2;
    const T value = secular_function(poles, count, anchor, side * FROM_BITS(middle), shared);
    far = side * value >= 0 ? middle : far;
    near = side * value >= 0 ? near : middle;
  }
  if (ITEM == 0) {
    roots[i] = anchor;
    roots[count + i] = side * FROM_BITS(far);
  }
}

// Replaces the weights by those for which the roots are exact, as Gu and Eisenstat do, so that the
// vectors come out orthogonal. A group takes a weight.
KERNEL(GROUP) fit_weights(global T* poles, int count, global const T* roots) {
  local T shared[GROUP];
  const int j = GROUP_ID;
  const T pole = poles[j];
  T square = 1;
  for (int i = ITEM; i < count; i += GROUP) {
    square *= gap_of_squares(pole, roots[i], roots[count + i]) /
              (i == count - 1 ? 1 : gap_of_squares(pole, poles[i < j ? i : i + 1], 0));
  }
  shared[ITEM] = square;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ITEM != 0) return;
  for (int item = 1; item < GROUP; ++item) square *= shared[item];
  poles[count + j] = copysign(sqrt(fabs(square)), poles[count + j]);
}

// Scaled so that the squares neither overflow nor vanish.
INLINE T vector_element(global const T* poles, int count, int j, T anchor, T shift, int is_left) {
  const T ratio = poles[count + j] / gap_of_squares(poles[j], anchor, shift);
  return is_left ? (j == 0 ? -1 : poles[j] * ratio) : fabs(shift) * ratio;
}

// A group writes one vector as a row of `out`, which starts as zeros, with element j at places[j].
// Those after the first `count` are unit vectors.
KERNEL(GROUP)
form_vectors(global const T* poles, int count, global const T* roots, global const int* places,
             int is_left, global T* out, long size) {
  local T shared[GROUP];
  const int i = GROUP_ID;
  const int length = i < count ? count : 0;
  const T anchor = roots[min(i, count - 1)];
  const T shift = roots[count + min(i, count - 1)];
  T squares = 0;
  for (int j = ITEM; j < length; j += GROUP) {
    const T element = vector_element(poles, count, j, anchor, shift, is_left);
    squares = fma(element, element, squares);
  }
  const T scale = 1 / sqrt(group_sum(squares, shared));
  for (int j = ITEM; j < length; j += GROUP) {
    out[i + places[j] * size] = scale * vector_element(poles, count, j, anchor, shift, is_left);
  }
  if (i >= count && ITEM == 0) out[i + places[i] * size] = 1;
}

// A work-item undoes the deflating rotations in one of those rows. Their cosines and sines follow
// the weights, and their pairs of places follow `all_places` places.
KERNEL(GROUP)
rotate_back(global const T* poles, int count, global const int* places, int all_places,
            int first_rotation, int rotations, global T* out, long size) {
  if (get_global_id(0) >= size) return;
  out += get_global_id(0);
  for (int k = rotations - 1; k >= first_rotation; --k) {
    global T* emptied = out + places[all_places + 2 * k] * size;
    global T* kept = out + places[all_places + 2 * k + 1] * size;
    const T cosine = poles[2 * (count + k)];
    const T sine = poles[2 * (count + k) + 1];
    const T first = *emptied;
    const T second = *kept;
    *emptied = fma(cosine, first, sine * second);
    *kept = fma(cosine, second, -sine * first);
  }
}
