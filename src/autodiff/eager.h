#pragma once

#include "graph/reductions.h"
#include "graph/selection.h"
#include "graph/sorting.h"

// The graph's operations that are evaluated at once, in forms that also take traced arrays.
namespace clm::autodiff {

// assign().
Array assigned(const Array& x, const Selection& selection, const Array& values);

// cumulative().
Array running_totals(const Array& x, Reducer reducer);

// segment_sums().
Array sums_of_segments(const Array& x, const Array& restarts, const Array& targets, Index segments,
                       bool remove_missing);

// sorted().
Array in_order(const Array& x, Ordering ordering);

}  // namespace clm::autodiff
