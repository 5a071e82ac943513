#include "glue/convert.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "runtime/registry.h"

namespace clm::glue {
namespace {

Index whole_number(double value) {
  if (!(std::abs(value) <= 0x1p62)) {
    fail(ErrorKind::shape, "length", value, " is not a size or position that R can hold");
  }
  return static_cast<Index>(value);
}

}  // namespace

template <>
std::string_view from_r<std::string_view>(SEXP value) {
  return Rcpp::as<const char*>(value);
}

template <>
Index from_r<Index>(SEXP value) {
  return whole_number(Rcpp::as<double>(value));
}

template <>
Type from_r<Type>(SEXP value) {
  return choose<Type>(value, "type",
                      {{"double", Type::float64},
                       {"float", Type::float32},
                       {"integer", Type::integer},
                       {"logical", Type::logical}});
}

template <>
kernels::Reducer from_r<kernels::Reducer>(SEXP value) {
  using kernels::Reducer;
  return choose<Reducer>(value, "reduction",
                         {{"sum", Reducer::sum},
                          {"mean", Reducer::mean},
                          {"prod", Reducer::product},
                          {"min", Reducer::min},
                          {"max", Reducer::max},
                          {"which.min", Reducer::which_min},
                          {"which.max", Reducer::which_max}});
}

template <>
Shape from_r<Shape>(SEXP value) {
  if (TYPEOF(value) == INTSXP && Rf_xlength(value) == 2 && INTEGER_ELT(value, 0) >= 0 &&
      INTEGER_ELT(value, 1) >= 0) {
    return Shape::matrix(INTEGER_ELT(value, 0), INTEGER_ELT(value, 1));  // Without a copy.
  }
  std::vector<Index> extents;
  for (const double size : Rcpp::NumericVector(value)) extents.push_back(whole_number(size));
  return Shape::of(extents);
}

template <>
Device* from_r<Device*>(SEXP value) {
  return &all_devices().at(Rcpp::as<int>(value) - 1);
}

SEXP shape_to_r(const Shape& shape) {
  if (!has_dim(shape)) return count_to_r(static_cast<double>(shape.length()));
  const std::vector<Index> extents = shape.extents();
  SEXP sizes = Rf_allocVector(INTSXP, static_cast<R_xlen_t>(extents.size()));
  std::transform(extents.begin(), extents.end(), INTEGER(sizes),
                 [](Index extent) { return static_cast<int>(extent); });
  return sizes;
}

SEXP count_to_r(double count) {
  if (std::isnan(count)) return Rf_ScalarInteger(NA_INTEGER);
  return std::abs(count) <= INT_MAX ? Rf_ScalarInteger(static_cast<int>(count))
                                    : Rf_ScalarReal(count);
}

SEXPTYPE r_type_of(Type type) {
  if (type == Type::logical) return LGLSXP;
  return type == Type::integer ? INTSXP : REALSXP;
}

void* data_of(SEXP vector) {
  if (TYPEOF(vector) == REALSXP) return REAL(vector);
  if (TYPEOF(vector) == CPLXSXP) return COMPLEX(vector);
  return TYPEOF(vector) == LGLSXP ? LOGICAL(vector) : INTEGER(vector);
}

const void* read_only_data_of(SEXP vector) {
  if (ALTREP(vector) == 0) return DATAPTR_RO(vector);
  const void* data = nullptr;
  Rcpp::unwindProtect([&] {  // Expanding a sequence allocates, and so may fail.
    data = DATAPTR_RO(vector);
    return R_NilValue;
  });
  return data;
}

}  // namespace clm::glue
