// Sums of a[i + j * a_stride] * b[i * b_step + j * b_stride] for each row i or each column j, where
// b_step is 0 or 1. A CPU's one work-item reads both in order, eight elements at a time, and keeps
// the rounding errors as accumulators.cl does. A sum that is not usual is done again with that
// file.

#define T8 JOIN(T, 8)
#define LANES 8
// Memory serves several distant streams faster than one.
#define COLUMNS_AT_ONCE 8
#define STREAMS 4
#define SHORT_COLUMN 24  // Below this, adding up the lanes would take most of the time.

typedef struct {
  global const T* values;
  long step, stride;
  long end;  // Elements before this may be read.
} Factor;

// Lanes past the end of a column hold whatever follows it.
INLINE T8 eight(Factor x, long row, long column) {
  if (x.step == 0) return x.values[column * x.stride];
  const long first = row + column * x.stride;
  if (first + LANES <= x.end) return vload8(0, x.values + first);
  T rest[LANES];
  EACH_LANE (LANES) rest[u] = first + u < x.end ? x.values[first + u] : 0;
  return vload8(0, rest);
}

INLINE T8 eight_across(Factor x, long row, long column) {
  global const T* first = x.values + row * x.step + column * x.stride;
  if (x.stride == 0) return *first;
  T lanes[LANES];
  EACH_LANE (LANES) lanes[u] = first[u * x.stride];
  return vload8(0, lanes);
}

#define ADD(Type, sum, error, term)                \
  {                                                \
    const Type x = term;                           \
    const Type next = sum + x;                     \
    const Type added = next - sum;                 \
    error += (sum - (next - added)) + (x - added); \
    sum = next;                                    \
  }

#define PARAMETERS                                                                      \
  global T *out, global Accumulator *partials, long rows, long columns, long tile_rows, \
      long tile_columns, int remove_missing, global const T *a_values, long a_offset,   \
      long a_stride, global const T *b_values, long b_offset, long b_step, long b_stride

#define FACTOR(values, step, stride) \
  { values, step, stride, (rows - 1) * (step) + (columns - 1) * (stride) + 1 }

// Stores the sum of the terms from `first` to `end` of one row or column.
INLINE void finish(T sum, T error, Factor a, Factor b, bool is_row, long output, long first,
                   long end, int remove_missing, global T* out, global Accumulator* partial) {
  Accumulator total;
  clear(&total);
  if (is_usual(fabs(sum) + fabs(error))) {
    total.partial.sum = sum;
    total.partial.error = error;
  } else {
    for (long place = first; place < end; ++place) {
      const long i = is_row ? output : place;
      const long j = is_row ? place : output;
      accumulate(&total, a.values[i + j * a.stride] * b.values[i * b.step + j * b.stride], place);
    }
  }
  if (partial != 0) {
    partial[output] = total;
  } else {
    out[output] = result_of(total, end, remove_missing);
  }
}

// The same for `count` neighbouring rows or columns.
INLINE void finish_lanes(T8 sums, T8 errors, int count, Factor a, Factor b, bool is_row,
                         long output, long first, long end, int remove_missing, global T* out,
                         global Accumulator* partial) {
  if (partial == 0 && count == LANES && all(fabs(sums) + fabs(errors) <= LARGEST / HEADROOM)) {
    vstore8(sums + errors, 0, out + output);
    return;
  }
  T sum[LANES], error[LANES];
  vstore8(sums, 0, sum);
  vstore8(errors, 0, error);
  for (int u = 0; u < count; ++u) {
    finish(sum[u], error[u], a, b, is_row, output + u, first, end, remove_missing, out, partial);
  }
}

