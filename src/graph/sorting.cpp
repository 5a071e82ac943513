#include "graph/sorting.h"

#include <climits>

#include "graph/elementwise.h"
#include "runtime/error.h"

namespace clm {
namespace {

void require_countable(std::string_view operation, const Array& x) {
  if (x.length() > INT_MAX) {
    fail(ErrorKind::unsupported, operation, "the device takes up to 2^31 - 1 elements, not ",
         x.shape(), "; call as.vector() first");
  }
}

template <typename Kernel>
Array by_sorting(const Array& x, Ordering ordering, Kernel kernel, std::optional<Type> result) {
  require_countable("sort", x);
  const Array keys = cast(x, std::max(x.type(), Type::integer));
  const Type type = result.value_or(keys.type());
  const Shape shape = Shape::vector(x.length());
  if (x.length() == 0) return Array::constant(0, type, shape, &x.device());
  return Array::stored(x.device(),
                       kernel(x.device(), keys.buffer(), keys.type(), keys.length(), ordering),
                       type, shape);
}

}  // namespace

Array sorted(const Array& x, Ordering ordering) {
  return cast(by_sorting(x, ordering, kernels::sorted, std::nullopt), x.type());
}

Array order(const Array& x, Ordering ordering) {
  return by_sorting(x, ordering, kernels::order, Type::integer);
}

Array tabulate(const Array& x, Index bins) {
  require_countable("tabulate", x);
  const Shape shape = Shape::vector(bins);
  if (x.length() == 0 || bins == 0) return Array::constant(0, Type::integer, shape, &x.device());
  return Array::stored(
      x.device(), kernels::histogram(x.device(), cast(x, Type::integer).buffer(), x.length(), bins),
      Type::integer, shape);
}

}  // namespace clm
