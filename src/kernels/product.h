#pragma once

#include "kernels/reduce.h"

namespace clm::kernels {

// What is added up over the depth, for elements a and b: see terms.cl. Those after `product` give
// distances, and all but the first two of those pass over pairs whose difference is not a number.
enum class Term {
  product,
  square,
  absolute,
  present_square,
  present_absolute,
  largest,
  power,
  absent_count,
  canberra,
  canberra_count
};

// A `rows` by `depth` factor times a `depth` by `columns` one.
struct ProductShape {
  Index rows;
  Index columns;
  Index depth;
  bool left_transposed = false;  // The factor is given as its transpose.
  bool right_transposed = false;
  bool symmetric = false;  // The result is known to be, so half of it is computed.
  Term term = Term::product;
  double exponent = 0;            // For Term::power.
  bool needs_only_lower = false;  // Of a symmetric result, whose upper half may then go unstored.
};

// A product kernel is slow to compile, so only long arrays are worth a variant of their own.
bool is_worth_fusing_with_product(const Device& device, Index length);

// Not if the depth is best split between work-groups, and not on a CPU, where the product is a
// library call, or a loop that a `finish` such as sqrt() would keep from being vectorised.
bool should_take_finish(Device& device, const ProductShape& shape, Type type);

// Each factor is an expression over the rows and columns that it is given in.
Buffer multiply(Device& device, const ProductShape& shape, const Expression& left,
                const Expression& right);

// The same, but where the depth is split between work-groups, before its parts are added up.
struct ProductParts {
  Buffer buffer;
  std::optional<Reduction> adding_up = std::nullopt;
};
ProductParts multiply_in_parts(Device& device, const ProductShape& shape, const Expression& left,
                               const Expression& right);

// Stores `finish`, which is supplied with the elements of the product, in place of the product.
void multiply(Device& device, const ProductShape& shape, const Expression& left,
              const Expression& right, const Expression& finish, const Buffer& out);

}  // namespace clm::kernels
