// The start of every program.
//
// Never assign or return a private struct whose fields are written again before the next branch, as
// in an unrolled loop. Mesa overlooks the copy, and drops the earlier writes as unused.

#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define double double_is_not_available  // Even where a test only pretends so.
#endif
// R rounds after every operation. Kernels that want a fused multiply-add ask for one.
#pragma OPENCL FP_CONTRACT OFF

#define JOIN_TOKENS(left, right) left##right
#define JOIN(left, right) JOIN_TOKENS(left, right)
#ifndef INLINE  // A simulator may need plain functions.
#define INLINE static inline __attribute__((always_inline))
#endif
// For long functions, which would otherwise be compiled again for every lane.
#define CALLED static __attribute__((noinline))
#define KERNEL(group) kernel __attribute__((reqd_work_group_size(group, 1, 1))) void
#define UNROLL _Pragma("unroll")
#define EACH_LANE(lanes) UNROLL for (int u = 0; u < (lanes); ++u)

// R marks a real NA by 1954 in the low bits of a NaN.
#define NA_int INT_MIN
#define NA_long LONG_MIN
#define NA_float as_float(0x7fc007a2)
#define NA_double as_double(0x7ff80000000007a2L)

INLINE bool is_na_int(int x) { return x == NA_int; }
INLINE bool is_na_long(long x) { return x == NA_long; }
INLINE bool is_na_float(float x) { return (as_uint(x) & 0x7fbfffff) == 0x7f8007a2; }

// NA or NaN.
#define is_missing_int is_na_int
#define is_missing_long is_na_long
#define is_missing_float isnan
#define is_missing_double isnan

#if HAS_DOUBLE
INLINE bool is_na_double(double x) {
  return (as_ulong(x) & 0x7ff00000ffffffffUL) == 0x7ff00000000007a2UL;
}
#endif

#include "rounded.cl"

// Between a buffer and a register. A logical is one byte in a buffer and an int in a register.
INLINE int UNPACK_logical(char x) { return x < 0 ? NA_int : x; }
INLINE char PACK_logical(int x) { return x < 0 ? CHAR_MIN : x; }
#define UNPACK_integer(x) (x)
#define UNPACK_index(x) (x)
#define UNPACK_float(x) (x)
#define UNPACK_double(x) (x)
#define PACK_integer(x) (x)
#define PACK_index(x) (x)
#define PACK_float(x) (x)
#define PACK_double(x) (x)

// These change nothing where size_t has 32 bits, and let tests stand in for such a device.
#if ADDRESS_BITS == 32
#define get_global_id(dimension) ((uint)get_global_id(dimension))
#define get_global_offset(dimension) ((uint)get_global_offset(dimension))
#define get_group_id(dimension) ((uint)get_group_id(dimension))
#define get_local_id(dimension) ((uint)get_local_id(dimension))
#endif

// get_group_id(), in a launch that may have been cut into slices.
#define group_id(dimension) \
  (get_group_id(dimension) + get_global_offset(dimension) / ((dimension) == 0 ? GROUP : 1))

// Division by a number that is fixed for the launch: see Divisor in expression.h.
INLINE long divide(long dividend, ulong multiplier, ulong shift) {
  return mul_hi((ulong)dividend << 1, multiplier) >> shift;
}

// 31 bits that look random, by the mixing function of SplitMix64.
INLINE int scramble(ulong position, ulong seed) {
  ulong bits = (position + (seed << 32)) * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
  return (bits ^ bits >> 27) * 0x94d049bb133111ebUL >> 33;
}

// The word is null where no operation can warn.
INLINE void report(uint status, global uint* status_word) {
  if (status != 0 && status_word != 0) atomic_or(status_word, status);
}
