// The forward discrete Fourier transform, on separate real and imaginary parts. A null part is 0.
// src/fourier/passes.cpp describes the passes.

#define COMPLEX JOIN(T, 2)
#define LANES 4
#define LARGEST_RADIX 13
#define FINE_ROOTS 256
// A gap after every 16 elements spreads strides that are powers of two over the banks.
#define PADDED(place) ((place) + ((place) >> 4))

INLINE COMPLEX times(COMPLEX z, COMPLEX w) {
  return (COMPLEX)(fma(z.x, w.x, -z.y * w.y), fma(z.x, w.y, z.y * w.x));
}

INLINE COMPLEX over_i(COMPLEX z) { return (COMPLEX)(z.y, -z.x); }

// exp(-2 pi i k / n), for k from 0 to n, where `step` is pi / 2n. Quarter turns are taken off in
// whole numbers, so the error is a rounding or two for any n. Taylor's series is then short, and
// is the same on every device, as sincos() is not.
INLINE COMPLEX root(long k, long n, T step) {
  const int quarters = (int)fma((T)k * step, K(2.5464790894703255), K(0.5));
  const T x = (T)(4 * k - quarters * n) * step;
  const T square = x * x;
  T sine = K(1.0) / K(362880.0);
  T cosine = K(-1.0) / K(3628800.0);
#if TYPE == TYPE_double
  sine = fma(square, 1 / 355687428096000.0, -1 / 1307674368000.0);
  sine = fma(square, sine, 1 / 6227020800.0);
  sine = fma(square, sine, -1 / 39916800.0);
  sine = fma(square, sine, 1 / 362880.0);
  cosine = fma(square, 1 / 20922789888000.0, -1 / 87178291200.0);
  cosine = fma(square, cosine, 1 / 479001600.0);
  cosine = fma(square, cosine, -1 / 3628800.0);
#endif
  sine = fma(square, sine, K(-1.0) / K(5040.0));
  sine = fma(square, sine, K(1.0) / K(120.0));
  sine = fma(square, sine, K(-1.0) / K(6.0));
  sine = fma(square * x, sine, x);
  cosine = fma(square, cosine, K(1.0) / K(40320.0));
  cosine = fma(square, cosine, K(-1.0) / K(720.0));
  cosine = fma(square, cosine, K(1.0) / K(24.0));
  cosine = fma(square, cosine, K(-0.5));
  cosine = fma(square, cosine, K(1.0));
  const COMPLEX turned = (quarters & 1) != 0 ? (COMPLEX)(-sine, -cosine) : (COMPLEX)(cosine, -sine);
  return (quarters & 2) != 0 ? -turned : turned;
}

// Division of numbers that index local memory.
#define RECIPROCAL(divisor) (0x80000000u / (divisor) + 1)
constant uint radix_reciprocals[] = {0,
                                     0,
                                     RECIPROCAL(2),
                                     RECIPROCAL(3),
                                     RECIPROCAL(4),
                                     RECIPROCAL(5),
                                     0,
                                     RECIPROCAL(7),
                                     RECIPROCAL(8),
                                     0,
                                     0,
                                     RECIPROCAL(11),
                                     0,
                                     RECIPROCAL(13)};
INLINE uint quotient(uint dividend, uint reciprocal) { return mul_hi(dividend << 1, reciprocal); }

INLINE COMPLEX element(global const T* real, global const T* imaginary, long place) {
  return (COMPLEX)(real != 0 ? real[place] : 0, imaginary != 0 ? imaginary[place] : 0);
}

// The first FINE_ROOTS powers of a line's root, and then the powers of the next.
INLINE COMPLEX tabled_root(local const COMPLEX* roots, uint k) {
  const COMPLEX fine = roots[k % FINE_ROOTS];
  return k < FINE_ROOTS ? fine : times(fine, roots[FINE_ROOTS + k / FINE_ROOTS]);
}

INLINE void transform_2(COMPLEX* v, int first, int second) {
  const COMPLEX difference = v[first] - v[second];
  v[first] += v[second];
  v[second] = difference;
}

// Both of these leave their results in the order of reversed bits.
INLINE void transform_4(COMPLEX* v, int first) {
  transform_2(v, first, first + 2);
  transform_2(v, first + 1, first + 3);
  v[first + 3] = over_i(v[first + 3]);
  transform_2(v, first, first + 1);
  transform_2(v, first + 2, first + 3);
}

INLINE void transform_8(COMPLEX* v) {
  EACH_LANE (4) transform_2(v, u, u + 4);
  v[5] = (v[5] + over_i(v[5])) * K(0.70710678118654752);
  v[6] = over_i(v[6]);
  v[7] = (over_i(v[7]) - v[7]) * K(0.70710678118654752);
  transform_4(v, 0);
  transform_4(v, 4);
}

