#pragma once

#include "graph/recording.h"

// Takes the steps that were recorded for one slice in all the slices of a batch.
namespace clm::batch {

struct Outcome {
  // For each slice, 0 if it took every step. The others met a guard that did not hold, or a step
  // that would raise an error, and have equal numbers if they left at the same place. It is empty
  // if none left.
  std::vector<int> exits;
  // Each has a column for each slice that took every step. There are none if no slice did.
  std::vector<Array> results;
};

// Whether an exit is that of a step that would raise an error, and not of a guard.
bool is_failure(int exit);

// Each stack has a column for each slice, and stands for one input of the recording.
Outcome run(const Recording& recording, const std::vector<Array>& stacks);

// For each value, the last step that reads it or makes it. Results outlast all steps.
std::vector<std::size_t> last_uses(const Recording& recording);

}  // namespace clm::batch
