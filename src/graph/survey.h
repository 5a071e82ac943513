#pragma once

#include <optional>
#include <vector>

#include "graph/primitive.h"

namespace clm {

// The nodes under some roots, each after its inputs, with what is known of each from below.
class Survey {
 public:
  struct Entry {
    const NodePtr* pointer;
    // These three are of the node with all the fusable nodes under it.
    int weight = 1;
    std::optional<kernels::Cost> generation_cost = {};  // If it reads no memory.
    double temporary_bytes = 0;                         // Of the deferred nodes that it reads.

    [[nodiscard]] Node& node() const { return **pointer; }
    // Whether computing it again is no slower than reading it from memory.
    [[nodiscard]] bool is_cheap() const;
    [[nodiscard]] bool is_too_large_to_keep(std::size_t memory) const;
  };

  // The roots must outlive it, and the graph must not change meanwhile.
  explicit Survey(const std::vector<NodePtr>& roots);

  [[nodiscard]] int size() const { return static_cast<int>(entries_.size()); }
  const Entry& operator[](int number) const { return entries_[number]; }
  static int number_of(const NodePtr& node) { return node->mark().number; }

  // Those that the planner has to provide for.
  static const std::vector<NodePtr>& inputs_of(const Node& node);

 private:
  void visit(const NodePtr& node);

  std::uint64_t pass_ = Node::Mark::new_pass();
  std::vector<Entry> entries_;
};

}  // namespace clm
