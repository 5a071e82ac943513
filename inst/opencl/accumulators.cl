// The running state of the reduction that SUM, PRODUCT, MIN, MAX, WHICH_MIN or WHICH_MAX
// selects. Each defines:
//   Partial, RESULT            its state, and the type stored at the end
//   reset(), combine()         make a state that of no elements; take in that of a later run
//   is_usual(x)                whether add_usual() can take x; it cannot take NA or NaN
//   add_usual(), add_any()     take in one element that is not missing
//   conclude(state, count)     the result, of `count` such elements
//
// States are updated in place: see prelude.cl on assigning structs.

#if SUM && IS_REAL

// R sums in extended precision. `error` stands in for its digits, and `large`, which holds huge
// terms scaled down, for its range.
typedef struct {
  T sum, error, large;
} Partial;
#define RESULT T
#define HEADROOM K(0x1p48)

INLINE void reset(Partial* state) { state->sum = state->error = state->large = 0; }
INLINE bool is_usual(T x) { return fabs(x) <= LARGEST / HEADROOM; }

INLINE void add_usual(Partial* state, T x, long place) {
  const T sum = state->sum + x;
  const T added = sum - state->sum;
  state->error += (state->sum - (sum - added)) + (x - added);
  state->sum = sum;
}

INLINE void add_any(Partial* state, T x, long place) {
  add_usual(state, is_usual(x) ? x : 0, place);
  state->large += is_usual(x) ? 0 : x * (1 / HEADROOM);
}

INLINE void combine(Partial* state, Partial later) {
  add_usual(state, later.sum, 0);
  state->error += later.error;
  state->large += later.large;
}

INLINE RESULT conclude(Partial state, long count) {
  return state.sum + state.error + state.large * HEADROOM;
}

// Dividing the remainder too makes the mean of equal numbers that number.
INLINE RESULT mean_of(Partial state, long count) {
  const T mean = state.sum / count;
  return mean + (fma(-mean, (T)count, state.sum) + state.error) / count +
         state.large / count * HEADROOM;
}

#else

INLINE bool is_usual(T x) { return !FN(is_missing)(x); }
#define add_any add_usual

#if SUM

typedef long Partial;
#define RESULT long
#define RESULT_NA NA_long
INLINE void reset(Partial* state) { *state = 0; }
INLINE void add_usual(Partial* state, T x, long place) { *state += x; }
INLINE void combine(Partial* state, Partial later) { *state += later; }
INLINE RESULT conclude(Partial state, long count) { return state; }

#elif PRODUCT

// The exponent is kept apart, so that no order of the factors overflows before the end.
typedef struct {
  long exponent;
  T fraction;
} Partial;
#define RESULT T

INLINE void reset(Partial* state) {
  state->exponent = 0;
  state->fraction = 1;
}

INLINE bool is_moderate(T x) { return fabs(x) >= K(0x1p-60) && fabs(x) <= K(0x1p60); }

INLINE void moderate(Partial* x) {
  if (is_moderate(x->fraction) || x->fraction == 0 || !isfinite(x->fraction)) return;
  int exponent = 0;
  x->fraction = frexp(x->fraction, &exponent);
  x->exponent += exponent;
}

INLINE void combine(Partial* state, Partial later) {
  state->exponent += later.exponent;
  state->fraction *= later.fraction;
  moderate(state);
}

INLINE void add_usual(Partial* state, T x, long place) {
  Partial factor = {0, x};
  moderate(&factor);
  combine(state, factor);
}

INLINE RESULT conclude(Partial state, long count) {
  return ldexp(state.fraction, (int)clamp(state.exponent, -4096L, 4096L));
}

#else

#if IS_REAL
#define FARTHEST INFINITY
#else
#define FARTHEST LARGEST
#endif
#if MIN || WHICH_MIN
#define BEATS <
#define WORST FARTHEST
#else
#define BEATS >
#define WORST (-FARTHEST)
#endif

#if MIN || MAX

typedef T Partial;
#define RESULT STORED
#define RESULT_NA PACK(NA)
INLINE void reset(Partial* state) { *state = WORST; }
INLINE void combine(Partial* state, Partial later) {
  *state = later BEATS(*state) ? later : *state;
}
INLINE void add_usual(Partial* state, T x, long place) { combine(state, x); }
INLINE RESULT conclude(Partial state, long count) {
  return PACK(count == 0 && !IS_REAL ? NA : state);
}

#else

typedef struct {
  long place;
  T value;
} Partial;
#define RESULT long
#define RESULT_NA NA_long

INLINE void reset(Partial* state) {
  state->place = LONG_MAX;
  state->value = WORST;
}

INLINE void add_usual(Partial* state, T x, long place) {
  const T best = state->value;
  const long best_place = state->place;
  const bool wins = x BEATS best || (x == best && place < best_place);
  state->place = wins ? place : best_place;
  state->value = wins ? x : best;
}

INLINE void combine(Partial* state, Partial later) { add_usual(state, later.value, later.place); }

INLINE RESULT conclude(Partial state, long count) { return count == 0 ? NA_long : state.place; }

#endif
#endif
#endif

// The state, with what was missing: twice the count of such elements, plus 1 if any was NA.
typedef struct {
  long missing;
  Partial partial;
} Accumulator;

INLINE void clear(Accumulator* total) {
  total->missing = 0;
  reset(&total->partial);
}

INLINE void accumulate(Accumulator* total, T x, long place) {
  if (is_usual(x)) {
    add_usual(&total->partial, x, place);
  } else if (FN(is_missing)(x)) {
    total->missing = (total->missing + 2) | FN(is_na)(x);
  } else {
    add_any(&total->partial, x, place);
  }
}

INLINE void absorb(Accumulator* total, Accumulator later) {
  total->missing = ((total->missing & ~1L) + later.missing) | (total->missing & 1);
  combine(&total->partial, later.partial);
}

// Bit 0 of the options removes what is missing, and bit 1 makes a sum a mean.
INLINE RESULT result_of(Accumulator total, long extent, uint options) {
  if (total.missing == 0 || (options & 1)) {
    const long count = extent - total.missing / 2;
#if SUM && IS_REAL
    if (options & 2) return mean_of(total.partial, count);
#endif
    return conclude(total.partial, count);
  }
#if IS_REAL && !(WHICH_MIN || WHICH_MAX)
  return total.missing & 1 ? NA : NAN;
#else
  return RESULT_NA;
#endif
}
