#pragma once

#include <vector>

#include "search/search.h"

namespace clm::search {

// The answer for some of an index's rows, `k` for each query.
struct PartialMatches {
  Matches matches;
  Index k;
};

// The best `k` for each query among parts that together have at least so many, in the order that
// one search of all their rows would give.
void merge_matches(const std::vector<PartialMatches>& parts, Index queries, Index k, Metric metric,
                   Matches out);

}  // namespace clm::search
