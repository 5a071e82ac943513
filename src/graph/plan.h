#pragma once

#include <vector>

#include "graph/node.h"

namespace clm {

// Below this length a launch takes longer than the work in it.
constexpr Index short_length = 1024;

// One kernel. It computes in passing every fusable node that it reads and that no earlier step has
// stored.
struct Step {
  // A fusable node that the kernel stores as well, while it computes one of its expressions.
  struct SideOutput {
    static constexpr int in_epilogue = -1;
    NodePtr node;
    int operand;
  };

  std::vector<NodePtr> nodes;  // Of deferred primitives that share one pass.
  NodePtr epilogue;            // A fusable node, computed after those, or by itself.
  NodePtr follower;            // A reduction that is computed after the epilogue: see pairing.h.
  std::vector<SideOutput> side_outputs;
  bool is_result_shared = false;  // Whether anything but the epilogue reads the first node.
};

using Plan = std::vector<Step>;

// The steps that store the roots, in order. They depend on the graph, on which nodes have been
// built on it and on the size of the device, but not on what is still alive. Nothing is changed.
Plan plan(const std::vector<NodePtr>& roots);

}  // namespace clm
