#include "glue/labels.h"

#include <algorithm>

namespace clm::glue {

MarginLabels margin_labels(SEXP dimnames, int margin) {
  if (margin >= Rf_xlength(dimnames)) return {};
  SEXP titles = Rf_getAttrib(dimnames, R_NamesSymbol);
  return {VECTOR_ELT(dimnames, margin),
          titles == R_NilValue ? nullptr : STRING_ELT(titles, margin)};
}

SEXP new_dimnames(const MarginLabels& rows, const MarginLabels& columns, Blank blank) {
  const bool has_titles = rows.title != nullptr || columns.title != nullptr;
  const bool names_any = Rf_xlength(rows.labels) + Rf_xlength(columns.labels) > 0;
  if (blank == Blank::dropped && !has_titles && !names_any) return R_NilValue;
  const Rcpp::Shield<SEXP> dimnames(Rf_allocVector(VECSXP, 2));
  SET_VECTOR_ELT(dimnames, 0, rows.labels);
  SET_VECTOR_ELT(dimnames, 1, columns.labels);
  if (has_titles) {
    const Rcpp::Shield<SEXP> titles(Rf_allocVector(STRSXP, 2));
    if (rows.title != nullptr) SET_STRING_ELT(titles, 0, rows.title);
    if (columns.title != nullptr) SET_STRING_ELT(titles, 1, columns.title);
    Rf_setAttrib(dimnames, R_NamesSymbol, titles);
  }
  return dimnames;
}

template <>
Axis from_r<Axis>(SEXP value) {
  return Rf_asInteger(value) == 1 ? Axis::each_row : Axis::each_column;
}

SEXP labels_along(SEXP x, Axis axis) {
  return margin_labels(dimnames_of(x), axis == Axis::each_row ? 0 : 1).labels;
}

template <>
statistics::Blocks from_r<statistics::Blocks>(SEXP value) {
  return {pieces_of(value), is_split(value)};
}

SEXP to_r(const statistics::Blocks& vector, SEXP names) {
  return to_r(Resident{vector.pieces, vector.is_split}, {}, names, R_NilValue);
}

SEXP to_r_like(const Array& array, SEXP model) {
  return to_r(array, {model}, names_of(model), dimnames_of(model), dim_attribute(model));
}

SEXP of_margins(SEXP each, const std::vector<int>& margins) {
  if (each == R_NilValue) return each;
  const auto count = static_cast<R_xlen_t>(margins.size());
  const Rcpp::Shield<SEXP> result(Rf_allocVector(TYPEOF(each), count));
  for (R_xlen_t k = 0; k < count; ++k) {
    if (TYPEOF(each) == VECSXP) SET_VECTOR_ELT(result, k, VECTOR_ELT(each, margins[k]));
    if (TYPEOF(each) == STRSXP) SET_STRING_ELT(result, k, STRING_ELT(each, margins[k]));
    if (TYPEOF(each) == INTSXP) SET_INTEGER_ELT(result, k, INTEGER_ELT(each, margins[k]));
  }
  const Rcpp::Shield<SEXP> titles(of_margins(names_of(each), margins));
  Rf_setAttrib(result, R_NamesSymbol, titles);
  return result;
}

bool has_labels(SEXP dimnames) {
  const std::vector<SEXP> sides = elements_of(dimnames);
  return std::any_of(sides.begin(), sides.end(), [](SEXP side) { return side != R_NilValue; });
}

std::vector<int> margins_of(SEXP x, SEXP given, std::string_view operation, const char* name) {
  const auto rank = static_cast<double>(shape_of(x).extents().size());
  const Rcpp::Shield<SEXP> numbers(
      TYPEOF(given) == STRSXP ? Rf_match(names_of(dimnames_of(x)), given, 0) : given);
  std::vector<int> margins;
  if (TYPEOF(numbers) == INTSXP || TYPEOF(numbers) == REALSXP) {
    for (const double number : Rcpp::NumericVector(numbers)) {
      if (!(number >= 1 && number < rank + 1)) break;
      const int margin = static_cast<int>(number) - 1;
      if (std::count(margins.begin(), margins.end(), margin) == 0) margins.push_back(margin);
    }
  }
  if (margins.empty() || static_cast<R_xlen_t>(margins.size()) != Rf_xlength(given)) {
    fail(ErrorKind::argument, operation, "`", name, "` must be different dimensions of ",
         shape_of(x), ", by number or name");
  }
  return margins;
}

}  // namespace clm::glue
