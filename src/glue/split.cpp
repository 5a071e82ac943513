// Exports for R/split.R and R/split-operations.R.
#include "glue/objects.h"
#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/moves.h"
#include "graph/reductions.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

Rcpp::List to_r_each(const std::vector<Array>& arrays) {
  Rcpp::List objects(arrays.size());
  for (R_xlen_t i = 0; i < objects.size(); ++i) objects[i] = to_r(arrays[i]);
  return objects;
}

std::vector<Array> arrays_in(SEXP objects) {
  std::vector<Array> arrays;
  for (SEXP object : elements_of(objects)) arrays.push_back(from_r<Array>(object));
  return arrays;
}

Rcpp::List pieces(SEXP x) { return to_r_each(pieces_of(x)); }
EXPORT_TO_R(pieces);

SEXP new_split(SEXP blocks) {
  return to_r(Resident{arrays_in(blocks), true}, {}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(new_split);

Rcpp::List move_each(SEXP objects, SEXP ids) {
  std::vector<Device*> devices;
  for (SEXP id : elements_of(ids)) devices.push_back(from_r<Device*>(id));
  return to_r_each(moved(arrays_in(objects), devices));
}
EXPORT_TO_R(move_each);

// A matrix on the current device, with a column for each piece.
template <typename Summarise>
Array side_by_side(std::vector<Array> pieces, const Summarise& summarise) {
  for (Array& piece : pieces) piece = summarise(piece);
  const std::vector<Device*> home(pieces.size(), &session().current_device());
  return concatenate(moved(pieces, home))
      .reshaped(Shape::matrix(pieces.front().length(), static_cast<Index>(pieces.size())));
}

// For each row. The second step makes the mean of equal numbers that number exactly.
Array weighted_means(const Array& means, const Array& counts) {
  const auto row_sums = [](const Array& x) { return reduce(x, Reducer::sum, Axis::each_row); };
  const Array sizes = cast(counts, means.type());
  const Array totals = row_sums(sizes);
  const Array zero = Array::constant(0, means.type());
  const Array is_idle = apply("&", {apply("==", {sizes, zero}), apply(">", {totals, zero})});
  const Array weights = apply("/", {sizes, totals});
  const auto average = [&](const Array& x) {
    return row_sums(apply("*", {apply("ifelse", {is_idle, zero, x}), weights}));
  };
  const Array rough = average(means);
  const Array rest = average(apply("-", {means, rough}));
  return apply("+", {rough, apply("ifelse", {apply("is.finite", {rest}), rest, zero})});
}

Array down_columns(const std::vector<Array>& pieces, Reducer reducer, bool remove_missing) {
  const Array partials = side_by_side(pieces, [&](const Array& piece) {
    return reduce(piece, reducer, Axis::each_column, remove_missing);
  });
  if (reducer != Reducer::mean) {
    // A NaN that a sum has made is a result, not a missing value.
    const bool chooses = reducer == Reducer::min || reducer == Reducer::max;
    return reduce(partials, reducer, Axis::each_row, remove_missing && chooses);
  }
  const auto counts = [&](const Array& piece) {
    if (!remove_missing) {
      return Array::constant(static_cast<double>(piece.rows()), Type::index,
                             Shape::vector(piece.columns()));
    }
    return reduce(apply("!", {apply("is.na", {piece})}), Reducer::sum, Axis::each_column);
  };
  return weighted_means(partials, side_by_side(pieces, counts));
}

SEXP reduce_whole_pieces(SEXP x, Reducer reducer, bool remove_missing) {
  std::vector<Array> columns = pieces_of(x);
  for (Array& column : columns) column = column.reshaped(Shape::vector(column.length()));
  return to_r(down_columns(columns, reducer, remove_missing).reshaped({}));
}
EXPORT_TO_R(reduce_whole_pieces);

// Whole sums are given in `whole_type`.
SEXP reduce_down_pieces(SEXP x, Reducer reducer, bool remove_missing, Type whole_type) {
  const Array result = down_columns(pieces_of(x), reducer, remove_missing);
  return to_r(result.type() == Type::index ? cast(result, whole_type) : result);
}
EXPORT_TO_R(reduce_down_pieces);

}  // namespace
}  // namespace clm::glue