// Transforms the `radix` elements from `first`, `gap` apart, and multiplies the k-th result by the
// root to the power k `turn`. `radix` is a constant, and root number `unit` is its own root.
INLINE void butterfly(local COMPLEX* work, local const COMPLEX* roots, const int radix, uint first,
                      uint gap, uint turn, uint unit) {
#define PUT(k, value) \
  work[PADDED(first + (k)*gap)] = turn == 0 ? (value) : times(value, tabled_root(roots, (k)*turn))
  COMPLEX v[LARGEST_RADIX];
  EACH_LANE (LARGEST_RADIX) {
    if (u < radix) v[u] = work[PADDED(first + u * gap)];
  }
  if (radix % 2 == 0) {
    if (radix == 2) transform_2(v, 0, 1);
    if (radix == 4) transform_4(v, 0);
    if (radix == 8) transform_8(v);
    work[PADDED(first)] = v[0];
    EACH_LANE (8) {
      const int reversed = ((u & 1) << 2 | (u & 2) | u >> 2) * radix / 8;
      if (u > 0 && u < radix) PUT(u, v[reversed]);
    }
    return;
  }
  // Opposite elements have conjugate factors, so their sums take cosines and their differences
  // sines.
  COMPLEX factors[LARGEST_RADIX];
  COMPLEX total = v[0];
  EACH_LANE (LARGEST_RADIX / 2 + 1) {
    if (u == 0 || 2 * u > radix) continue;
    transform_2(v, u, radix - u);
    total += v[u];
    factors[u] = roots[unit + u];
    factors[radix - u] = (COMPLEX)(factors[u].x, -factors[u].y);
  }
  work[PADDED(first)] = total;
  UNROLL for (int k = 1; k <= LARGEST_RADIX / 2; ++k) {
    if (2 * k > radix) continue;
    COMPLEX even = v[0];
    COMPLEX odd = 0;
    EACH_LANE (LARGEST_RADIX / 2 + 1) {
      if (u == 0 || 2 * u > radix) continue;
      even = fma(v[u], (COMPLEX)(factors[u * k % radix].x), even);
      odd = fma(v[radix - u], (COMPLEX)(factors[u * k % radix].y), odd);
    }
    PUT(k, even - over_i(odd));
    PUT(radix - k, even + over_i(odd));
  }
#undef PUT
}

// Which line of the group, and which of its elements, a work-item takes. Neighbouring work-items
// take what is nearest in memory.
INLINE uint2 line_and_element(uint at, long stride, uint length, uint reciprocal, uint shift) {
  if (stride >= 4) return (uint2)(at & ((1 << shift) - 1), at >> shift);
  const uint line = quotient(at, reciprocal);
  return (uint2)(line, at - line * length);
}

