#pragma once

#include "graph/plan.h"

namespace clm {

// Finds the column sums that need only row sums of the same tall matrix and their epilogue, and
// makes each the follower of that step, so that the matrix is read once.
void pair_passes(Plan& plan);

}  // namespace clm
