#include "autodiff/arrays.h"
#include "autodiff/rules.h"
#include "graph/assignment.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

using kernels::Term;

// One factor, with a row for each row of `weights` and the depth across its columns. Seen so, the
// two factors of a product have one rule.
struct Side {
  Array own;
  Array other;
  Array weights;  // The adjoint, or its transpose.
  bool is_given_transposed;
};

// In the form that the factor was given in, which the product can write directly.
Array of_product(const Side& side) {
  return side.is_given_transposed ? multiply(transpose(side.other), transpose(side.weights))
                                  : multiply(side.weights, side.other);
}

// Products do this fastest, and centring keeps a large mean from cancelling in them.
Array of_squares(const Side& side) {
  const Array centre = reduce(side.other, Reducer::mean, Axis::each_column);
  const auto centred = [&](const Array& x) {
    return apply("-", {x, spread_across_columns(centre, x.rows())});
  };
  const Array half = apply(
      "-", {apply("*", {centred(side.own), reduce(side.weights, Reducer::sum, Axis::each_row)}),
            multiply(side.weights, centred(side.other))});
  return apply("+", {half, half});
}

Array slope_of(Term term, double exponent, const Array& difference) {
  const auto number = [&](double value) { return number_like(value, difference); };
  Array sign = apply("sign", {difference});
  switch (term) {
    case Term::absolute:
    case Term::present_absolute:
      return sign;
    case Term::present_square:
      return chain(number(2), difference);
    case Term::power:
      return chain(chain(number(exponent), sign),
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
  const Array amounts = shape.term == Term::square
                            ? of_squares(side)
                            : of_differences(side, shape.term, shape.exponent);
  return side.is_given_transposed ? transpose(amounts) : amounts;
}

Array with_rows(const Array& factor, Index rows, Index depth, bool is_given_transposed) {
  return is_given_transposed ? transpose(factor.reshaped(Shape::matrix(depth, rows)))
                             : factor.reshaped(Shape::matrix(rows, depth));
}

}  // namespace

void pull_back_product(const kernels::ProductShape& shape, const Backward& step) {
  if (shape.term == Term::absent_count || shape.term == Term::canberra_count) return;
  const Array left = with_rows(step.inputs[0], shape.rows, shape.depth, shape.left_transposed);
  const Array right =
      with_rows(step.inputs[1], shape.columns, shape.depth, !shape.right_transposed);
  Array weights = step.adjoint;
  // The root of a sum of squares has an infinite slope where rows are equal.
  if (shape.term == Term::square) {
    weights = zero_where(apply("==", {step.result, number_like(0, step.result)}), weights);
  }
  if (shape.symmetric && step.inputs[0].node() == step.inputs[1].node()) {
    weights = apply("+", {weights, transpose(weights)});
  } else if (Adjoints::wants(step.inputs[1])) {
    step.adjoints.add(step.inputs[1],
                      of_side({right, left, transpose(weights), !shape.right_transposed}, shape));
  }
  if (Adjoints::wants(step.inputs[0])) {
    step.adjoints.add(step.inputs[0],
                      of_side({left, right, weights, shape.left_transposed}, shape));
  }
}

}  // namespace clm::autodiff
