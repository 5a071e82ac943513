#pragma once

#include "graph/array.h"
#include "kernels/sort.h"

// These are evaluated at once, and give vectors.
namespace clm {

using kernels::Ordering;

Array sorted(const Array& x, Ordering ordering);

// Positions from 1. Ties keep their order.
Array order(const Array& x, Ordering ordering);
// Such positions in the whole of a matrix, which sort each column by itself.
Array order_in_columns(const Array& x, Ordering ordering);

// How often each of 1, ..., `bins` occurs.
Array tabulate(const Array& x, Index bins);

}  // namespace clm
