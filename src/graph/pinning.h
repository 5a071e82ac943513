#pragma once

#include "graph/node.h"

// A small pending result, such as the column means of a chunk, keeps its large inputs alive. Those
// that the user holds are watched, and evaluated when the device begins to fill.
namespace clm {

// Neither may be called while a node is being evaluated.
void watch_pinning(const NodePtr& node);
void unpin_all();

}  // namespace clm
