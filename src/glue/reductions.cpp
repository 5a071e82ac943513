// Exports for R/summary-reductions.R.
#include "graph/reductions.h"

#include <cmath>

#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/scans.h"

namespace clm::glue {

namespace {

using statistics::Blocks;

// R counts positions from 1.
Array for_r(const Array& result, Reducer reducer) {
  if (reducer != Reducer::which_min && reducer != Reducer::which_max) return result;
  return apply("+", {result, Array::constant(1, Type::index)});
}

SEXP reduce_whole(const Blocks& x, SEXP name, SEXP na_rm) {
  const auto reducer = from_r<Reducer>(name);
  const bool remove_missing = flag_of(na_rm, from_r<std::string_view>(name), "na.rm");
  return to_r(for_r(statistics::total(x, reducer, remove_missing), reducer));
}
EXPORT_TO_R(reduce_whole);

// The first `dims` dimensions of an array count as its rows, and the others as its columns.
SEXP reduce_margin(SEXP x, Reducer reducer, Axis axis, SEXP na_rm, std::string_view operation,
                   SEXP dims) {
  const bool is_array = shape_of(x).rank == Rank::array;
  const std::vector<Index> extents =
      (is_array ? shape_of(x) : matrix_shape_of(x, operation)).extents();
  const auto rank = static_cast<int>(extents.size());
  const double leading = Rf_isNumeric(dims) != 0 && Rf_xlength(dims) == 1 ? Rf_asReal(dims) : 0;
  if (!(leading >= 1 && leading < rank && leading == std::trunc(leading))) {
    fail(ErrorKind::argument, operation, "`dims` must be a whole number from 1 to ", rank - 1,
         " for ", describe(x));
  }
  Shape folded{Rank::matrix, 1, 1};
  std::vector<int> kept;
  for (int margin = 0; margin < rank; ++margin) {
    (margin < leading ? folded.rows : folded.columns) *= extents[margin];
    if ((margin < leading) == (axis == Axis::each_row)) kept.push_back(margin);
  }
  const bool remove_missing = flag_of(na_rm, operation, "na.rm");
  const Blocks matrix = is_array ? Blocks(from_r<Array>(x).reshaped(folded)) : from_r<Blocks>(x);
  const Blocks totals = statistics::totals(matrix, reducer, axis, remove_missing);
  const auto in_r_type = [&](const Array& piece) {
    Array result = for_r(piece, reducer);
    if (result.type() != Type::index) return result;
    return cast(result, reducer == Reducer::sum ? real_type({result}) : Type::integer);
  };
  const Blocks result = totals.each(in_r_type);
  if (kept.size() == 1) return to_r(result, margin_labels(dimnames_of(x), kept[0]).labels);
  const Rcpp::Shield<SEXP> dim(of_margins(dim_attribute(x), kept));
  const Rcpp::Shield<SEXP> dimnames(of_margins(dimnames_of(x), kept));
  return to_r(result.whole().reshaped(from_r<Shape>(dim)), {}, R_NilValue, dimnames, dim);
}
EXPORT_TO_R(reduce_margin);

// How many of each row or column are true, as integers whatever the default type.
SEXP count_margin(const Array& flags, Axis axis) {
  return to_r(cast(reduce(flags, Reducer::sum, axis), Type::integer));
}
EXPORT_TO_R(count_margin);

SEXP running(const Array& x, Reducer reducer) { return to_r(cumulative(x, reducer)); }
EXPORT_TO_R(running);

}  // namespace
}  // namespace clm::glue
