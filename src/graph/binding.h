#pragma once

#include "graph/array.h"

namespace clm {

enum class Binding { columns, rows };

// Matrices side by side or one above another. They must agree in the other dimension.
Array bound(const std::vector<Array>& pieces, Binding binding);

// The elements of all the pieces, as a vector.
Array concatenate(const std::vector<Array>& pieces);

}  // namespace clm
