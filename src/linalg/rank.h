#pragma once

#include <vector>

#include "graph/array.h"

namespace clm::linalg {

struct ColumnOrder {
  Index rank = 0;
  std::vector<Index> pivot;  // From 0.
};

// LINPACK's limited pivoting. `triangle` is from a QR without pivoting, whose columns have the same
// lengths and angles as those of the matrix. Its elements must not be large.
ColumnOrder order_columns(const Array& triangle, double tolerance);

}  // namespace clm::linalg
