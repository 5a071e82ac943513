// Exports for R/reductions.R.
#include "graph/reductions.h"

#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/scans.h"

namespace clm::glue {

namespace {

// R counts positions from 1.
Array for_r(const Array& result, Reducer reducer) {
  if (reducer != Reducer::which_min && reducer != Reducer::which_max) return result;
  return apply("+", {result, Array::constant(1, Type::index)});
}

SEXP reduce_whole(const Array& x, Reducer reducer, bool remove_missing) {
  return to_r(for_r(reduce_all(x, reducer, remove_missing), reducer));
}
EXPORT_TO_R(reduce_whole);

// `margin` is 1 for each row and 2 for each column.
SEXP reduce_margin(const Array& x, Reducer reducer, int margin, bool remove_missing) {
  const Axis axis = margin == 1 ? Axis::each_row : Axis::each_column;
  const Array result = for_r(reduce(x, reducer, axis, remove_missing), reducer);
  if (result.type() != Type::index) return to_r(result);
  return to_r(cast(result, reducer == Reducer::sum ? real_type({x}) : Type::integer));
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
