#include "graph/adjoints.h"
#include "graph/binding.h"
#include "graph/kinks.h"
#include "graph/product_primitive.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "runtime/error.h"

namespace clm {
namespace {

using kernels::Term;

// One factor, with a row for each row of `weights` and the depth across its columns. Seen so, the
// two factors of a product have one rule.
struct Side {
  Array own;
  Array other;
  Array weights;  // The adjoint, or its transpose.
  Array totals;   // The result, likewise.
  bool is_given_transposed;
};

// In the form that the factor was given in, which the product can write directly.
Array of_product(const Side& side) {
  return side.is_given_transposed ? multiply(transpose(side.other), transpose(side.weights))
                                  : multiply(side.weights, side.other);
}

// Products do this fastest, but cancel for two rows that are much closer to each other than to the
// centre. There is no result if any such pair counts.
std::optional<Array> of_squares(const Side& side) {
  const Array centre = reduce(side.other, Reducer::mean, Axis::each_column);
  const auto centred = [&](const Array& x) {
    return apply("-", {x, spread_across_columns(centre, x.rows())});
  };
  const Array own = centred(side.own);
  const double least_ratio = own.type() == Type::float32 ? 0x1p-8 : 0x1p-20;
  const Array sizes = paired_dots(own, own);
  const Array is_close =
      apply("&", {apply("<", {side.totals, apply("*", {sizes, number_like(least_ratio, sizes)})}),
                  apply("!=", {side.weights, number_like(0, side.weights)})});
  if (untraced_number(reduce_all(is_close, Reducer::max)) != 0) return std::nullopt;

  const Array half =
      apply("-", {apply("*", {own, reduce(side.weights, Reducer::sum, Axis::each_row)}),
                  multiply(side.weights, centred(side.other))});
  return apply("+", {half, half});
}

Array slope_of(Term term, double exponent, const Array& difference) {
  const auto number = [&](double value) { return number_like(value, difference); };
  const auto sign = [&] { return with_kink_at_zero(difference, apply("sign", {difference})); };
  switch (term) {
    case Term::absolute:
    case Term::present_absolute:
      return sign();
    case Term::square:
    case Term::present_square:
      return chain(number(2), difference);
    case Term::power:
      // The general form would lose its own derivative at 0.
      if (exponent == 2) return slope_of(Term::square, exponent, difference);
      return chain(chain(number(exponent), sign()),
                   apply("^", {apply("abs", {difference}), number(exponent - 1)}));
    default:
      fail(ErrorKind::unsupported, "gpuDistance", "this method has no derivative; \"euclidean\", ",
           "\"manhattan\" and \"minkowski\" have");
  }
}

// A column at a time. A difference that is missing was left out of the total.
Array of_differences(const Side& side, Term term, double exponent) {
  const auto column = [](const Array& x, Index j) {
    return view(x, {j * x.rows(), 1}, Shape::vector(x.rows()));
  };
  std::vector<Array> columns;
  for (Index j = 0; j < side.own.columns(); ++j) {
    const Array difference = apply(
        "-", {column(side.own, j), spread_across_columns(column(side.other, j), side.own.rows())},
        side.weights.shape());
    const Array slope =
        zero_where(apply("is.na", {difference}), slope_of(term, exponent, difference));
    columns.push_back(reduce(chain(side.weights, slope), Reducer::sum, Axis::each_row));
    columns.back().compute();
  }
  return bound(columns, Binding::columns);
}

Array of_side(const Side& side, const kernels::ProductShape& shape) {
  if (shape.term == Term::product) return of_product(side);
  std::optional<Array> amounts = shape.term == Term::square ? of_squares(side) : std::nullopt;
  if (!amounts) amounts = of_differences(side, shape.term, shape.exponent);
  return side.is_given_transposed ? transpose(*amounts) : *amounts;
}

Array with_rows(const Array& factor, Index rows, Index depth, bool is_given_transposed) {
  return is_given_transposed ? transpose(factor.reshaped(Shape::matrix(depth, rows)))
                             : factor.reshaped(Shape::matrix(rows, depth));
}

}  // namespace

void Product::vjp(const Backward& step) const {
  if (shape_.term == Term::absent_count || shape_.term == Term::canberra_count) return;
  const Array& first = step.inputs.front();
  const Array& second = step.inputs.back();
  // A missing element spoils only results that have been dropped, if the value is a number. Their
  // adjoints are 0, which must win in the product as it does in the chain rule.
  const auto present = [&](const Array& factor) {
    return shape_.term == Term::product ? apply("or_else", {factor, number_like(0, factor)})
                                        : factor;
  };
  const Array left = with_rows(present(first), shape_.rows, shape_.depth, shape_.left_transposed);
  const Array right =
      with_rows(present(second), shape_.columns, shape_.depth, !shape_.right_transposed);
  const Array& totals = step.result();
  Array weights = step.adjoint();
  // The root of a sum of powers has an infinite slope where rows are equal. Only a row's distance
  // from itself is sure to stay 0, as higher derivatives need.
  if (shape_.term != Term::product && !Sweep::minds_kinks()) {
    weights = zero_where(apply("==", {totals, number_like(0, totals)}), weights);
  } else if (shape_.term != Term::product && first.node() == second.node()) {
    weights = zero_where(row_with_column("==", totals.device(), totals.shape()), weights);
  }
  if (step.inputs.size() == 1) {
    weights = apply("+", {weights, transpose(weights)});
  } else if (Adjoints::wants(second)) {
    step.adjoints.add(second, of_side({right, left, transpose(weights), transpose(totals),
                                       !shape_.right_transposed},
                                      shape_));
  }
  if (Adjoints::wants(first)) {
    step.adjoints.add(first,
                      of_side({left, right, weights, totals, shape_.left_transposed}, shape_));
  }
}

}  // namespace clm
