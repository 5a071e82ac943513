#include "search/runs.h"

#include <algorithm>

#include "runtime/error.h"

namespace clm::search {

void extend(Runs& runs, Run run) {
  if (run.count == 0) return;
  if (!runs.empty() && runs.back().end() == run.first) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

Index row_count(const Runs& runs) {
  Index count = 0;
  for (const Run& run : runs) count += run.count;
  return count;
}

std::vector<BlockRun> runs_in_blocks(const Runs& runs, const std::vector<Index>& ends) {
  std::vector<BlockRun> cut;
  for (const Run& run : runs) {
    for (Index next = run.first; next < run.end();) {
      const auto end = std::upper_bound(ends.begin(), ends.end(), next);
      if (next < 0 || end == ends.end()) fail(ErrorKind::index, "[", "subscript out of bounds");
      const Index start = end == ends.begin() ? 0 : end[-1];
      const Index count = std::min(run.end(), *end) - next;
      cut.push_back({static_cast<std::size_t>(end - ends.begin()), {next - start, count}});
      next += count;
    }
  }
  return cut;
}

Runs runs_at(const Runs& runs, const Runs& wanted) {
  std::vector<Index> ends;
  ends.reserve(runs.size());
  for (const Run& run : runs) ends.push_back((ends.empty() ? 0 : ends.back()) + run.count);
  Runs found;
  for (const auto& [block, run] : runs_in_blocks(wanted, ends)) {
    extend(found, {runs[block].first + run.first, run.count});
  }
  return found;
}

}  // namespace clm::search
