#pragma once

#include "kernels/script.h"
#include "replay/schedule.h"

namespace clm::replay {

// Commands of a schedule, and the instructions that have their effect. Operands are slots.
struct ShortStep {
  std::size_t first_command;
  std::size_t end_command;
  std::vector<kernels::Instruction> instructions;
};

// About how many launches fewer merge_into_scripts() would leave.
Index launches_saved(const std::vector<ShortStep>& steps);

// Replaces each run of short steps by one launch, or by a few if it is very long. Values that only
// scripts use then lie in one buffer. The commands' last uses must be found afterwards.
void merge_into_scripts(Schedule& schedule, const kernels::Script& script,
                        const std::vector<ShortStep>& steps);

}  // namespace clm::replay
