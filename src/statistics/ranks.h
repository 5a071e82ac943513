#pragma once

#include "graph/array.h"

namespace clm::statistics {

// The rank that equal values get. With `first`, they are ranked as they were ordered.
enum class Ties { average, first, last, least, most };

// The ranks of a vector that is not empty, from the positions that put it in order. Missing values
// tie with nothing.
Array ranks(const Array& x, const Array& by_value, Ties ties);

// The average ranks within each column, in the type of `x`. Missing values stay missing.
Array column_ranks(const Array& x);

}  // namespace clm::statistics
