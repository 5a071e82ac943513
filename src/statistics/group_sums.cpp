#include "statistics/group_sums.h"

#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "statistics/blocks.h"

namespace clm::statistics {

std::optional<GroupSums> sums_of_few_groups(const Array& x, const Array& codes) {
  // Up to here the product takes about as long as reading `x`.
  constexpr double most_groups = 64;
  if (x.type() != Type::float64 || codes.type() != Type::integer || x.length() == 0) return {};
  if (is_traced(x)) return {};  // An infinite adjoint would spread to every group.
  const double first = peek(codes, Reducer::min);
  const double count = peek(codes, Reducer::max) - first + 1;
  if (!(count <= most_groups)) return {};

  const Array steps = Array::positions(Shape::vector(static_cast<Index>(count)), &x.device());
  const Array groups = spread_across_columns(cast(shifted(steps, first), Type::integer), x.rows());
  const auto is_member = [&] { return equals(groups, flat(codes)); };
  const Blocks sums = evaluated(cross_product(converted(is_member(), x.type()), x));
  // A value that is not finite would have spread to the other groups' sums.
  if (!all(is_finite(sums) & totals(is_member(), Reducer::max, Axis::each_column))) return {};
  return GroupSums{sums.whole(), static_cast<int>(first)};
}

}  // namespace clm::statistics
