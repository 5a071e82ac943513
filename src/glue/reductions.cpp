// Exports for R/reductions.R.
#include "graph/reductions.h"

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

SEXP reduce_margin(SEXP x, Reducer reducer, Axis axis, SEXP na_rm, std::string_view operation,
                   SEXP dims) {
  matrix_shape_of(x, operation);
  if (Rf_isNumeric(dims) == 0 || Rf_xlength(dims) != 1 || Rf_asReal(dims) != 1) {
    fail(ErrorKind::argument, operation, "`dims` must be 1 for a matrix");
  }
  const bool remove_missing = flag_of(na_rm, operation, "na.rm");
  const Blocks totals = statistics::totals(from_r<Blocks>(x), reducer, axis, remove_missing);
  const auto in_r_type = [&](const Array& piece) {
    Array result = for_r(piece, reducer);
    if (result.type() != Type::index) return result;
    return cast(result, reducer == Reducer::sum ? real_type({result}) : Type::integer);
  };
  return to_r(totals.each(in_r_type), labels_along(x, axis));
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
