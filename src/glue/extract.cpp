// Exports for `[` and drop(), with base R's rules for names.
#include <cmath>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/subscript.h"
#include "graph/elementwise.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"

namespace clm::glue {
namespace {

enum class Dropping { none, to_number };

// An element that is not there has a missing name.
SEXP picked(SEXP labels, const Subscript& subscript) {
  if (labels == R_NilValue) return labels;
  const Mapping& mapping = subscript.mapping;
  if (subscript.is_regular() && subscript.count == XLENGTH(labels) && mapping.offset == 0 &&
      mapping.inner == 1) {
    return labels;
  }
  const std::vector<double> positions = positions_on_host(subscript);
  SEXP result = Rf_allocVector(STRSXP, subscript.count);
  const Rcpp::Shield<SEXP> kept(result);
  for (R_xlen_t i = 0; i < subscript.count; ++i) {
    const bool is_there = positions[i] <= static_cast<double>(XLENGTH(labels));
    SET_STRING_ELT(
        result, i,
        is_there ? STRING_ELT(labels, static_cast<R_xlen_t>(positions[i]) - 1) : NA_STRING);
  }
  return result;
}

// Makes the positions past the extent missing.
Subscript within(Subscript subscript, Index extent) {
  const auto last = static_cast<double>(extent);
  if (subscript.most <= last) return subscript;
  if (!is_device_object(subscript.listed)) {
    std::vector<double> positions = positions_on_host(subscript);
    std::replace_if(
        positions.begin(), positions.end(), [&](double at) { return at > last; }, NA_REAL);
    return listed_subscript(positions, false);
  }
  const auto positions = from_r<Array>(subscript.listed);
  const Array is_there = apply("<=", {positions, Array::constant(last, positions.type())});
  subscript.listed =
      to_r(apply("ifelse", {is_there, positions, Array::constant(NA_REAL, positions.type())}));
  subscript.most = last;
  subscript.has_missing = true;
  return subscript;
}

Resident selected(SEXP x, const std::vector<Subscript>& subscripts) {
  if (!is_split(x)) {
    const auto array = from_r<Array>(x);
    return {{selection_in(array, subscripts).read(array)}};
  }
  Rcpp::List listed(subscripts.size());
  for (R_xlen_t i = 0; i < listed.size(); ++i) listed[i] = subscript_to_r(subscripts[i]);
  const Rcpp::RObject result(r_function("split_extract")(x, listed));
  return value_of(result);
}

// The elements as a vector or, if there is just one, as a number.
SEXP flattened(Resident value, const std::vector<SEXP>& donors, SEXP names) {
  if (value.pieces.size() == 1 && value.pieces[0].rows() == 1) {
    const Array& row = value.pieces[0];
    return to_r(row.reshaped(row.length() == 1 ? Shape() : Shape::vector(row.length())), donors,
                names, R_NilValue);
  }
  for (Array& piece : value.pieces) piece = flat(piece);
  return to_r(std::move(value), donors, names, R_NilValue);
}

// For a matrix with one row or one column.
SEXP dropped(Resident value, const std::vector<SEXP>& donors, SEXP dimnames) {
  const Shape shape = value.shape();
  SEXP rows = margin_labels(dimnames, 0).labels;
  SEXP columns = margin_labels(dimnames, 1).labels;
  SEXP names = shape.rows == 1 ? columns : rows;
  if (shape.length() == 1 && rows != R_NilValue) names = columns == R_NilValue ? rows : R_NilValue;
  return flattened(std::move(value), donors, names);
}

bool has_unit_extent(const Shape& shape) { return shape.rows == 1 || shape.columns == 1; }

SEXP drop(SEXP x) {
  const Shape shape = shape_of(x);
  return shape.is_matrix() && has_unit_extent(shape) ? dropped(value_of(x), {x}, dimnames_of(x))
                                                     : x;
}
EXPORT_TO_R(drop);

// Code that reads an object element by element is served from a download, once that is cheaper.
// NULL until then.
SEXP number_on_host(SEXP x, Index position, SEXP names) {
  const void* values = elements_if_read_often(x);
  if (values == nullptr) return R_NilValue;
  const Rcpp::Shield<SEXP> number(Rf_allocVector(TYPEOF(x), 1));
  if (TYPEOF(x) == REALSXP) {
    REAL(number)[0] = static_cast<const double*>(values)[position];
  } else {
    *static_cast<int*>(data_of(number)) = static_cast<const int*>(values)[position];
  }
  if (names != R_NilValue) Rf_setAttrib(number, R_NamesSymbol, names);
  return number;
}

bool is_single(const Subscript& subscript) {
  return subscript.count == 1 && subscript.is_regular();
}

SEXP elements_at(SEXP x, const Subscript& given, Dropping dropping) {
  const Rcpp::Shield<SEXP> names(picked(names_of(x), given));
  const Subscript subscript = within(given, shape_of(x).length());
  if (dropping == Dropping::none) return to_r(selected(x, {subscript}), {}, names, R_NilValue);
  SEXP number =
      is_single(subscript) ? number_on_host(x, subscript.mapping.offset, names) : R_NilValue;
  return number != R_NilValue ? number : flattened(selected(x, {subscript}), {}, names);
}

SEXP block_at(SEXP x, const std::vector<Subscript>& subscripts, Dropping dropping) {
  const Subscript& rows = subscripts[0];
  const Subscript& columns = subscripts[1];
  SEXP own = dimnames_of(x);
  if (own == R_NilValue && dropping == Dropping::to_number && is_single(rows) &&
      is_single(columns)) {
    const Index position = rows.mapping.offset + columns.mapping.offset * shape_of(x).rows;
    if (SEXP number = number_on_host(x, position, R_NilValue); number != R_NilValue) return number;
  }
  MarginLabels down = margin_labels(own, 0);
  MarginLabels across = margin_labels(own, 1);
  const Rcpp::Shield<SEXP> row_labels(down.labels =
                                          rows.count > 0 ? picked(down.labels, rows) : R_NilValue);
  const Rcpp::Shield<SEXP> column_labels(
      across.labels = columns.count > 0 ? picked(across.labels, columns) : R_NilValue);
  const Rcpp::Shield<SEXP> dimnames(own == R_NilValue ? own
                                                      : new_dimnames(down, across, Blank::kept));
  Resident value = selected(x, subscripts);
  if (dropping == Dropping::to_number && has_unit_extent(value.shape())) {
    return dropped(std::move(value), {}, dimnames);
  }
  return to_r(std::move(value), {}, R_NilValue, dimnames);
}

// x[i] or x[i, j], by the `count` of indexes.
SEXP subset(SEXP x, int count, SEXP i, SEXP j, SEXP drops) {
  check_index_count(x, count, "[");
  if (count < 2) return elements_at(x, element_subscript(x, i), Dropping::to_number);
  return block_at(x, {margin_subscript(x, 0, i), margin_subscript(x, 1, j)},
                  Rf_asLogical(drops) == 0 ? Dropping::none : Dropping::to_number);
}
EXPORT_TO_R(subset);

SEXP single_element(SEXP x, int count, SEXP i, SEXP j) {
  check_index_count(x, count, "[[");
  if (is_left_out(i) || (count == 2 && is_left_out(j)) || count == 0) {
    fail(ErrorKind::index, "[[", "a subscript is missing");
  }
  const Rcpp::Shield<SEXP> value(Rf_xlength(i) == 1 ? subset(x, count, i, j, Rf_ScalarLogical(1))
                                                    : R_NilValue);
  if (Rf_xlength(value) != 1 ||
      (count == 1 && element_subscript(x, i).most > static_cast<double>(shape_of(x).length()))) {
    fail(ErrorKind::index, "[[", "the subscript must pick exactly one element of ", describe(x));
  }
  if (names_of(value) != R_NilValue) Rf_setAttrib(value, R_NamesSymbol, R_NilValue);
  return value;
}
EXPORT_TO_R(single_element);

// The next three are for the package's R code, and give device objects however short.

SEXP extract_elements(SEXP x, SEXP index) {
  return elements_at(x, element_subscript(x, index), Dropping::none);
}
EXPORT_TO_R(extract_elements);

SEXP extract_labelled(SEXP x, const std::vector<Subscript>& subscripts) {
  if (subscripts.size() == 1) return elements_at(x, subscripts[0], Dropping::none);
  return block_at(x, subscripts, Dropping::none);
}
EXPORT_TO_R(extract_labelled);

SEXP extract(const Array& x, const std::vector<Subscript>& subscripts) {
  return to_r(selection_in(x, subscripts).read(x));
}
EXPORT_TO_R(extract);

}  // namespace
}  // namespace clm::glue
