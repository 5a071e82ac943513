#pragma once

#include "kernels/block.h"

// The steps of triangular solves and of the Cholesky factorisation that are not products.
namespace clm::kernels {

enum class Half { lower, upper };

// `halved` is for the Gram matrix of reflectors' vectors, and takes a 0 for a 1.
enum class Diagonal { stored, unit, halved };

// The other half of the square is not read.
struct Triangle {
  Block square;
  Half half;
  Diagonal diagonal = Diagonal::stored;

  [[nodiscard]] Index order() const { return square.rows; }
  [[nodiscard]] Triangle transposed() const {
    return {square.transposed(), half == Half::lower ? Half::upper : Half::lower, diagonal};
  }
  [[nodiscard]] Triangle part(Index first, Index count) const {
    return {square.part(first, first, count, count), half, diagonal};
  }
};

// Whether substitute() is quicker than going through products. It reads the triangle once for
// every few columns of `b`.
bool suits_substitution(const Block& b);

// `x` may be `b`, and must not be a transpose. If `first_zero` is given, that integer gets the
// first place, from 1, of a zero on the diagonal, or 0.
void substitute(const Triangle& triangle, const Block& b, const Block& x,
                const Buffer& first_zero = nullptr);

// Writes `count` columns of the lower factor, no more than a leaf, from those of the updated
// matrix. If a leading minor is not positive and `failed_minor` holds 0, it gets that minor's
// order.
void cholesky_columns(const Block& matrix, const Block& factor, Index first, Index count,
                      const Buffer& failed_minor);

}  // namespace clm::kernels
