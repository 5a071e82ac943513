#include "glue/labels.h"

namespace clm::glue {

MarginLabels margin_labels(SEXP dimnames, int margin) {
  if (Rf_xlength(dimnames) != 2) return {};
  SEXP titles = Rf_getAttrib(dimnames, R_NamesSymbol);
  return {VECTOR_ELT(dimnames, margin),
          titles == R_NilValue ? nullptr : STRING_ELT(titles, margin)};
}

SEXP new_dimnames(const MarginLabels& rows, const MarginLabels& columns, Blank blank) {
  const bool has_titles = rows.title != nullptr || columns.title != nullptr;
  const bool has_labels = Rf_xlength(rows.labels) + Rf_xlength(columns.labels) > 0;
  if (blank == Blank::dropped && !has_titles && !has_labels) return R_NilValue;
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
  return to_r(array, {model}, names_of(model), dimnames_of(model));
}

}  // namespace clm::glue
