// What the kernels of a search share. search/search.cpp says how they fit together.

// Keys are integers in the order of the scores. Below all numbers come NaN, then rows left out.
#define EXCLUDED INT_MIN
#define LOWEST (INT_MIN + 1)

INLINE int key_of_float(float x) {
  if (isnan(x)) return LOWEST;
  return x < 0 ? -as_int(fabs(x)) : as_int(fabs(x));
}
INLINE float float_of_key(int key) { return key < 0 ? -as_float(-key) : as_float(key); }

#ifdef T
#define T4 JOIN(T, 4)
#define key_of JOIN(key_of_, T)
#define score_of JOIN(T, _of_key)

#if TYPE == TYPE_double
#define RESCALE 0x1p600
#define KEY long
#define WIDENED(key) upsample(key, 0U)
#define LEADING(key) ((int)((key) >> 32))
INLINE long key_of_double(double x) {
  if (isnan(x)) return WIDENED(LOWEST);
  return x < 0 ? -as_long(fabs(x)) : as_long(fabs(x));
}
INLINE double double_of_key(long key) { return key < 0 ? -as_double(-key) : as_double(key); }
#else
#define RESCALE 0x1p90f
#define KEY int
#define WIDENED(key) (key)
#define LEADING(key) (key)
#endif

typedef struct __attribute__((aligned(2 * sizeof(KEY)))) {
  KEY key;
  int row;
} Finalist;

// RESCALE, or its inverse, brings the squares of the smallest or the largest numbers into range.
// The factor that gives such a vector length 1 is out of range itself. So it is stored in the
// negative, for the vector times this.
INLINE T prescale(T factor) { return !(factor < 0) ? 1 : factor < -1 ? RESCALE : 1 / RESCALE; }
#define SCALED(factor, x) (fabs(factor) * (prescale(factor) * (x)))

// Elements 4 * word and the three after it, with zeros past the end.
INLINE T4 four(global const T* values, int word, int width) {
  const int left = width - 4 * word;
  if (left <= 0) return 0;
  if (width % 4 == 0) return ((global const T4*)values)[word];
  values += 4 * word;
  return (T4)(values[0], left > 1 ? values[1] : 0, left > 2 ? values[2] : 0,
              left > 3 ? values[3] : 0);
}
#endif

// One for each query.
typedef struct {
  int listed;      // Rows that the bounds have let through. It may pass the list's capacity.
  int finalists;   // The same for exact scores.
  int cutoffs[2];  // Keys that at least k rows reach, by Stage.
} Tally;

// Codes are bytes, four to a word. A block of 32 vectors holds them in chunks of 16 columns, and
// a chunk as 8 x 4 runs: run (g, t) is word t of vectors 4g to 4g + 3. That is the order in which
// 32 work-items feed a tensor core, and each of them reads 16 bytes.
INLINE long word_place(long vector, int word, int chunks) {
  return ((vector / 32 * chunks + word / 4) * 32 + vector % 32 / 4 * 4 + word % 4) * 4 + vector % 4;
}

// With the dot product of a row's codes and a query's, these bound the score: see search_encode.cl.
typedef struct __attribute__((aligned(16))) {
  float scale, bias, error, norm;
} RowTerms;

typedef struct __attribute__((aligned(16))) {
  float scale, per_error, per_norm, unused;
  float per_bias_above, above, per_bias_below, below;
} QueryTerms;

INLINE float upper_bound(int dot, RowTerms row, QueryTerms query) {
  const float rest = fma(query.per_error, row.error, fma(query.per_norm, row.norm, query.above));
  return fma(query.scale, row.scale * dot, fma(query.per_bias_above, row.bias, rest));
}

INLINE float lower_bound(int dot, RowTerms row, QueryTerms query) {
  const float rest = fma(-query.per_error, row.error, fma(-query.per_norm, row.norm, query.below));
  return fma(query.scale, row.scale * dot, fma(query.per_bias_below, row.bias, rest));
}

// `allowed` is null, or a logical for each row.
INLINE bool is_allowed(global const char* allowed, long row) {
  return allowed == 0 || allowed[row] > 0;
}
