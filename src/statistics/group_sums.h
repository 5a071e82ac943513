#pragma once

#include <optional>

#include "graph/array.h"

namespace clm::statistics {

// A row of sums for each of the groups `first`, `first` + 1, ...
struct GroupSums {
  Array sums;
  int first;
};

// rowsum() as a product with the groups' indicators, which needs no sort. That is for finite
// doubles in a few groups with consecutive integer codes, and there is no result for anything else.
std::optional<GroupSums> sums_of_few_groups(const Array& x, const Array& codes);

}  // namespace clm::statistics
