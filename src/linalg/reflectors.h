#pragma once

#include "kernels/panels.h"
#include "linalg/matrices.h"

// An orthogonal matrix Q is held as the vectors u of its reflectors I - 2 u u' / u' u, first to
// last. Vector j is 0 above row j, and a vector of zeros stands for no reflection.
namespace clm::linalg {

using kernels::Convention;

enum class Times { q, q_transposed };

// Multiplies `x` in place.
void reflect(const Block& vectors, Times times, const Block& x);

struct Householder {
  Block vectors;
  Block triangle;  // With as many rows as there are vectors.
};

// The QR factorisation without pivoting, in the buffer of `x`, which it must fill. The elements
// must be at most about 1.
Householder householder(const Block& x, Convention convention);

}  // namespace clm::linalg
