#pragma once

#include <optional>
#include <vector>

#include "graph/survey.h"

namespace clm {

// The expressions of a plan while it is made: where each node is read, and how full each expression
// is. Nodes go by their numbers in the survey. The higher a step's number, the sooner it runs.
class Slots {
 public:
  // An expression of a step: one of its operands, or its epilogue.
  struct Slot {
    int step;
    int operand;
    bool is_in_other_kernel = false;  // An epilogue, which shares the arguments of its host.
    // Nodes that it reads count as loads until they are inlined.
    int weight = 0;
    int buffers = 0;
    double temporary_bytes = 0;

    [[nodiscard]] bool can_be_epilogue() const;
    [[nodiscard]] bool has_room_for_another_result() const;
  };

  // A place where a node is read. Reads at the same positions have the same frame.
  struct Use {
    int slot;
    int frame;
    Access access;
  };

  Slots(const Survey& survey, std::size_t memory)
      : survey_(survey), memory_(memory), uses_(survey.size()) {}

  int add(int step, int operand);
  [[nodiscard]] int size() const { return static_cast<int>(slots_.size()); }
  Slot& operator[](int slot) { return slots_[slot]; }
  const Slot& operator[](int slot) const { return slots_[slot]; }

  [[nodiscard]] const std::vector<Use>& uses_of(int node) const { return uses_[node]; }
  void add_use(int node, const Use& use);
  // The first step to read a node, or -1.
  [[nodiscard]] int first_reader(int node) const;
  // The slot in which that step reads it, if it does so only once and in step with the kernel.
  [[nodiscard]] std::optional<int> first_aligned_slot(int node) const;

  // Whether a slot has room to compute a fusable node, and for some more buffers.
  [[nodiscard]] bool fits(int node, int slot, int buffers) const;
  // These two pass the reads of a fusable node on to its inputs.
  void inline_at(int node, const Use& use);
  void inline_everywhere(int node);

 private:
  [[nodiscard]] int uses_in(int node, int slot) const;

  const Survey& survey_;
  std::size_t memory_;
  std::vector<Slot> slots_;
  std::vector<std::vector<Use>> uses_;
  int frames_ = 0;
};

}  // namespace clm