// A group transforms 2^shift lines of `length`, in place in local memory. `radices` has four bits
// for each stage. With a stride s, element r of line l is at l % s + s (r + length (l / s)).
KERNEL(GROUP)
fourier_pass(global const T* real, global const T* imaginary, global T* real_out,
             global T* imaginary_out, long lines, uint length, uint shift, ulong radices,
             long stride, ulong stride_multiplier, ulong stride_shift, long out_stride,
             ulong out_multiplier, ulong out_shift, ulong inner_multiplier, ulong inner_shift,
             long done, T step, T line_step) {
  local COMPLEX work[PADDED(CAPACITY)];
  local COMPLEX roots[FINE_ROOTS + CAPACITY / FINE_ROOTS + 1 + 5 * 8];
  local ushort places[CAPACITY];
  const uint odd_roots = FINE_ROOTS + CAPACITY / FINE_ROOTS + 1;
  const uint item = get_local_id(0);
  const uint count = length << shift;
  const uint reciprocal = RECIPROCAL(length);
  const long first_line = (long)group_id(0) << shift;

  for (uint k = item; k < min(length, (uint)FINE_ROOTS); k += GROUP) {
    roots[k] = root(k, length, line_step);
  }
  for (uint k = item; k * FINE_ROOTS < length; k += GROUP) {
    roots[FINE_ROOTS + k] = root(k * FINE_ROOTS, length, line_step);
  }
  // Eight places for each odd radix, in order.
  for (uint at = item; at < 5 * 8; at += GROUP) {
    const uint radix = 0xdb753 >> at / 8 * 4 & 15;
    if (length % radix == 0 && at % 8 < radix) {
      roots[odd_roots + at] = root(at % 8 * (length / radix), length, line_step);
    }
  }
  // The stages leave each result at its number with the digits reversed.
  for (uint k = item; k < length; k += GROUP) {
    uint place = 0;
    uint digits = k;
    for (ulong rest = radices; rest != 0; rest >>= 4) {
      const uint radix = rest & 15;
      const uint later = quotient(digits, radix_reciprocals[radix]);
      place = (place - later) * radix + digits;
      digits = later;
    }
    places[k] = place;
  }

  for (uint start = item; start < count; start += LANES * GROUP) {
    COMPLEX values[LANES];
    uint2 which[LANES];
    EACH_LANE (LANES) {
      which[u] =
          line_and_element(min(start + u * GROUP, count - 1), stride, length, reciprocal, shift);
      const long line = min(first_line + which[u].x, lines - 1);
      const long block = divide(line, stride_multiplier, stride_shift);
      values[u] = element(real, imaginary, line + stride * (which[u].y + (length - 1) * block));
    }
    EACH_LANE (LANES) {
      if (start + u * GROUP >= count) continue;
      if (done > 1) {
        const long line = first_line + which[u].x;
        const long within = line - out_stride * divide(line, out_multiplier, out_shift);
        const long k = divide(within, inner_multiplier, inner_shift);
        values[u] = times(values[u], root(k * which[u].y, done * length, step));
      }
      work[PADDED((which[u].y << shift) + which[u].x)] = values[u];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  uint span = length;
  for (ulong rest = radices; rest != 0; rest >>= 4) {
    const uint radix = rest & 15;
    const uint spans = length / span;
    span /= radix;
    const uint gap = span << shift;
    const uint gap_reciprocal = RECIPROCAL(gap);
    for (uint at = item; at < gap * spans; at += GROUP) {
      const uint block = quotient(at, gap_reciprocal);
      const uint first = at + block * gap * (radix - 1);
      const uint turn = ((at - block * gap) >> shift) * spans;
      if (radix == 8) butterfly(work, roots, 8, first, gap, turn, 0);
      if (radix == 4) butterfly(work, roots, 4, first, gap, turn, 0);
      if (radix == 2) butterfly(work, roots, 2, first, gap, turn, 0);
      if (radix == 3) butterfly(work, roots, 3, first, gap, turn, odd_roots);
      if (radix == 5) butterfly(work, roots, 5, first, gap, turn, odd_roots + 8);
      if (radix == 7) butterfly(work, roots, 7, first, gap, turn, odd_roots + 16);
      if (radix == 11) butterfly(work, roots, 11, first, gap, turn, odd_roots + 24);
      if (radix == 13) butterfly(work, roots, 13, first, gap, turn, odd_roots + 32);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (uint at = item; at < count; at += GROUP) {
    const uint2 which = line_and_element(at, out_stride, length, reciprocal, shift);
    const long line = first_line + which.x;
    if (line >= lines) continue;
    const long block = divide(line, out_multiplier, out_shift);
    const long place = line + out_stride * (which.y + (length - 1) * block);
    const COMPLEX value = work[PADDED(((uint)places[which.y] << shift) + which.x)];
    real_out[place] = value.x;
    imaginary_out[place] = value.y;
  }
}

// exp(-pi i k^2 / n), where `step` is pi / 4n, and the divisor is 2n.
INLINE COMPLEX chirp(long k, long n, T step, ulong multiplier, ulong shift) {
  return root(k * k - 2 * n * divide(k * k, multiplier, shift), 2 * n, step);
}

// The chirp's conjugate over `length`, for k from 1 - n to n - 1, around a circle of that length.
KERNEL(GROUP)
fourier_chirp(global T* real, global T* imaginary, long length, long n, T step, ulong multiplier,
              ulong shift) {
  const long at = (long)group_id(0) * GROUP + get_local_id(0);
  if (at >= length) return;
  const long k = min(at, length - at);
  const COMPLEX value = k < n ? chirp(k, n, step, multiplier, shift) : (COMPLEX)(0);
  real[at] = FN(divided)(value.x, (T)length);
  imaginary[at] = -FN(divided)(value.y, (T)length);
}

// Multiplies element k of each line by a factor or, with none, by the chirp. The lines are cut, or
// padded with zeros, from `length` to `out_length`, and their elements are `inner` apart.
KERNEL(GROUP)
fourier_modulate(global const T* real, global const T* imaginary, global const T* real_factors,
                 global const T* imaginary_factors, global T* real_out, global T* imaginary_out,
                 long count, long inner, ulong inner_multiplier, ulong inner_shift, long length,
                 long out_length, ulong out_multiplier, ulong out_shift, long n, T step,
                 ulong multiplier, ulong shift) {
  const long at = (long)group_id(0) * GROUP + get_local_id(0);
  if (at >= count) return;
  const long row = divide(at, inner_multiplier, inner_shift);
  const long block = divide(row, out_multiplier, out_shift);
  const long k = row - block * out_length;
  COMPLEX value = 0;
  if (k < length) {
    const COMPLEX factor = real_factors != 0 ? element(real_factors, imaginary_factors, k)
                                             : chirp(k, n, step, multiplier, shift);
    value = times(element(real, imaginary, at + block * inner * (length - out_length)), factor);
  }
  real_out[at] = value.x;
  imaginary_out[at] = value.y;
}
