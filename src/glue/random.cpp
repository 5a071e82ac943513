// The export for R/random.R.
#include "graph/random.h"

#include "glue/objects.h"

namespace clm::glue {
namespace {

// The two parameters are device objects, on one device.
SEXP random_draws(SEXP family, Index count, const Array& first, const Array& second, Type type,
                  Index key, Index first_counter) {
  const auto distribution = choose<Distribution>(
      family, "family", {{"gpuRunif", Distribution::uniform}, {"gpuRnorm", Distribution::normal}});
  const Stream stream{static_cast<std::uint32_t>(key), first_counter};
  const Array standard = draws(distribution, stream, type, count, first.device());
  return to_r(rescaled(distribution, standard, first, second));
}
EXPORT_TO_R(random_draws);

}  // namespace
}  // namespace clm::glue
