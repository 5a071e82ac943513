// The running state of the reduction that SUM, MEAN, PRODUCT, MIN, MAX, WHICH_MIN or WHICH_MAX
// selects. Each defines:
//   Partial, RESULT            its state, and the type stored at the end
//   empty(), combine(a, b)     the state of no elements, and of two runs
//   is_usual(x)                whether add_usual() can take x; it cannot take NA or NaN
//   add_usual(), add_any()     take in one element that is not missing
//   conclude(state, count)     the result, of `count` such elements

#if (SUM || MEAN) && IS_REAL

// R sums in extended precision. `error` stands in for its digits, and `large`, which holds huge
// terms scaled down, for its range.
typedef struct {
  T sum, error, large;
} Partial;
#define RESULT T
#define HEADROOM K(0x1p48)

INLINE Partial empty() { return (Partial){0, 0, 0}; }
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

INLINE Partial combine(Partial a, Partial b) {
  add_usual(&a, b.sum, 0);
  return (Partial){a.sum, a.error + b.error, a.large + b.large};
}

INLINE RESULT conclude(Partial state, long count) {
#if MEAN
  // Dividing the remainder too makes the mean of equal numbers that number.
  const T mean = state.sum / count;
  return mean + (fma(-mean, (T)count, state.sum) + state.error) / count +
         state.large / count * HEADROOM;
#else
  return state.sum + state.error + state.large * HEADROOM;
#endif
}

#else

INLINE bool is_usual(T x) { return !FN(is_missing)(x); }
#define add_any add_usual

#if SUM

typedef long Partial;
#define RESULT long
#define RESULT_NA NA_long
INLINE Partial empty() { return 0; }
INLINE void add_usual(Partial* state, T x, long place) { *state += x; }
INLINE Partial combine(Partial a, Partial b) { return a + b; }
INLINE RESULT conclude(Partial state, long count) { return state; }

#elif PRODUCT

// The exponent is kept apart, so that no order of the factors overflows before the end.
typedef struct {
  long exponent;
  T fraction;
} Partial;
#define RESULT T

INLINE Partial empty() { return (Partial){0, 1}; }

INLINE bool is_moderate(T x) { return fabs(x) >= K(0x1p-60) && fabs(x) <= K(0x1p60); }

INLINE Partial moderated(Partial x) {
  if (is_moderate(x.fraction) || x.fraction == 0 || !isfinite(x.fraction)) return x;
  int exponent = 0;
  x.fraction = frexp(x.fraction, &exponent);
  x.exponent += exponent;
  return x;
}

INLINE Partial combine(Partial a, Partial b) {
  return moderated((Partial){a.exponent + b.exponent, a.fraction * b.fraction});
}

INLINE void add_usual(Partial* state, T x, long place) {
  *state = combine(*state, moderated((Partial){0, x}));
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
INLINE Partial empty() { return WORST; }
INLINE Partial combine(Partial a, Partial b) { return b BEATS a ? b : a; }
INLINE void add_usual(Partial* state, T x, long place) { *state = combine(*state, x); }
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
INLINE Partial empty() { return (Partial){LONG_MAX, WORST}; }

INLINE Partial combine(Partial a, Partial b) {
  const bool second = b.value BEATS a.value || (b.value == a.value && b.place < a.place);
  return (Partial){second ? b.place : a.place, second ? b.value : a.value};
}

INLINE void add_usual(Partial* state, T x, long place) {
  *state = combine(*state, (Partial){place, x});
}

INLINE RESULT conclude(Partial state, long count) { return count == 0 ? NA_long : state.place; }

#endif
#endif
#endif

// The state, with what was missing: twice the count of such elements, plus 1 if any was NA.
typedef struct {
  long missing;
  Partial partial;
} Accumulator;

INLINE Accumulator no_elements() { return (Accumulator){0, empty()}; }

INLINE void accumulate(Accumulator* total, T x, long place) {
  if (is_usual(x)) {
    add_usual(&total->partial, x, place);
  } else if (FN(is_missing)(x)) {
    total->missing = (total->missing + 2) | FN(is_na)(x);
  } else {
    add_any(&total->partial, x, place);
  }
}

INLINE Accumulator merged(Accumulator a, Accumulator b) {
  const long missing = ((a.missing & ~1L) + b.missing) | (a.missing & 1);
  return (Accumulator){missing, combine(a.partial, b.partial)};
}

INLINE RESULT result_of(Accumulator total, long extent, int remove_missing) {
  if (total.missing == 0 || remove_missing) {
    return conclude(total.partial, extent - total.missing / 2);
  }
#if IS_REAL && !(WHICH_MIN || WHICH_MAX)
  return total.missing & 1 ? NA : NAN;
#else
  return RESULT_NA;
#endif
}
