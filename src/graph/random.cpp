#include "graph/random.h"

#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm {
namespace {

const char* name_of(Distribution distribution) {
  return distribution == Distribution::uniform ? "runif" : "rnorm";
}

}  // namespace

Array draws(Distribution distribution, const Stream& stream, Type type, Index count,
            Device& device) {
  const Array drawn =
      apply(text(name_of(distribution), ".", name_of(type)),
            {Array::positions(Shape::vector(count), &device), stream.first_counter, stream.key});
  return distribution == Distribution::normal ? apply("rnorm.finish", {drawn}) : drawn;
}

Array rescaled(Distribution distribution, const Array& standard, const Array& first,
               const Array& second) {
  if (standard.length() == 0 || (is_constant(first, 0) && is_constant(second, 1))) return standard;
  Device& device = *shared_device(name_of(distribution), {standard, first, second});
  first.node()->place(device);
  second.node()->place(device);
  return apply(name_of(distribution),
               {standard, cast(first, standard.type()), cast(second, standard.type())},
               standard.shape());
}

Array inverted(std::string_view operation, const Stream& stream, Type type, Index count,
               Device& device, std::vector<Array> parameters) {
  parameters.insert(parameters.begin(),
                    draws(Distribution::uniform, stream, Type::float64, count, device));
  return apply_in_double(operation, std::move(parameters), Shape::vector(count), type);
}

}  // namespace clm
