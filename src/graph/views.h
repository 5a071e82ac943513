#pragma once

#include "graph/array.h"

// Arrays that rearrange others. They fuse into the kernel that reads them.
namespace clm {

// The mapping must stay within `source`.
Array view(const Array& source, const Mapping& mapping, Shape shape);

// A vector counts as one column.
Array transpose(const Array& x);

// R's recycling: `x` over and over, to fill `shape`.
Array recycle(const Array& x, Shape shape);

// A matrix whose column j is full of `x[j]`.
Array spread_across_columns(const Array& x, Index rows);

// The matrix that `x` is a transposed view of, if it is one.
std::optional<Array> untransposed(const Array& x);

// The elements at zero-based positions, which must be within `source`.
Array gather(const Array& source, const Array& positions);

}  // namespace clm
