// Exports for making arrays, asking about them and bringing them back.

#include "glue/adoption.h"
#include "glue/download.h"
#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "glue/residents.h"
#include "graph/elementwise.h"
#include "graph/moves.h"
#include "graph/permutation.h"
#include "graph/views.h"

namespace clm::glue {
namespace {

// Recycles `data`, a device object or ordinary data, to fill `shape`.
SEXP construct(SEXP data, Shape shape, Type type, Device* device) {
  device->require_fits(static_cast<double>(bytes_of(type, shape.length())));
  if (!is_device_object(data)) {
    return to_r(recycle(from_host(data, type, Shape::vector(Rf_xlength(data)), *device), shape));
  }
  const auto array = from_r<Array>(data);
  // Whichever type is narrower crosses the bus, and a device never meets a type that it lacks.
  const bool narrows = type < array.type();
  const Array sent = narrows ? cast(array, type) : array;
  const bool stays = sent.node()->device_if_placed() == device;
  const Array arrived = stays ? sent : moved({sent}, {device}).front();
  return to_r(recycle(cast(arrived, type), shape));
}
EXPORT_TO_R(construct);

// Without their names.
Rcpp::List on_device(std::string_view operation, SEXP given) {
  const Rcpp::Shield<SEXP> values(plain_operands(operation, given, OtherClasses::dropped));
  if (any_split(values)) return on_pieces("split_alike", operation, values);
  const std::vector<Array> arrays = operands_of(operation, elements_of(values));
  Rcpp::List objects(arrays.size());
  for (R_xlen_t i = 0; i < objects.size(); ++i) objects[i] = to_r(arrays[i]);
  return objects;
}
EXPORT_TO_R(on_device);

bool is_vector(SEXP x) { return TYPEOF(x) != S4SXP; }  // One of format 1 is not.

// The elements, as an ordinary vector with no attributes. If another package asks for them, that is
// a fallback, and the download is kept.
SEXP elements_on_host(SEXP x, bool is_fallback) {
  if (!is_vector(x)) return download(pieces_of(x));
  if (!is_fallback && any_resident_in(x) != nullptr) return downloaded(x);
  return copy_of_elements(x);
}
EXPORT_TO_R(elements_on_host);

// A copy that is no S4 object, and downloads only if its elements are asked for.
SEXP without_s4_mark(SEXP x) {
  const Rcpp::Shield<SEXP> copy(Rf_shallow_duplicate(x));
  return Rf_asS4(copy, FALSE, 0);
}
EXPORT_TO_R(without_s4_mark);

// The elements of a vector that has lost our class, and is still on its device.
SEXP reclaimed(SEXP x) {
  return to_r(resident_arrays(x).front().reshaped(shape_of(x)), {}, names_of(x), dimnames_of(x));
}
EXPORT_TO_R(reclaimed);

EXPORT_TO_R(is_device_object);
EXPORT_TO_R(holds_array);

bool any_on_device(SEXP list) {
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    if (is_device_object(VECTOR_ELT(list, i))) return true;
  }
  return false;
}
EXPORT_TO_R(any_on_device);

EXPORT_TO_R(is_split);
EXPORT_TO_R(names_of);
EXPORT_TO_R(dimnames_of);
EXPORT_BY_PARTS(relabelled, 0);

SEXP shape(SEXP x) { return shape_to_r(shape_of(x)); }
EXPORT_TO_R(shape);

SEXP dim_of(SEXP x) {
  if (is_vector(x)) return dim_attribute(x);
  return shape_of(x).is_matrix() ? shape(x) : R_NilValue;
}
EXPORT_TO_R(dim_of);

SEXP array_length(SEXP x) {
  return count_to_r(static_cast<double>(is_vector(x) ? Rf_xlength(x) : shape_of(x).length()));
}
EXPORT_TO_R(array_length);

std::string element_type(SEXP x) {
  if (!is_vector(x)) return std::string(name_of(pieces_of(x).front().type()));
  if (TYPEOF(x) != REALSXP && TYPEOF(x) != CPLXSXP) return Rf_type2char(TYPEOF(x));
  const Resident* resident = any_resident_in(x);
  const Type type = resident ? resident->pieces.front().type() : type_to_adopt(x);
  if (TYPEOF(x) == CPLXSXP) return type == Type::float32 ? "complex float" : "complex";
  return std::string(name_of(type));
}
EXPORT_TO_R(element_type);

int device_id(SEXP x) { return resident_arrays(x).front().device().id(); }
EXPORT_TO_R(device_id);

SEXP reshape(const Array& array, Shape shape) { return to_r(array.reshaped(shape)); }
EXPORT_BY_PARTS(reshape, 0);

// The elements with the attribute `dim`, which may have one extent, or names.
SEXP with_dim(SEXP x, SEXP dim, SEXP dimnames) {
  Resident value = value_of(x);
  const auto shape = from_r<Shape>(dim);
  if (value.shape() != shape) value = {{from_r<Array>(x).reshaped(shape)}};
  return to_r(std::move(value), {x}, R_NilValue, dimnames, dim);
}
EXPORT_BY_PARTS(with_dim, 0);

SEXP permuted(SEXP x, SEXP given, SEXP resizes) {
  const std::vector<int> order = margins_of(x, given, "aperm", "perm");
  if (order.size() != shape_of(x).extents().size()) {
    fail(ErrorKind::argument, "aperm", "`perm` must name every dimension of ", describe(x));
  }
  const Array result = aperm(from_r<Array>(x), order);
  if (!flag_of(resizes, "aperm", "resize")) {
    return to_r(result.reshaped(shape_of(x)), {}, R_NilValue, R_NilValue, dim_attribute(x));
  }
  const Rcpp::Shield<SEXP> dimnames(of_margins(dimnames_of(x), order));
  const Rcpp::Shield<SEXP> dim(of_margins(dim_attribute(x), order));
  return to_r(result, {}, R_NilValue, dimnames, dim);
}
EXPORT_BY_PARTS(permuted, 0);

SEXP convert(const Array& array, Type type) { return to_r(cast(array, type)); }
EXPORT_TO_R(convert);

// The fields of Mapping.
SEXP mapped(const Array& array, Index offset, Index inner, Index period, Index outer, Shape shape) {
  return to_r(view(array, {offset, inner, period, outer}, shape));
}
EXPORT_BY_PARTS(mapped, 0);

}  // namespace
}  // namespace clm::glue
