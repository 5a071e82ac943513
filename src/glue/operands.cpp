#include "glue/operands.h"

#include "glue/download.h"

namespace clm::glue {

SEXP plain_operands(std::string_view operation, SEXP list, OtherClasses classes) {
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    SEXP value = VECTOR_ELT(list, i);
    if (Rf_isObject(value) == 0 || is_device_object(value)) continue;
    const Rcpp::Shield<SEXP> kept(list);
    return r_function("plain_operands")(list, std::string(operation),
                                        classes == OtherClasses::kept);
  }
  return list;
}

SEXP plain_operands(std::string_view operation, std::initializer_list<SEXP> values,
                    OtherClasses classes) {
  SEXP list = Rf_allocVector(VECSXP, static_cast<R_xlen_t>(values.size()));
  R_xlen_t next = 0;
  for (SEXP value : values) SET_VECTOR_ELT(list, next++, value);
  return plain_operands(operation, list, classes);
}

bool any_split(SEXP list) {
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    if (is_split(VECTOR_ELT(list, i))) return true;
  }
  return false;
}

SEXP on_pieces(const char* function, std::string_view operation, SEXP list) {
  return r_function(function)(std::string(operation), list);
}

bool flag_of(SEXP value, std::string_view operation, const char* name) {
  const bool is_number = Rf_isNumeric(value) != 0 && Rf_xlength(value) == 1;
  const double flag = is_number ? first_number(value) : NA_REAL;
  if (ISNAN(flag)) fail(ErrorKind::argument, operation, "`", name, "` must be TRUE or FALSE");
  return flag != 0;
}

Shape matrix_shape_of(SEXP value, std::string_view operation) {
  const Shape shape = shape_of(value);
  if (!shape.is_matrix()) {
    fail(ErrorKind::shape, operation, "`x` must be a matrix, not ", describe(value));
  }
  return shape;
}

void refuse_arrays(std::string_view operation, const std::vector<SEXP>& values) {
  for (SEXP value : values) {
    if (Rf_xlength(dim_attribute(value)) <= 2) continue;
    fail(ErrorKind::unsupported, operation, "this takes vectors and matrices, not ",
         shape_of(value));
  }
}

std::string describe(SEXP value) {
  if (!is_device_object(value) && !is_plain_data(value)) {
    return text("an object of type ", Rf_type2char(TYPEOF(value)));
  }
  return text(shape_of(value));
}

}  // namespace clm::glue
