#include "linalg/orthogonal_vjp.h"

#include <cmath>

#include "graph/binding.h"
#include "graph/kinks.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "linalg/primitives.h"

namespace clm::primitives {
namespace {

using linalg::Half;
using linalg::Times;

Array plus(const Array& x, const Array& y) { return apply("+", {x, y}); }
Array minus(const Array& x, const Array& y) { return apply("-", {x, y}); }
Array halved(const Array& x) { return apply("*", {x, number_like(0.5, x)}); }
Array cross(const Array& x, const Array& y) { return multiply(transpose(x), y); }
Array outer(const Array& x, const Array& y) { return multiply(x, transpose(y)); }
Array is_nonzero(const Array& x) { return apply("!", {are_equal(x, number_like(0, x))}); }

// 0 wins, even over a divisor of 0.
Array over(const Array& x, const Array& divisors) {
  return apply("chain_over", {x, number_like(1, x), divisors}, x.shape());
}

// The elements whose row is `relation` their column, and 0 for the others.
Array part_of(const Array& x, std::string_view relation) {
  return zero_unless(row_with_column(relation, x.device(), x.shape()), x);
}

Array corner(const Array& x, Index rows, Index columns) {
  return linalg::submatrix(x, 0, 0, rows, columns);
}

// With zeros below it and to its right.
Array padded(const Array& x, Index rows, Index columns) {
  const auto zeros = [&](Index down, Index across) {
    return Array::constant(0, x.type(), Shape::matrix(down, across), &x.device());
  };
  const Array tall = bound({x, zeros(rows - x.rows(), x.columns())}, Binding::rows);
  return bound({tall, zeros(rows, columns - x.columns())}, Binding::columns);
}

void refuse_if_any(const Array& flags, std::string_view operation, const char* subject) {
  if (flags.length() == 0 || untraced_number(reduce_all(flags, Reducer::max)) == 0) return;
  fail(ErrorKind::unsupported, operation, "there is no derivative of ", subject,
       ", which the matrix does not determine");
}

// A value at a kink can move in directions that its vector does not show. So if its adjoint is not
// 0, or can change, every element of `amounts` has NaN for its derivative. Unequal weights keep a
// later sweep's terms from cancelling.
Array with_kinks(const Array& amounts, const Array& is_kink, const Array& of_values) {
  const Array unknown = zero_unless(is_kink, number_like(std::nan(""), of_values));
  const Array total = recycle(reduce_all(chain(of_values, unknown), Reducer::sum), amounts.shape());
  const Array places = cast(Array::positions(amounts.shape(), &amounts.device()), amounts.type());
  return plus(amounts, chain(total, apply("cos", {places})));
}

// The values of a decomposition, laid out for each pair of them.
struct Pairs {
  explicit Pairs(const Array& values)
      : of_column(spread_across_columns(values, values.length())),
        of_row(recycle(values, of_column.shape())),
        rounding(apply(
            "*", {reduce_all(apply("abs", {values}), Reducer::max),
                  Array::constant(100 * linalg::epsilon_of(values.type()), values.type())})) {}

  [[nodiscard]] Array are_close() const {
    return part_of(apply("<=", {apply("abs", {minus(of_column, of_row)}), rounding}), "!=");
  }

  [[nodiscard]] Array have_ties() const {
    return reduce(are_close(), Reducer::max, Axis::each_row);
  }

  // Whether each row's vector is used, and can turn into the column's at no cost.
  [[nodiscard]] Array are_tied(const Array& of_vectors) const {
    return apply("&", {are_close(), are_used(of_vectors)});
  }

  static Array are_used(const Array& of_vectors) {
    return reduce(is_nonzero(of_vectors), Reducer::max, Axis::each_column);
  }

  // For an `x` whose diagonal is 0.
  [[nodiscard]] Array over_gaps(const Array& x) const {
    return over(part_of(x, "!="), minus(of_column, of_row));
  }

