#include "graph/kinks.h"
#include "graph/scaled.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"

namespace clm {
namespace {

Array sums_from_the_end(const Array& x) { return reversed(cumulative(reversed(x), Reducer::sum)); }

// Whether a sum of such numbers keeps all its digits.
Array is_moderate(const Array& x) {
  const double margin = x.type() == Type::float32 ? 0x1p90 : 0x1p960;
  const Array size = apply("abs", {x});
  return apply("&", {apply(">", {size, number_like(1 / margin, x)}),
                     apply("<", {size, number_like(margin, x)})});
}

// Element i gets the product of those before it, times s[i] = adjoint[i] + x[i + 1] * s[i + 1].
Array of_running_products(const Array& x, const Array& result, const Array& adjoint) {
  const Array terms = chain(adjoint, result);
  const Array is_safe =
      apply("&", {is_moderate(result),
                  apply("|", {is_moderate(terms), are_equal(adjoint, number_like(0, adjoint))})});
  // A second derivative of this quotient would cancel.
  if (!is_traced(x) && untraced_number(reduce_all(is_safe, Reducer::min)) == 1) {
    return apply("/", {sums_from_the_end(terms), x});
  }
  // Zeros and extremes need the recurrence itself. Each round doubles the stretch that is summed.
  Scaled sums(adjoint);
  if (x.length() > 1) {
    Scaled factors = Scaled(x).ahead(1);
    for (Index stretch = 1; stretch < x.length(); stretch *= 2) {
      sums = sums + factors * sums.ahead(stretch);
      factors = factors * factors.ahead(stretch);
      sums.compute();
      factors.compute();
    }
  }
  return (Scaled::products_before(x) * sums).value();
}

// Each running extreme shares its adjoint equally between the elements so far that equal it.
Array of_running_extremes(const Array& x, const Array& result, const Array& adjoint) {
  const Array starts = run_starts(result);
  const Array is_source = cast(are_equal(x, result), x.type());
  const Array ties = apply("pmax", {restarting_sums(is_source, starts), number_like(1, x)});
  const Array shares = with_kink_at_ties(apply("/", {adjoint, ties}), ties, result);
  Array amounts = chain(is_source, restarting_sums_from_the_end(shares, starts));
  if (!Sweep::minds_kinks()) return amounts;
  return with_kink_at_ties(amounts, restarting_sums_from_the_end(is_source, starts), x);
}

}  // namespace

Array cumulative_vjp(Reducer reducer, const Array& x, const Array& result, const Array& adjoint) {
  if (reducer == Reducer::sum) return sums_from_the_end(adjoint);
  return reducer == Reducer::product ? of_running_products(x, result, adjoint)
                                     : of_running_extremes(x, result, adjoint);
}

}  // namespace clm
