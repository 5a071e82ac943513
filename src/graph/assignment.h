#pragma once

#include "graph/binding.h"
#include "graph/selection.h"

namespace clm {

// `x` with `values`, recycled, in the selected places; `x` keeps its own value. Missing positions
// are passed over. No position may come twice, unless there is only one value.
Array assign(const Array& x, const Selection& selection, const Array& values);

// `x` with `amounts`, of its type, added in the selected places, of which none may come twice.
Array add_to_selected(const Array& x, const Selection& selection, const Array& amounts);

}  // namespace clm
