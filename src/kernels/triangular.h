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

// Both solve in place. The first takes a triangle no larger than a leaf; the second takes any, and
// reads it once for each column of `b`.
void solve_leaf(const Triangle& triangle, const Block& b);
void solve_few_columns(const Triangle& triangle, const Block& b);

// Writes `count` columns of the lower factor, no more than a leaf, from those of the updated
// matrix. If a leading minor is not positive and `failed_minor` holds 0, it gets that minor's
// order.
void cholesky_columns(const Block& matrix, const Block& factor, Index first, Index count,
                      const Buffer& failed_minor);

}  // namespace clm::kernels
