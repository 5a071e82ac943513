// Exports for making arrays, asking about them and bringing them back.
#include "autodiff/moves.h"
#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/tracing.h"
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
  const Array moved = stays ? sent : autodiff::moved({sent}, {device}).front();
  return to_r(recycle(cast(moved, type), shape));
}
EXPORT_TO_R(construct);

// Without their names.
Rcpp::List on_device(std::string_view operation, SEXP values) {
  const std::vector<Array> arrays = operands_of(operation, elements_of(values));
  Rcpp::List objects(arrays.size());
  for (R_xlen_t i = 0; i < objects.size(); ++i) objects[i] = to_r(arrays[i]);
  return objects;
}
EXPORT_TO_R(on_device);

// The elements, as an ordinary vector with no attributes.
SEXP download(const Array& array) {
  refuse_traced("download", {array});
  if (array.node()->as<definition::OnHost>() == nullptr && array.length() > 0) {
    array.start();  // R allocates meanwhile.
  }
  const Rcpp::Shield<SEXP> values(new_vector(r_type_of(array.type()), array.length()));
  array.download(data_of(values));
  return values;
}
EXPORT_TO_R(download);

EXPORT_TO_R(is_device_object);

SEXP shape(SEXP x) { return shape_to_r(shape_of(x)); }
EXPORT_TO_R(shape);

SEXP array_length(SEXP x) { return count_to_r(static_cast<double>(shape_of(x).length())); }
EXPORT_TO_R(array_length);

std::string element_type(SEXP x) { return std::string(name_of(pieces_of(x).front().type())); }
EXPORT_TO_R(element_type);

int device_id(const Array& array) { return array.device().id(); }
EXPORT_TO_R(device_id);

SEXP reshape(const Array& array, Shape shape) { return to_r(array.reshaped(shape)); }
EXPORT_TO_R(reshape);

SEXP convert(const Array& array, Type type) { return to_r(cast(array, type)); }
EXPORT_TO_R(convert);

SEXP transposed(const Array& array) { return to_r(transpose(array)); }
EXPORT_TO_R(transposed);

// The fields of Mapping.
SEXP mapped(const Array& array, Index offset, Index inner, Index period, Index outer, Shape shape) {
  return to_r(view(array, {offset, inner, period, outer}, shape));
}
EXPORT_TO_R(mapped);

}  // namespace
}  // namespace clm::glue
