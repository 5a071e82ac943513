// The export for R/random.R.
#include "graph/random.h"

#include "glue/objects.h"

namespace clm::glue {
namespace {

Array parameter_of(SEXP value, Type type, Device& device) {
  const Index length = shape_of(value).length();
  if (length == 0) return Array::constant(double_na(), type);
  if (!is_device_object(value)) return from_host(value, type, Shape::vector(length), device);
  return from_r<Array>(value);
}

SEXP random_draws(SEXP family, Index count, SEXP first, SEXP second, Type type, Device* device,
                  Index key, Index first_counter) {
  const auto distribution = choose<Distribution>(
      family, "family", {{"gpuRunif", Distribution::uniform}, {"gpuRnorm", Distribution::normal}});
  const Stream stream{static_cast<std::uint32_t>(key), first_counter};
  return to_r(rescaled(distribution, draws(distribution, stream, type, count, *device),
                       parameter_of(first, type, *device), parameter_of(second, type, *device)));
}
EXPORT_TO_R(random_draws);

}  // namespace
}  // namespace clm::glue
