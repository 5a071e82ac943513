// Exports for `[` and drop(), with base R's rules for names.
#include <cmath>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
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
  if (value.pieces.size() == 1) {
    const Array& row = value.pieces[0];
    return to_r(row.reshaped(row.length() == 1 ? Shape() : Shape::vector(row.length())), donors,
                names, R_NilValue);
  }
  for (Array& piece : value.pieces) piece = flat(piece);
  return to_r(std::move(value), donors, names, R_NilValue);
}

bool has_unit_extent(const std::vector<Index>& extents) {
  return std::find(extents.begin(), extents.end(), 1) != extents.end();
}

// Without its extents of 1. `dim` may be NULL.
SEXP dropped(Resident value, const std::vector<SEXP>& donors, SEXP dimnames, SEXP dim) {
  const std::vector<Index> extents = value.shape().extents();
  std::vector<int> kept;
  std::vector<int> labelled;
  std::vector<Index> kept_extents;
  for (int margin = 0; margin < static_cast<int>(extents.size()); ++margin) {
    if (margin_labels(dimnames, margin).labels != R_NilValue) labelled.push_back(margin);
    if (extents[margin] == 1) continue;
    kept.push_back(margin);
    kept_extents.push_back(extents[margin]);
  }
  if (kept.size() < 2) {
    // One element keeps a name if it has only one.
    const std::vector<int>& naming = kept.empty() ? labelled : kept;
    SEXP names = naming.size() == 1 ? margin_labels(dimnames, naming[0]).labels : R_NilValue;
    return flattened(std::move(value), donors, names);
  }
  const Rcpp::Shield<SEXP> kept_dimnames(of_margins(dimnames, kept));
  const Rcpp::Shield<SEXP> kept_dim(of_margins(dim, kept));
  return to_r(value.pieces.front().reshaped(Shape::of(kept_extents)), donors, R_NilValue,
              has_labels(kept_dimnames) ? static_cast<SEXP>(kept_dimnames) : R_NilValue, kept_dim);
}

SEXP drop(SEXP x) {
  const Shape shape = shape_of(x);
  const bool is_array = has_dim(shape) || dim_attribute(x) != R_NilValue;
  return is_array && has_unit_extent(shape.extents())
             ? dropped(value_of(x), {x}, dimnames_of(x), dim_attribute(x))
             : x;
}
EXPORT_BY_PARTS(drop, 0);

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

// The dimnames of the part of `x` that a subscript for each dimension picks.
SEXP picked_dimnames(SEXP x, const std::vector<Subscript>& subscripts) {
  const Rcpp::Shield<SEXP> dimnames(Rf_shallow_duplicate(dimnames_of(x)));
  for (R_xlen_t margin = 0; margin < Rf_xlength(dimnames); ++margin) {
    const Subscript& subscript = subscripts[margin];
    SET_VECTOR_ELT(
        dimnames, margin,
        subscript.count > 0 ? picked(VECTOR_ELT(dimnames, margin), subscript) : R_NilValue);
  }
  return dimnames;
}

// Its `dim`, where to_r() needs one.
SEXP picked_dim(SEXP x, const std::vector<Subscript>& subscripts) {
  if (subscripts.size() > 1 && names_of(dim_attribute(x)) == R_NilValue) return R_NilValue;
  SEXP dim = Rf_duplicate(dim_attribute(x));
  for (R_xlen_t margin = 0; margin < Rf_xlength(dim); ++margin) {
    SET_INTEGER_ELT(dim, margin, static_cast<int>(subscripts[margin].count));
  }
  return dim;
}

SEXP block_at(SEXP x, const std::vector<Subscript>& subscripts, Dropping dropping) {
  if (dimnames_of(x) == R_NilValue && dropping == Dropping::to_number &&
      std::all_of(subscripts.begin(), subscripts.end(), is_single)) {
    const std::vector<Index> extents = shape_of(x).extents();
    Index position = 0;
    for (std::size_t margin = extents.size(); margin-- > 0;) {
      position = position * extents[margin] + subscripts[margin].mapping.offset;
    }
    if (SEXP number = number_on_host(x, position, R_NilValue); number != R_NilValue) return number;
  }
  const Rcpp::Shield<SEXP> dimnames(picked_dimnames(x, subscripts));
  const Rcpp::Shield<SEXP> dim(picked_dim(x, subscripts));
  Resident value = selected(x, subscripts);
  if (dropping == Dropping::to_number && has_unit_extent(value.shape().extents())) {
    return dropped(std::move(value), {}, dimnames, dim);
  }
  return to_r(std::move(value), {}, R_NilValue, dimnames, dim);
}

// x[i] or x[i, j, ...]: see indexes_of().
SEXP subset(SEXP x, int count, SEXP i, SEXP j, SEXP later, SEXP drops) {
  const std::vector<SEXP> indexes = indexes_of(x, count, i, j, later, "[");
  const Dropping dropping = Rf_asLogical(drops) == 0 ? Dropping::none : Dropping::to_number;
  if (count > 1) return block_at(x, margin_subscripts(x, indexes), dropping);
  const Subscript subscript = element_subscript(x, i);
  if (Rf_xlength(dim_attribute(x)) != 1 || (subscript.count < 2 && dropping != Dropping::none)) {
    return elements_at(x, subscript, Dropping::to_number);
  }
  return block_at(x, {within(subscript, shape_of(x).length())}, Dropping::none);
}
EXPORT_BY_PARTS(subset, 0);

SEXP single_element(SEXP x, int count, SEXP i, SEXP j, SEXP later) {
  const std::vector<SEXP> indexes = indexes_of(x, count, i, j, later, "[[");
  if (std::any_of(indexes.begin(), indexes.end(), is_left_out)) {
    fail(ErrorKind::index, "[[", "a subscript is missing");
  }
  const Rcpp::Shield<SEXP> value(
      Rf_xlength(i) == 1 ? subset(x, count, i, j, later, Rf_ScalarLogical(1)) : R_NilValue);
  if (Rf_xlength(value) != 1 ||
      (count == 1 && element_subscript(x, i).most > static_cast<double>(shape_of(x).length()))) {
    fail(ErrorKind::index, "[[", "the subscript must pick exactly one element of ", describe(x));
  }
  if (names_of(value) != R_NilValue) Rf_setAttrib(value, R_NamesSymbol, R_NilValue);
  return value;
}
EXPORT_BY_PARTS(single_element, 0);

// The next three are for the package's R code, and give device objects however short.

SEXP extract_elements(SEXP x, SEXP index) {
  return elements_at(x, element_subscript(x, index), Dropping::none);
}
EXPORT_BY_PARTS(extract_elements, 0);

SEXP extract_labelled(SEXP x, const std::vector<Subscript>& subscripts) {
  if (subscripts.size() == 1) return elements_at(x, subscripts[0], Dropping::none);
  return block_at(x, subscripts, Dropping::none);
}
EXPORT_BY_PARTS(extract_labelled, 0);

SEXP extract(const Array& x, const std::vector<Subscript>& subscripts) {
  return to_r(selection_in(x, subscripts).read(x));
}
EXPORT_BY_PARTS(extract, 0);

}  // namespace
}  // namespace clm::glue
