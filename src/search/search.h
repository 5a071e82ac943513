#pragma once

#include <optional>

#include "search/vector_index.h"

namespace clm::search {

// Column-major matrices on the host, queries by k. Rows count from 1.
struct Matches {
  std::int32_t* rows;
  double* scores;
};

// The best `k` rows for each row of `queries`, as scoring every row would give them. Ties go to the
// lower row and NaN comes last. `allowed` is a logical for each row, at least k of them true.
struct Job {
  const VectorIndex& index;
  Array queries;
  Index k;
  std::optional<Array> allowed;
  Matches out;
};

// Jobs on different devices run at the same time.
void find_best(const std::vector<Job>& jobs);

}  // namespace clm::search
