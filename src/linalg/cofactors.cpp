// Let V be the inverse of U with each zero pivot replaced by 1. With no such pivot the adjugate of
// U is V over its determinant. With zeros at k[1], ..., k[m] it is, by Woodbury's identity, V's
// column k[1] times its row k[m], times each V[k[i], k[i + 1]], over that determinant.
#include "linalg/cofactors.h"

#include <algorithm>

#include "graph/binding.h"
#include "graph/products.h"
#include "graph/scaled.h"
#include "graph/shorthand.h"

namespace clm::linalg {
namespace {

double sign_of_permutation(const Array& order) {
  std::vector<Index> places(order.length());
  order.download(places.data());
  double sign = 1;
  for (Index i = 0; i < order.length(); ++i) {
    for (; places[i] != i; sign = -sign) std::swap(places[i], places[places[i]]);
  }
  return sign;
}

}  // namespace

Array scaled_cofactors(const Lu& lu, const Array& multiplier) {
  const Array factors = lu.factors();
  const Index order = factors.rows();
  const Array unit = identity(factors.device(), factors.type(), order, order);
  const Array is_zero = are_equal(factors, number_like(factors, 0));
  const Array regular = apply("+", {factors, zero_unless(is_zero, unit)});
  const Lu regular_lu(regular, lu.row_order());

  const std::vector<double> pivots = on_host(diagonal_of(factors));
  std::vector<Index> zeros;
  for (Index k = 0; k < order; ++k) {
    if (pivots[k] == 0) zeros.push_back(k);
  }
  std::vector<Array> scales{multiplier, diagonal_of(regular),
                            number_like(factors, sign_of_permutation(lu.row_order()))};
  const auto unscaled = [&] {
    if (zeros.empty()) return regular_lu.solve_transposed(unit);
    const Array columns = solve_triangular(regular, Half::upper, chosen_columns(unit, zeros));
    for (std::size_t i = 1; i < zeros.size(); ++i) {
      scales.push_back(submatrix(columns, zeros[i - 1], static_cast<Index>(i), 1, 1));
    }
    return multiply(regular_lu.solve_transposed(chosen_columns(unit, {zeros.back()})),
                    transpose(submatrix(columns, 0, 0, order, 1)));
  }();
  return (Scaled(unscaled) * Scaled::product_of(concatenate(scales))).value();
}

}  // namespace clm::linalg
