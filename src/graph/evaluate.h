#pragma once

#include "graph/node.h"

namespace clm {

// Queues the kernels that a node needs and makes it Stored. If this throws, every node still has
// its value.
Buffer evaluate(
    NodePtr node);  // NOLINT(performance-unnecessary-value-param): it may lose its owner.

// Writes `values` into `out` at `positions`, except where those are NA. Both may read `out`.
void scatter(const NodePtr& values, const NodePtr& positions, const Buffer& out);

}  // namespace clm