  Array of_column;
  Array of_row;
  Array rounding;
};

Array scaled_columns(const Array& x, const Array& factors) {
  return chain(x, spread_across_columns(factors, x.rows()));
}

// What the vectors on one side of an SVD contribute.
struct Side {
  Side(const Array& all, const Adjoint& adjoint, const Array& values, const Pairs& pairs)
      : vectors(corner(all, all.rows(), values.length())), turns(number_like(0, pairs.of_row)) {
    if (!adjoint) return;
    const Index count = values.length();
    const Array used = corner(*adjoint, all.rows(), count);
    refuse_if_any(is_nonzero(slice(*adjoint, used.length(), all.length() - used.length())), "svd",
                  "the vectors that only complete a basis");
    refuse_if_any(pairs.are_tied(used), "svd", "the vectors of equal singular values");
    const Array within = cross(vectors, used);
    turns = minus(within, transpose(within));
    if (all.rows() == count) return;
    refuse_if_any(apply("&", {apply("<=", {values, pairs.rounding}), Pairs::are_used(used)}), "svd",
                  "the vectors of a singular value of 0");
    beyond =
        over(minus(used, multiply(vectors, within)), spread_across_columns(values, all.rows()));
  }

  Array vectors;
  Array turns;                  // Within their span.
  std::optional<Array> beyond;  // Out of it.
};

// The first `count` reflectors are together I - V inverse(S) V', for their vectors V.
struct Reflectors {
  Reflectors(const Packed& factors, Index count)
      : vectors(vectors_in(factors, count)), coupling(upper_weights(cross(vectors, vectors))) {}

  static Array vectors_in(const Packed& factors, Index count) {
    const Array below = corner(factors.packed, factors.packed.rows(), count);
    const Array heads = spread_across_columns(slice(factors.heads, 0, count), below.rows());
    return plus(part_of(below, ">"), part_of(heads, "=="));
  }

  static Array upper_weights(const Array& x) {
    return plus(part_of(x, "<"), halved(part_of(x, "==")));
  }

  // Of Q y. Exchanging `y` and the adjoint gives that of Q' y.
  [[nodiscard]] Array vjp(const Array& y, const Array& adjoint) const {
    const Array of_y = solve_triangular(coupling, Half::upper, cross(vectors, y));
    const Array of_adjoint =
        solve_triangular(transpose(coupling), Half::lower, cross(vectors, adjoint));
    const Array middle = upper_weights(outer(of_adjoint, of_y));
    return minus(multiply(vectors, plus(middle, transpose(middle))),
                 plus(outer(adjoint, of_y), outer(y, of_adjoint)));
  }

  // From the adjoint of V to that of Q's first columns. Those are the identity's less V times a
  // unit upper triangle, so this is the derivative of an LU factorisation.
  [[nodiscard]] Array to_basis(const Array& adjoint) const {
    const Index count = vectors.columns();
    const Array top = transpose(corner(vectors, count, count));
    const Array held = solve_triangular(top, Half::upper, part_of(cross(vectors, adjoint), "<"));
    const Array rest = minus(padded(held, vectors.rows(), count), adjoint);
    return transpose(solve_triangular(top, Half::upper, outer(coupling, rest)));
  }

