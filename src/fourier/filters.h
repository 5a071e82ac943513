#pragma once

#include "graph/array.h"

// Linear filters down the columns of matrices of one real type, none of them empty. The result has
// as many columns as the widest operand, and the columns of a narrower one each serve an equal run.
namespace clm::fourier {

enum class MissingTerms {
  spread,     // A sum with a missing element of `x` is NA.
  zero_wins,  // A term with a factor of 0 is 0, as in a chain of derivatives.
};

// Row i of `count` is the sum over j of taps[j] x[i + j + offset], as far as `x` has such rows.
Array correlate(const Array& x, const Array& taps, Index offset, Index count, MissingTerms missing);

// y[i] = x[i] + the sum over j of taps[j] y[i - j - 1], which is NA after any missing y. `initial`
// has a column like `taps` for each of `x`: the y before the first, latest first.
Array recursion(const Array& x, const Array& taps, const Array& initial);

}  // namespace clm::fourier
