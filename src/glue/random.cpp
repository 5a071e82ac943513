// The export for R/distributions-random.R.
#include "graph/random.h"

#include "glue/objects.h"
#include "graph/shorthand.h"

namespace clm::glue {
namespace {

Array parameter_of(SEXP value, Type type, Device& device) {
  const Index length = shape_of(value).length();
  if (length == 0) return Array::constant(double_na(), type);
  if (!is_device_object(value)) return from_host(value, type, Shape::vector(length), device);
  return from_r<Array>(value);
}

// Two of the digits from random_key(), which are on the device while a function is recorded.
Array whole_number_in(SEXP key, Index first, double base) {
  if (!is_device_object(key)) {
    return Array::constant(INTEGER(key)[first] * base + INTEGER(key)[first + 1], Type::index);
  }
  const Array digits = cast(from_r<Array>(key), Type::index);
  const Array high = apply("*", {slice(digits, first, 1), Array::constant(base, Type::index)});
  return apply("+", {high, slice(digits, first + 1, 1)}, {});
}

// `family` is the name of stats' function.
SEXP random_draws(std::string_view family, Index count, SEXP given, Type type, Device* device,
                  SEXP key) {
  const Stream stream{whole_number_in(key, 0, 0x1p16), whole_number_in(key, 2, 0x1p26)};
  const bool is_rescaled = family == "runif" || family == "rnorm";
  if (!is_rescaled) device->require_type(Type::float64, family);
  std::vector<Array> parameters;
  for (SEXP value : elements_of(given)) {
    parameters.push_back(parameter_of(value, is_rescaled ? type : Type::float64, *device));
  }
  if (!is_rescaled) return to_r(inverted(family, stream, type, count, *device, parameters));
  const Distribution distribution =
      family == "runif" ? Distribution::uniform : Distribution::normal;
  return to_r(rescaled(distribution, draws(distribution, stream, type, count, *device),
                       parameters.at(0), parameters.at(1)));
}
EXPORT_TO_R(random_draws);

}  // namespace
}  // namespace clm::glue