  Array vectors;
  Array coupling;  // S
};

}  // namespace

Array eigen_vjp(const Array& values, const Array& vectors, const Adjoint& of_values,
                const Adjoint& of_vectors) {
  Array left = of_values ? scaled_columns(vectors, *of_values) : number_like(0, vectors);
  if (of_vectors) {
    const Pairs pairs(values);
    refuse_if_any(pairs.are_tied(*of_vectors), "eigen",
                  "the vectors of equal eigenvalues (second derivatives use them too)");
    left = plus(left, multiply(vectors, pairs.over_gaps(cross(vectors, *of_vectors))));
  }
  // An element below the diagonal stands for its mirror image too.
  Array whole = outer(left, vectors);
  if (of_values && Sweep::minds_kinks()) {
    whole = with_kinks(whole, Pairs(values).have_ties(), *of_values);
  }
  return transpose(Reflectors::upper_weights(plus(whole, transpose(whole))));
}

Array svd_vjp(const linalg::Svd& svd, const Adjoint& of_values, const Adjoint& of_left,
              const Adjoint& of_right) {
  const Pairs pairs(svd.values);
  const Side left(svd.left, of_left, svd.values, pairs);
  const Side right(svd.right, of_right, svd.values, pairs);
  Array factor =
      of_values ? scaled_columns(left.vectors, *of_values) : number_like(0, left.vectors);
  if (of_left || of_right) {
    const Array together = pairs.over_gaps(plus(left.turns, right.turns));
    const Array apart =
        over(part_of(minus(left.turns, right.turns), "!="), plus(pairs.of_row, pairs.of_column));
    factor = plus(factor, multiply(left.vectors, halved(plus(together, apart))));
  }
  Array whole = outer(left.beyond ? plus(factor, *left.beyond) : factor, right.vectors);
  if (of_values && Sweep::minds_kinks()) {
    const Array is_zero = apply("<=", {svd.values, pairs.rounding});
    whole = with_kinks(whole, apply("|", {pairs.have_ties(), is_zero}), *of_values);
  }
  return right.beyond ? plus(whole, outer(left.vectors, *right.beyond)) : whole;
}

Adjoint widened(const Adjoint& of_first, const Array& first, const Array& all) {
  if (!of_first) return std::nullopt;
  const Array agreement = reduce(apply("*", {first, corner(all, all.rows(), first.columns())}),
                                 Reducer::sum, Axis::each_column);
  return padded(scaled_columns(*of_first, apply("sign", {agreement})), all.rows(), all.columns());
}

Packed reflectors_vjp(const Packed& factors, Index count, Times times, const Array& y,
                      const Array& adjoint) {
  const Reflectors reflectors(factors, count);
  const Array amounts = times == Times::q ? reflectors.vjp(as_matrix(y), as_matrix(adjoint))
                                          : reflectors.vjp(as_matrix(adjoint), as_matrix(y));
  return {padded(part_of(amounts, ">"), amounts.rows(), factors.packed.columns()),
          padded(as_matrix(linalg::diagonal_of(amounts)), factors.heads.length(), 1)};
}

// The triangle is Q' x, and Q is a function of the first `count` columns of `x`.
Array qr_vjp(const Array& x, const Packed& factors, Index rank, const Packed& adjoints) {
  const Index rows = x.rows();
  const Index count = std::min(rank, rows - 1);
  if (rank < std::min(rows, x.columns())) {
    refuse_if_any(
        is_nonzero(linalg::submatrix(adjoints.packed, rank, rank, rows - rank, x.columns() - rank)),
        "qr", "the factors beyond the rank");
  }
  refuse_if_any(is_nonzero(slice(adjoints.heads, count, x.columns() - count)), "qr",
                "`qraux` beyond the reflectors");
  const auto times_q = [&](const Array& y) {
    return primitives::reflect_packed(factors.packed, factors.heads, count, Times::q, y);
  };
  Array of_triangle = part_of(adjoints.packed, "<=");
  if (count == 0) return of_triangle;

  const Reflectors reflectors(factors, count);
  const Array of_basis = reflectors.to_basis(
      part_of(plus(Reflectors::vectors_in(adjoints, count), reflectors.vjp(of_triangle, x)), ">="));
  const Array basis = times_q(linalg::identity(x.device(), x.type(), rows, count));
  const Array within = cross(basis, of_basis);
  const Array unscaled =
      minus(of_basis, multiply(basis, linalg::with_halves(within, transpose(within))));
  const Array of_first = transpose(
      solve_triangular(corner(factors.packed, count, count), Half::upper, transpose(unscaled)));
  return plus(times_q(of_triangle), padded(of_first, rows, x.columns()));
}

}  // namespace clm::primitives
