#pragma once

#include "graph/selection.h"

namespace clm {

// Whether the array that is assigned to is known to stay alive, as on a tape.
enum class History { unknown, kept };

// `x` with `values`, recycled, in the selected places; `x` keeps its own value. Missing positions
// are passed over. No position may come twice, unless there is only one value.
Array assign(const Array& x, const Selection& selection, const Array& values,
             History history = History::unknown);

enum class Binding { columns, rows };

// Matrices side by side or one above another. They must agree in the other dimension.
Array bound(const std::vector<Array>& pieces, Binding binding);

// The elements of all the pieces, as a vector.
Array concatenate(const std::vector<Array>& pieces);

}  // namespace clm
