#pragma once

#include "graph/views.h"

namespace clm {

// `x` with `values` at the positions that a mapping gives, computed element by element like any
// fusable array. There is none unless those positions rise through a block of a matrix, which a
// run, a row and a diagonal also do. The values have the type of `x`, and one for each position.
std::optional<Array> overlay(const Array& x, const Mapping& mapping, const Array& values);

}  // namespace clm
