// Exports for R/summary-sorting.R and R/summary-groups.R.
#include "graph/sorting.h"

#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/scans.h"
#include "graph/shorthand.h"

namespace clm::glue {
namespace {

SEXP sort_values(const Array& x, bool decreasing, bool missing_last) {
  return to_r(sorted(x, {decreasing, missing_last}));
}
EXPORT_TO_R(sort_values);

SEXP sort_order(const Array& x, bool decreasing, bool missing_last) {
  return to_r(order(x, {decreasing, missing_last}));
}
EXPORT_TO_R(sort_order);

// For a sorted vector that is not empty: where a value differs from the one before, and where from
// the one after. Missing values differ from everything.
SEXP starts_of_runs(const Array& x) { return to_r(run_starts(flat(x))); }
EXPORT_TO_R(starts_of_runs);

SEXP ends_of_runs(const Array& x) { return to_r(run_ends(run_starts(flat(x)))); }
EXPORT_TO_R(ends_of_runs);

SEXP count_bins(const Array& x, Index bins) { return to_r(tabulate(x, bins)); }
EXPORT_TO_R(count_bins);

SEXP sum_segments(const Array& x, const Array& restarts, const Array& targets, Index segments,
                  bool remove_missing) {
  return to_r(segment_sums(x, restarts, targets, segments, remove_missing));
}
EXPORT_TO_R(sum_segments);

// An arbitrary non-negative integer for each element of `x`, fixed by `seed`.
SEXP lots_for(const Array& x, double seed) {
  const Array positions = Array::positions(x.shape(), &x.device());
  return to_r(
      cast(apply("scramble", {positions, Array::constant(seed, Type::index)}), Type::integer));
}
EXPORT_TO_R(lots_for);

}  // namespace
}  // namespace clm::glue
