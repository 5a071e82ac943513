#pragma once

#include "graph/array.h"

namespace clm {

using kernels::Axis;
using kernels::Reducer;

// A vector with one element for each row or column.
Array reduce(const Array& x, Reducer reducer, Axis axis, bool remove_missing = false);

// A scalar.
Array reduce_all(const Array& x, Reducer reducer, bool remove_missing = false);

}  // namespace clm
