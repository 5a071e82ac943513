// Names for the type that TYPE selects. Included again each time that TYPE changes.
//   T, STORED   an element in a register and in a buffer; UNPACK and PACK convert
//   FN(name)    the helper `name` for T
//   K(1.5)      a literal of a real T

#undef T
#undef STORED
#undef PACK
#undef UNPACK
#undef IS_REAL
#undef K
#undef EPSILON
#undef LARGEST
#undef SMALLEST
#undef DIGITS
#undef FN
#undef NA

#define FN(name) JOIN(name##_, T)
#define NA JOIN(NA_, T)
#define IS_REAL (TYPE == TYPE_float || TYPE == TYPE_double)

#if TYPE == TYPE_logical
#define STORED char
#define PACK PACK_logical
#define UNPACK UNPACK_logical
#else
#define STORED T
#define PACK(x) (x)
#define UNPACK(x) (x)
#endif

#if TYPE == TYPE_double
#define T double
#define K(literal) literal
#define EPSILON DBL_EPSILON
#define LARGEST DBL_MAX
#define SMALLEST DBL_MIN
#define DIGITS 15
#elif TYPE == TYPE_float
#define T float
#define K(literal) literal##f
#define EPSILON FLT_EPSILON
#define LARGEST FLT_MAX
#define SMALLEST FLT_MIN
#define DIGITS 8
#elif TYPE == TYPE_index
#define T long
#define LARGEST LONG_MAX
#else
#define T int
#define LARGEST INT_MAX
#endif
