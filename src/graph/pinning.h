#pragma once

#include "graph/node.h"

// A pending result keeps its inputs alive, and they may be far larger than it is: a chunk under its
// column means, or every term of a running total. Such results are watched while R holds them, and
// evaluated when the device begins to fill.
namespace clm {

// None of these may be called while a plan runs.
void watch_pinning(const NodePtr& node);
// For before `bytes` are allocated. A result can only be evaluated while there is room for it.
void make_room(Device& device, std::size_t bytes);
void unpin_all();

}  // namespace clm
