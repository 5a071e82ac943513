// What the product kernel can add up over its depth: see Term in product.h. A pair of zeros, with
// which the depth is padded, must add nothing.

#define TERM_FUNCTION(name) INLINE T name(T sum, T a, T b, T exponent)

INLINE T present(T difference) { return isnan(difference) ? 0 : difference; }

// NaN for a pair that R's dist() leaves out.
INLINE T canberra(T a, T b) {
  const T difference = fabs(a - b);
  const T size = fabs(a) + fabs(b);
  if (isinf(difference)) return 1;
  // R's doubles hold the sum of any two floats.
  if (TYPE == TYPE_float && isinf(size)) return difference / 2 / (fabs(a) / 2 + fabs(b) / 2);
  return size > (TYPE == TYPE_float ? 0 : SMALLEST) ? difference / size : NAN;
}

TERM_FUNCTION(add_product) { return fma(a, b, sum); }
TERM_FUNCTION(add_square) { return fma(a - b, a - b, sum); }
TERM_FUNCTION(add_absolute) { return sum + fabs(a - b); }
TERM_FUNCTION(add_present_square) { return fma(present(a - b), present(a - b), sum); }
TERM_FUNCTION(add_present_absolute) { return sum + fabs(present(a - b)); }
TERM_FUNCTION(keep_largest) { return fmax(sum, fabs(a - b)); }
TERM_FUNCTION(count_absent) { return sum + (isnan(a - b) ? 1 : 0); }

// These are too long to repeat for each of a work-item's sums.
#define CALLED_TERM_FUNCTION(name) CALLED T name(T sum, T a, T b, T exponent)

CALLED_TERM_FUNCTION(add_power) { return sum + pow(fabs(present(a - b)), exponent); }
CALLED_TERM_FUNCTION(add_canberra) { return sum + present(canberra(a, b)); }
CALLED_TERM_FUNCTION(count_canberra) { return sum + (isnan(canberra(a, b)) ? 0 : 1); }
