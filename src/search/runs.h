#pragma once

#include <vector>

#include "runtime/element.h"

namespace clm::search {

// Consecutive rows, counted from 0.
struct Run {
  Index first;
  Index count;

  [[nodiscard]] Index end() const { return first + count; }
};

// A list of rows that is as long as the edits that made it, whatever the number of rows.
using Runs = std::vector<Run>;

// Adds a run, to the last one if it continues that.
void extend(Runs& runs, Run run);

Index row_count(const Runs& runs);

// The rows of `runs` that are at the positions `wanted`, which must be within it.
Runs runs_at(const Runs& runs, const Runs& wanted);

// The same rows, cut wherever they pass one of the increasing `ends`: so each run lies in one
// block.
struct BlockRun {
  std::size_t block;
  Run run;  // Counted from the start of the block.
};
std::vector<BlockRun> runs_in_blocks(const Runs& runs, const std::vector<Index>& ends);

}  // namespace clm::search
