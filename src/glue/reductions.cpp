// Exports for R/reductions.R.
#include "graph/reductions.h"

#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/scans.h"

namespace clm::glue {

namespace {

// R counts positions from 1.
Array for_r(const Array& result, Reducer reducer) {
  if (reducer != Reducer::which_min && reducer != Reducer::which_max) return result;
  return apply("+", {result, Array::constant(1, Type::index)});
}

SEXP reduce_whole(SEXP x, SEXP name, SEXP na_rm) {
  const auto reducer = from_r<Reducer>(name);
  const bool remove_missing = flag_of(na_rm, from_r<std::string_view>(name), "na.rm");
  if (is_split(x)) return r_function("split_total")(x, name, remove_missing);
  return to_r(for_r(reduce_all(from_r<Array>(x), reducer, remove_missing), reducer));
}
EXPORT_TO_R(reduce_whole);

// `margin` is 1 for each row and 2 for each column.
Resident margin_totals(SEXP x, SEXP name, int margin, bool remove_missing) {
  if (is_split(x)) {
    return value_of(Rcpp::RObject(r_function("split_margin")(x, name, margin, remove_missing)));
  }
  const auto reducer = from_r<Reducer>(name);
  const auto array = from_r<Array>(x);
  const Axis axis = margin == 1 ? Axis::each_row : Axis::each_column;
  const Array result = for_r(reduce(array, reducer, axis, remove_missing), reducer);
  if (result.type() != Type::index) return {{result}};
  return {{cast(result, reducer == Reducer::sum ? real_type({array}) : Type::integer)}};
}

// Without names.
SEXP margin_values(SEXP x, SEXP name, int margin, bool remove_missing) {
  return to_r(margin_totals(x, name, margin, remove_missing), {}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(margin_values);

SEXP reduce_margin(SEXP x, SEXP name, int margin, SEXP na_rm, std::string_view operation,
                   SEXP dims) {
  matrix_shape_of(x, operation);
  if (Rf_isNumeric(dims) == 0 || Rf_xlength(dims) != 1 || Rf_asReal(dims) != 1) {
    fail(ErrorKind::argument, operation, "`dims` must be 1 for a matrix");
  }
  return to_r(margin_totals(x, name, margin, flag_of(na_rm, operation, "na.rm")), {},
              margin_labels(dimnames_of(x), margin - 1).labels, R_NilValue);
}
EXPORT_TO_R(reduce_margin);

// How many of each row or column are true, as integers whatever the default type.
SEXP count_margin(const Array& flags, int margin) {
  const Axis axis = margin == 1 ? Axis::each_row : Axis::each_column;
  return to_r(cast(reduce(flags, Reducer::sum, axis), Type::integer));
}
EXPORT_TO_R(count_margin);

SEXP running(const Array& x, Reducer reducer) { return to_r(cumulative(x, reducer)); }
EXPORT_TO_R(running);

}  // namespace
}  // namespace clm::glue
