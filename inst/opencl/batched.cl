// Products and factorisations of many small matrices. Work-items share nothing: each has a matrix,
// a column or a few elements to itself.
//
// A stack holds `count` matrices. If INTERLEAVED, the same element of each lies side by side, so
// that neighbouring work-items read neighbouring elements. The sums are dot products, which write
// once for many reads.

#include "batched_common.cl"

#define ITEM ((long)group_id(0) * GROUP + get_local_id(0))
#define STEP (INTERLEAVED ? count : 1)
// Moves a pointer from a stack to its matrix `slice`.
#define PICK(stack, size) stack += INTERLEAVED ? slice : slice * (size)
#define AT(matrix, i, j) matrix[((i) + (j) * (long)rows) * STEP]
#define IN(vector, i) vector[(i)*STEP]

INLINE T minus_dot(T start, global const T* a, long a_step, global const T* b, long b_step, int n) {
#pragma unroll 4
  for (int k = 0; k < n; ++k) start = fma(-a[k * a_step], b[k * b_step], start);
  return start;
}

INLINE T largest_size(global const T* x, long step, long n) {
  T largest = 0;
  for (long k = 0; k < n; ++k) largest = larger(largest, fabs(x[k * step]));
  return largest;
}

INLINE void exchange(global T* a, global T* b, long step, int n) {
  for (int k = 0; k < n; ++k) {
    const T held = a[k * step];
    a[k * step] = b[k * step];
    b[k * step] = held;
  }
}

// A work-item has SPAN neighbouring columns of the result, in `height` rows that lie far apart.
INLINE void multiply_tile(global const T* left, global const T* right, global T* out, long count,
                          int rows, int columns, int depth, bool left_transposed,
                          bool right_transposed, int height) {
  const int spacing = (rows + height - 1) / height;
  const int tiles = spacing * ((columns + SPAN - 1) / SPAN);
  const long slice = ITEM / tiles;
  if (slice >= count) return;
  const int place = ITEM - slice * tiles;
  const int top = place % spacing;
  const int first = place / spacing * SPAN;
  left += slice * rows * depth;
  right += slice * columns * depth;
  T sums[SPAN][SPAN] = {{0}};
  for (int k = 0; k < depth; ++k) {
    T factors[SPAN];
    EACH_LANE (SPAN) {
      const int j = min(first + u, columns - 1);
      factors[u] = right[right_transposed ? j + k * columns : k + j * depth];
    }
    UNROLL for (int v = 0; v < SPAN; ++v) {
      if (v >= height) continue;
      const int i = min(top + v * spacing, rows - 1);
      const T factor = left[left_transposed ? k + i * depth : i + k * rows];
      EACH_LANE (SPAN) sums[v][u] = fma(factor, factors[u], sums[v][u]);
    }
  }
  UNROLL for (int v = 0; v < SPAN; ++v) {
    const int i = top + v * spacing;
    EACH_LANE (SPAN) {
      if (v < height && i < rows && first + u < columns) {
        out[(slice * columns + first + u) * rows + i] = sums[v][u];
      }
    }
  }
}

// The stacks of these two are never interleaved.
KERNEL(GROUP)
multiply_each(global const T* left, global const T* right, global T* out, long count, int rows,
              int columns, int depth, int left_transposed, int right_transposed) {
  multiply_tile(left, right, out, count, rows, columns, depth, left_transposed, right_transposed,
                1);
}

KERNEL(GROUP)
multiply_tall_each(global const T* left, global const T* right, global T* out, long count, int rows,
                   int columns, int depth, int left_transposed, int right_transposed) {
  multiply_tile(left, right, out, count, rows, columns, depth, left_transposed, right_transposed,
                SPAN);
}

KERNEL(GROUP) cholesky_each(global T* a, long count, int rows, global int* failed) {
  const long slice = ITEM;
  if (slice >= count) return;
  PICK(a, rows * rows);
  int is_positive = 1;
  for (int j = 0; j < rows; ++j) {
    for (int i = 0; i <= j; ++i) {
      const T rest = minus_dot(AT(a, i, j), &AT(a, 0, i), STEP, &AT(a, 0, j), STEP, i);
      AT(a, i, j) = i < j ? rest / AT(a, i, i) : sqrt(rest);
      if (i == j && !(rest > 0)) is_positive = 0;
    }
    for (int i = j + 1; i < rows; ++i) AT(a, i, j) = 0;
  }
  failed[slice] = !is_positive;
}

INLINE void solve_lower(global const T* a, global T* x, long count, int rows, bool is_unit) {
  for (int i = 0; i < rows; ++i) {
    const T rest = minus_dot(IN(x, i), &AT(a, i, 0), rows * STEP, x, STEP, i);
    IN(x, i) = is_unit ? rest : rest / AT(a, i, i);
  }
}

INLINE void solve_upper(global const T* a, global T* x, long count, int rows) {
  for (int i = rows - 1; i >= 0; --i) {
    const int last = rows - 1;
    IN(x, i) = minus_dot(IN(x, i), &AT(a, i, last), -rows * STEP, &IN(x, last), -STEP, last - i) /
               AT(a, i, i);
  }
}

