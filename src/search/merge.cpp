#include "search/merge.h"

#include <cmath>

namespace clm::search {
namespace {

struct Match {
  double score;
  std::int32_t row;
};

bool beats(Match a, Match b, Metric metric) {
  if (std::isnan(a.score) != std::isnan(b.score)) return std::isnan(b.score);
  if (std::isnan(a.score) || a.score == b.score) return a.row < b.row;
  return (a.score < b.score) == (metric == Metric::euclidean);
}

}  // namespace

// A column at a time, so that neighbouring queries share what they read and write.
void merge_matches(const std::vector<PartialMatches>& parts, Index queries, Index k, Metric metric,
                   Matches out) {
  std::vector<Index> taken(parts.size() * queries);
  for (Index place = 0; place < k; ++place) {
    for (Index query = 0; query < queries; ++query) {
      Match best{};
      Index* source = nullptr;
      Index* next = &taken[query * parts.size()];
      for (const PartialMatches& part : parts) {
        Index& own = *next++;
        if (own == part.k) continue;
        const Index position = query + own * queries;
        const Match match{part.matches.scores[position], part.matches.rows[position]};
        if (source != nullptr && !beats(match, best, metric)) continue;
        best = match;
        source = &own;
      }
      if (source == nullptr) fail(ErrorKind::shape, "gpuSearch", "the shards gave too few rows");
      ++*source;
      out.scores[query + place * queries] = best.score;
      out.rows[query + place * queries] = best.row;
    }
  }
}

}  // namespace clm::search
