#include "glue/objects.h"

#include <algorithm>

#include "glue/holder.h"
#include "graph/elementwise.h"
#include "graph/pinning.h"
#include "graph/tracing.h"

namespace clm::glue {
namespace {

SEXP preserved(SEXP value) {
  R_PreserveObject(value);
  MARK_NOT_MUTABLE(value);
  return value;
}

SEXP class_attribute(const char* name) {
  Rcpp::CharacterVector attribute(name);
  attribute.attr("package") = "clmatrix";
  return preserved(attribute);
}

// The parts of R/classes.R that are filled in here: new() would take longer than an operation.
struct Parts {
  SEXP handle = Rf_install(".handle");
  SEXP labels = Rf_install(".labels");
  SEXP pieces = Rf_install(".pieces");
  SEXP no_labels = preserved(Rf_allocVector(VECSXP, 0));
  SEXP matrix_class = class_attribute("gpuMatrix");
  SEXP vector_class = class_attribute("gpuVector");
};

const Parts& parts() {
  static const Parts instance;
  return instance;
}

SEXP label_of(SEXP value, SEXP symbol) {
  if (!is_device_object(value)) return Rf_getAttrib(value, symbol);
  SEXP labels = Rf_getAttrib(value, parts().labels);
  SEXP names = Rf_getAttrib(labels, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (STRING_ELT(names, i) == PRINTNAME(symbol)) return VECTOR_ELT(labels, i);
  }
  return R_NilValue;
}

SEXP new_labels(SEXP names, SEXP dimnames) {
  if (names == R_NilValue && dimnames == R_NilValue) return parts().no_labels;
  Rcpp::List labels;
  if (dimnames != R_NilValue) labels["dimnames"] = dimnames;
  if (names != R_NilValue) labels["names"] = names;
  return labels;
}

// The one place where a reduction becomes an R number.
SEXP number_to_r(const Array& scalar) {
  const double number = scalar.number();
  if (is_real(scalar.type())) return Rf_ScalarReal(number);
  if (scalar.type() != Type::logical) return count_to_r(number);
  return Rf_ScalarLogical(ISNAN(number) ? NA_LOGICAL : static_cast<int>(number));
}

bool is_plain_data(SEXP value) {
  const int type = TYPEOF(value);
  return type == REALSXP || type == INTSXP || type == LGLSXP || type == NILSXP;
}

std::string describe(SEXP value) {
  if (is_device_object(value) || is_plain_data(value)) return text(shape_of(value));
  return text("an object of type ", Rf_type2char(TYPEOF(value)));
}

}  // namespace

bool is_device_object(SEXP value) {
  return TYPEOF(value) == S4SXP && Rf_getAttrib(value, parts().handle) != R_NilValue;
}

template <>
Array from_r<Array>(SEXP value) {
  if (is_split(value)) r_function("fail_split")();
  return array_in(Rf_getAttrib(value, parts().handle));
}

bool is_split(SEXP value) { return Rf_getAttrib(value, parts().pieces) != R_NilValue; }

std::vector<Array> pieces_of(SEXP value) {
  SEXP list = Rf_getAttrib(value, parts().pieces);
  if (TYPEOF(list) != VECSXP || Rf_xlength(list) == 0) {
    return {array_in(Rf_getAttrib(value, parts().handle))};
  }
  std::vector<Array> pieces;
  for (SEXP piece : elements_of(list)) pieces.push_back(from_r<Array>(piece));
  return pieces;
}

SEXP to_r(const Array& array) { return to_r(array, {}, R_NilValue, R_NilValue); }

SEXP to_r(const Array& array, const std::vector<SEXP>& donors, SEXP names, SEXP dimnames) {
  if (array.shape().rank == Rank::scalar && array.node()->trace() == 0) {
    const Rcpp::Shield<SEXP> number(number_to_r(array));
    if (names == R_NilValue) return number;
    const Rcpp::Shield<SEXP> named(Rf_duplicate(number));  // R shares its TRUE and FALSE.
    Rf_setAttrib(named, R_NamesSymbol, names);
    return named;
  }
  if (Tracer::active == nullptr) watch_pinning(array.node());
  const Rcpp::Shield<SEXP> object(Rf_allocS4Object());
  for (SEXP donor : donors) Rf_copyMostAttrib(donor, object);
  const Rcpp::Shield<SEXP> handle(new_handle(array));
  Rf_setAttrib(object, parts().handle, handle);
  const Rcpp::Shield<SEXP> labels(new_labels(names, dimnames));
  Rf_setAttrib(object, parts().labels, labels);
  Rf_setAttrib(object, R_ClassSymbol,
               array.shape().is_matrix() ? parts().matrix_class : parts().vector_class);
  return Rf_asS4(object, TRUE, 0);  // An ordinary donor clears the flag.
}

Shape shape_of(SEXP value) {
  if (is_device_object(value)) {
    if (!is_split(value)) return from_r<Array>(value).shape();
    const std::vector<Array> pieces = pieces_of(value);
    Shape shape = pieces.front().shape();
    for (std::size_t i = 1; i < pieces.size(); ++i) shape.rows += pieces[i].rows();
    return shape;
  }
  SEXP dim = Rf_getAttrib(value, R_DimSymbol);
  return dim == R_NilValue ? Shape::vector(Rf_xlength(value)) : from_r<Shape>(dim);
}

SEXP names_of(SEXP value) { return label_of(value, R_NamesSymbol); }
SEXP dimnames_of(SEXP value) { return label_of(value, R_DimNamesSymbol); }

Array from_host(SEXP value, Type type, Shape shape, Device& device) {
  const Rcpp::Shield<SEXP> coerced(
      static_cast<SEXPTYPE>(TYPEOF(value)) == r_type_of(type) ? value : Rcpp::unwindProtect([&] {
        return Rf_coerceVector(value, r_type_of(type));
      }));
  device.require_type(type, "upload");
  if (shape.length() == 0) return Array::constant(0, type, shape, &device);
  if (Rf_xlength(coerced) == 1) return Array::constant(Rf_asReal(coerced), type, shape, &device);
  return Array::uploaded(device, read_only_data_of(coerced), type, shape);
}

std::vector<Array> operands_of(std::string_view operation, const std::vector<SEXP>& values) {
  std::vector<Array> resident;
  for (SEXP value : values) {
    if (is_device_object(value)) {
      resident.push_back(from_r<Array>(value));
    } else if (!is_plain_data(value)) {
      std::string all;
      for (SEXP each : values) all += text(all.empty() ? "" : " and ", describe(each));
      fail(ErrorKind::type, operation, "non-numeric argument: the operands are ", all,
           "; convert with as.numeric()");
    }
  }
  Device* device = shared_device(operation, resident);
  if (device == nullptr) device = &resident.at(0).device();
  for (const Array& array : resident) array.node()->place(*device);
  if (resident.size() == values.size()) return resident;

  std::vector<Array> operands;
  auto next = resident.begin();
  for (SEXP value : values) {
    if (is_device_object(value)) {
      operands.push_back(*next++);
      continue;
    }
    Type type = TYPEOF(value) == INTSXP ? Type::integer : Type::logical;
    if (TYPEOF(value) == REALSXP) type = real_type(resident);
    operands.push_back(from_host(value, type, shape_of(value), *device));
  }
  return operands;
}

std::vector<SEXP> elements_of(SEXP list) {
  std::vector<SEXP> elements(Rf_xlength(list));
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) elements[i] = VECTOR_ELT(list, i);
  return elements;
}

}  // namespace clm::glue