KERNEL(GROUP) row_dots(PARAMETERS) {
  const Factor a = FACTOR(a_values + a_offset, 1, a_stride);
  const Factor b = FACTOR(b_values + b_offset, b_step, b_stride);
  const long first_row = group_id(0) * tile_rows;
  const long height = min(tile_rows, rows - first_row);
  const long first = group_id(1) * tile_columns;
  const long end = min(first + tile_columns, columns);
  T8 sums[MOST_TILE_ROWS / LANES], errors[MOST_TILE_ROWS / LANES];
  for (int i = 0; LANES * i < height; ++i) sums[i] = errors[i] = 0;

#define ADD_COLUMNS(count)                                                             \
  for (int i = 0; LANES * i < height; ++i) {                                           \
    const long row = first_row + LANES * i;                                            \
    T8 sum = sums[i], error = errors[i];                                               \
    EACH_LANE (count) ADD(T8, sum, error, eight(a, row, j + u) * eight(b, row, j + u)) \
    sums[i] = sum;                                                                     \
    errors[i] = error;                                                                 \
  }
  long j = first;
  for (; j + COLUMNS_AT_ONCE <= end; j += COLUMNS_AT_ONCE) ADD_COLUMNS(COLUMNS_AT_ONCE)
  for (; j < end; ++j) ADD_COLUMNS(1)

  for (int i = 0; LANES * i < height; ++i) {
    finish_lanes(sums[i], errors[i], min((long)LANES, height - LANES * i), a, b, true,
                 first_row + LANES * i, first, end, remove_missing, out,
                 partials != 0 ? partials + group_id(1) * rows : 0);
  }
}

KERNEL(GROUP) column_dots(PARAMETERS) {
  const Factor a = FACTOR(a_values + a_offset, 1, a_stride);
  const Factor b = FACTOR(b_values + b_offset, b_step, b_stride);
  const long first = group_id(1) * tile_rows;
  const long end = min(first + tile_rows, rows);
  const long end_column = min((long)(group_id(0) + 1) * tile_columns, columns);
  const long whole_end = end - (end - first) % LANES;
  const T8 lanes = (T8)(0, 1, 2, 3, 4, 5, 6, 7);
  long j = group_id(0) * tile_columns;
  for (; rows < SHORT_COLUMN && j + LANES <= end_column; j += LANES) {
    T8 sums = 0, errors = 0;
    for (long i = 0; i < rows; ++i)
      ADD(T8, sums, errors, eight_across(a, i, j) * eight_across(b, i, j))
    finish_lanes(sums, errors, LANES, a, b, false, j, 0, rows, remove_missing, out, 0);
  }
  for (; j < end_column; ++j) {
    T8 sum = 0, error = 0;
    const long spacing = (end - first) / (STREAMS * LANES) * LANES;
    global const T* column = a.values + j * a.stride;
    for (long i = first; i < first + spacing; i += LANES) {
      EACH_LANE (STREAMS)
        ADD(T8, sum, error, vload8(0, column + i + u * spacing) * eight(b, i + u * spacing, j))
    }
    for (long i = first + STREAMS * spacing; i < whole_end; i += LANES) {
      ADD(T8, sum, error, eight(a, i, j) * eight(b, i, j))
    }
    if (whole_end < end) {
      const T8 last = eight(a, whole_end, j) * eight(b, whole_end, j);
      ADD(T8, sum, error, select((T8)0, last, lanes < (T)(end - whole_end)))
    }
    JOIN(T, 4) sum4 = sum.lo, error4 = error.lo + error.hi;
    ADD(JOIN(T, 4), sum4, error4, sum.hi)
    JOIN(T, 2) sum2 = sum4.lo, error2 = error4.lo + error4.hi;
    ADD(JOIN(T, 2), sum2, error2, sum4.hi)
    T sum1 = sum2.lo, error1 = error2.lo + error2.hi;
    ADD(T, sum1, error1, sum2.hi)
    finish(sum1, error1, a, b, false, j, first, end, remove_missing, out,
           partials != 0 ? partials + group_id(1) * columns : 0);
  }
}

KERNEL(GROUP)
add_parts(global T* out, global const Accumulator* partials, long outputs, long extent, long parts,
          int remove_missing) {
  for (long output = 0; output < outputs; ++output) {
    Accumulator total;
    clear(&total);
    for (long part = 0; part < parts; ++part) absorb(&total, partials[part * outputs + output]);
    out[output] = result_of(total, extent, remove_missing);
  }
}
