#include "graph/kinks.h"

#include <limits>

#include "graph/shorthand.h"

namespace clm {

Array unknown_where(const Array& test, const Array& cause, const Array& slope) {
  const Array unknown = number_like(std::numeric_limits<double>::quiet_NaN(), cause);
  return apply("+", {slope, zero_unless(test, apply("exp", {apply("+", {cause, unknown})}))});
}

Array with_kink_at_zero(const Array& gap, const Array& slope) {
  if (!Sweep::minds_kinks()) return slope;
  return unknown_where(are_equal(gap, number_like(0, gap)), gap, slope);
}

Array with_kink_at_ties(const Array& amounts, const Array& ties, const Array& values) {
  if (!Sweep::minds_kinks()) return amounts;
  const Array are_tied = apply(">", {ties, number_like(1, ties)});
  return chain(amounts, unknown_where(are_tied, values, number_like(1, values)));
}

}  // namespace clm
