// The QR and eigenvalue kernels of batched.cl. A matrix fails if an element is not finite.

INLINE T euclidean_norm(global const T* x, long step, int n) {
  const T largest = largest_size(x, step, n);
  if (largest == 0) return 0;
  T sum = 0;
  for (int k = 0; k < n; ++k) {
    const T scaled = x[k * step] / largest;
    sum = fma(scaled, scaled, sum);
  }
  return largest * sqrt(sum);
}

// Reflects the `n` elements of `y` in the vector that is `head` and then the rest of `v`.
INLINE void reflect(global T* y, T head, global const T* v, long step, int n, T half_square) {
  T sum = head * y[0];
  for (int k = 1; k < n; ++k) sum = fma(v[k * step], y[k * step], sum);
  const T amount = -sum / half_square;
  y[0] = fma(amount, head, y[0]);
  for (int k = 1; k < n; ++k) y[k * step] = fma(amount, v[k * step], y[k * step]);
}

// In the form of linalg/qr.h. Until a column is reflected, its head is the norm that it had.
KERNEL(GROUP)
qr_each(global T* a, long count, int rows, int columns, T tolerance, global T* heads,
        global long* ranks, global long* pivot, global int* failed) {
  const long slice = ITEM;
  if (slice >= count) return;
  PICK(a, (long)rows * columns);
  PICK(heads, columns);
  PICK(pivot, columns);
  failed[slice] = !isfinite(largest_size(a, STEP, (long)rows * columns));
  for (int j = 0; j < columns; ++j) {
    const T norm = euclidean_norm(&AT(a, 0, j), STEP, rows);
    IN(heads, j) = norm == 0 ? 1 : norm;
    IN(pivot, j) = j;
  }
  int kept = columns;
  for (int j = 0; j < min(rows, columns); ++j) {
    T norm = euclidean_norm(&AT(a, j, j), STEP, rows - j);
    for (; j < kept && norm < tolerance * IN(heads, j); --kept) {
      const long moved = IN(pivot, j);
      for (int k = j; k + 1 < columns; ++k) {
        exchange(&AT(a, 0, k), &AT(a, 0, k + 1), STEP, rows);
        exchange(&IN(heads, k), &IN(heads, k + 1), STEP, 1);
        IN(pivot, k) = IN(pivot, k + 1);
      }
      IN(pivot, columns - 1) = moved;
      norm = euclidean_norm(&AT(a, j, j), STEP, rows - j);
    }
    IN(heads, j) = 0;
    if (j == rows - 1 || norm == 0) continue;
    if (AT(a, j, j) < 0) norm = -norm;
    for (int i = j; i < rows; ++i) AT(a, i, j) /= norm;
    const T head = 1 + AT(a, j, j);
    for (int k = j + 1; k < columns; ++k) {
      reflect(&AT(a, j, k), head, &AT(a, j, j), STEP, rows - j, head);
    }
    IN(heads, j) = head;
    AT(a, j, j) = -norm;
  }
  for (int j = rows - 1; j < columns; ++j) IN(heads, j) = fabs(AT(a, rows - 1, j));
  ranks[slice] = min(kept, rows);
}

// A work-item multiplies one column of `y` by the first `used` of `packed_columns` reflectors.
KERNEL(GROUP)
reflect_each(global const T* a, global const T* heads, global T* y, long count, int rows,
             int packed_columns, int columns, int used, int is_transposed) {
  if (ITEM >= count * columns) return;
  const long slice = SLICE_OF_ITEM(columns);
  PICK(a, (long)rows * packed_columns);
  PICK(heads, packed_columns);
  PICK(y, (long)rows * columns);
  y = &AT(y, 0, COLUMN_OF_ITEM(columns));
  for (int turn = 0; turn < used; ++turn) {
    const int j = is_transposed ? turn : used - 1 - turn;
    const T head = IN(heads, j);
    if (head == 0) continue;
    T square = head * head;
    for (int i = j + 1; i < rows; ++i) square = fma(AT(a, i, j), AT(a, i, j), square);
    reflect(&IN(y, j), head, &AT(a, j, j), STEP, rows - j, square / 2);
  }
}

INLINE void turn_pair(global T* first, global T* second, T cosine, T sine) {
  const T x = *first;
  const T y = *second;
  *first = cosine * x - sine * y;
  *second = sine * x + cosine * y;
}

#define LOWER(i, j) AT(a, max(i, j), min(i, j))

// By Jacobi's rotations of the lower half. `vectors` may be null.
KERNEL(GROUP)
eigen_each(global T* a, long count, int rows, global T* values, global T* vectors,
           global int* failed) {
  const long slice = ITEM;
  if (slice >= count) return;
  PICK(a, rows * rows);
  PICK(values, rows);
  if (vectors != 0) PICK(vectors, rows * rows);
  const bool is_finite = isfinite(largest_size(a, STEP, rows * rows));
  T largest = SMALLEST;
  for (int j = 0; j < rows; ++j)
    largest = fmax(largest, largest_size(&AT(a, j, j), STEP, rows - j));
  const int exponent = is_finite ? ilogb(largest) : 0;
  for (int j = 0; j < rows; ++j) {
    for (int i = j; i < rows; ++i) AT(a, i, j) = ldexp(AT(a, i, j), -exponent);
    for (int i = 0; i < rows && vectors != 0; ++i) AT(vectors, i, j) = i == j ? 1 : 0;
  }

  bool has_turned = is_finite;
  for (int sweep = 0; sweep < MOST_SWEEPS && has_turned; ++sweep) {
    has_turned = false;
    for (int p = 0; p < rows; ++p) {
      for (int q = p + 1; q < rows; ++q) {
        const T off = AT(a, q, p);
        const T tangent = jacobi_tangent(AT(a, p, p), AT(a, q, q), off);
        if (tangent == 0) continue;
        has_turned = true;
        const T cosine = 1 / sqrt(fma(tangent, tangent, (T)1));
        const T sine = tangent * cosine;
        AT(a, p, p) -= tangent * off;
        AT(a, q, q) += tangent * off;
        AT(a, q, p) = 0;
        for (int k = 0; k < rows; ++k) {
          if (k != p && k != q) turn_pair(&LOWER(k, p), &LOWER(k, q), cosine, sine);
          if (vectors != 0) turn_pair(&AT(vectors, k, p), &AT(vectors, k, q), cosine, sine);
        }
      }
    }
  }
  failed[slice] = !is_finite || has_turned;

  for (int j = 0; j < rows; ++j) IN(values, j) = ldexp(AT(a, j, j), exponent);
  for (int j = 0; j < rows; ++j) {
    int best = j;
    for (int k = j + 1; k < rows; ++k) best = IN(values, k) > IN(values, best) ? k : best;
    exchange(&IN(values, j), &IN(values, best), STEP, 1);
    if (vectors != 0) exchange(&AT(vectors, 0, j), &AT(vectors, 0, best), STEP, rows);
  }
}
