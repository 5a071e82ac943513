#pragma once

#include "graph/recording.h"

namespace clm::replay {

// Takes out each lazy step that repeats an earlier one, whose output is then used in its place.
void merge_common_steps(Recording& recording);

}  // namespace clm::replay