// The condition number of LU factors whose product has this 1-norm, or a bound on it that is below
// `enough`. The bound solves with the factors' sizes in place of their elements.
INLINE T condition(global const T* a, global T* x, long count, int rows, T norm, T enough) {
  for (int j = 0; j < rows; ++j) {
    T sum = norm;
    for (int i = 0; i < j; ++i) sum += fabs(AT(a, i, j)) * IN(x, i);
    IN(x, j) = sum / fabs(AT(a, j, j));
  }
  for (int j = rows - 1; j >= 0; --j) {
    T sum = IN(x, j);
    for (int i = j + 1; i < rows; ++i) sum += fabs(AT(a, i, j)) * IN(x, i);
    IN(x, j) = sum;
  }
  const T bound = largest_size(x, STEP, rows);
  if (bound < enough) return bound;

  // Right sides of this size keep the solutions in range however the matrix is scaled.
  const T unit = sqrt(norm);
  T largest = 0;
  for (int j = 0; j < rows; ++j) {
    for (int i = 0; i < rows; ++i) IN(x, i) = i == j ? unit : 0;
    solve_lower(a, x, count, rows, true);
    solve_upper(a, x, count, rows);
    T sum = 0;
    for (int i = 0; i < rows; ++i) sum += fabs(IN(x, i));
    largest = larger(largest, sum);
  }
  return largest * unit;
}

// With partial pivoting. A matrix fails if a pivot is 0 or if, where there is `work` to find it in,
// its condition number reaches `most_condition`.
KERNEL(GROUP)
lu_each(global T* a, long count, int rows, global long* row_order, global T* log_moduli,
        global int* signs, global int* failed, global T* work, T most_condition,
        int refuses_missing) {
  const long slice = ITEM;
  if (slice >= count) return;
  PICK(a, rows * rows);
  PICK(row_order, rows);
  for (int i = 0; i < rows; ++i) IN(row_order, i) = i;
  T norm = 0;
  T log_modulus = 0;
  int sign_changes = 0;
  bool is_singular = false;
  for (int j = 0; j < rows; ++j) {
    T column_norm = 0;
    T pivot = 0;
    int pivot_row = j;
    for (int i = 0; i < rows; ++i) {
      const T given = AT(a, i, j);
      column_norm += fabs(given);
      const T rest = minus_dot(given, &AT(a, i, 0), rows * STEP, &AT(a, 0, j), STEP, min(i, j));
      AT(a, i, j) = rest;
      if (i == j || (i > j && fabs(rest) > fabs(pivot))) {
        pivot = rest;
        pivot_row = i;
      }
    }
    norm = larger(norm, column_norm);
    if (pivot_row != j) {
      exchange(&AT(a, j, 0), &AT(a, pivot_row, 0), rows * STEP, rows);
      const long held = IN(row_order, j);
      IN(row_order, j) = IN(row_order, pivot_row);
      IN(row_order, pivot_row) = held;
    }
    sign_changes += (pivot_row != j) + (pivot < 0);
    log_modulus += log(fabs(pivot));
    is_singular = is_singular || pivot == 0;
    for (int i = j + 1; i < rows && pivot != 0; ++i) AT(a, i, j) /= pivot;
  }
  log_moduli[slice] = is_singular ? -INFINITY : log_modulus;
  signs[slice] = is_singular || sign_changes % 2 == 0 ? 1 : -1;
  if (!is_singular && work != 0 && (refuses_missing || !isnan(norm))) {
    PICK(work, rows);
    is_singular = !(condition(a, work, count, rows, norm, most_condition) < most_condition);
  }
  failed[slice] = is_singular;
}

#define SLICE_OF_ITEM(columns) (INTERLEAVED ? ITEM % count : ITEM / (columns))
#define COLUMN_OF_ITEM(columns) (INTERLEAVED ? ITEM / count : ITEM % (columns))

// A work-item has one right side. With `row_order`, `a` holds LU factors; otherwise one triangle,
// which fails if its diagonal has a zero. With no `b` the right sides are the identity's.
KERNEL(GROUP)
substitute_each(global const T* a, global const T* b, global T* x, long count, int rows,
                int columns, global const long* row_order, int is_upper, global int* failed) {
  if (ITEM >= count * columns) return;
  const long slice = SLICE_OF_ITEM(columns);
  const long column = COLUMN_OF_ITEM(columns);
  const bool is_lu = row_order != 0;
  PICK(a, rows * rows);
  PICK(x, (long)rows * columns);
  if (b != 0) PICK(b, (long)rows * columns);
  if (is_lu) PICK(row_order, rows);
  x = &AT(x, 0, column);
  for (int i = 0; i < rows; ++i) {
    const long row = is_lu ? IN(row_order, i) : i;
    IN(x, i) = b != 0 ? AT(b, row, column) : (T)(row == column ? 1 : 0);
  }
  if (is_lu || !is_upper) solve_lower(a, x, count, rows, is_lu);
  if (is_lu || is_upper) solve_upper(a, x, count, rows);
  if (is_lu || column != 0) return;
  int has_zero = 0;
  for (int i = 0; i < rows; ++i) has_zero |= AT(a, i, i) == 0;
  failed[slice] = has_zero;
}

#include "batched_orthogonal.cl"
