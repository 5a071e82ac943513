// The export for R/random.R.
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

SEXP random_draws(SEXP family, Index count, SEXP first, SEXP second, Type type, Device* device,
                  SEXP key) {
  const auto distribution = choose<Distribution>(
      family, "family", {{"gpuRunif", Distribution::uniform}, {"gpuRnorm", Distribution::normal}});
  const Stream stream{whole_number_in(key, 0, 0x1p16), whole_number_in(key, 2, 0x1p26)};
  return to_r(rescaled(distribution, draws(distribution, stream, type, count, *device),
                       parameter_of(first, type, *device), parameter_of(second, type, *device)));
}
EXPORT_TO_R(random_draws);

}  // namespace
}  // namespace clm::glue
