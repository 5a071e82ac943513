#include "graph/slots.h"

#include <algorithm>

#include "kernels/interpreter.h"

namespace clm {
namespace {

// These keep a kernel's arguments within the 1,024 bytes that every device allows.
constexpr int most_weight = 56;
constexpr int most_epilogue_weight = 32;
// An expression is cut above a heavy node, not inside it, unless this much room is left.
constexpr int spare_weight = 16;
constexpr int spare_buffers = 4;

bool needs_buffer(const Node& node) { return node.fusable() == nullptr || !node.inputs().empty(); }

}  // namespace

bool Slots::Slot::can_be_epilogue() const { return weight <= most_epilogue_weight; }

bool Slots::Slot::has_room_for_another_result() const {
  return weight + spare_weight <= most_weight &&
         buffers + spare_buffers <= kernels::most_interpreted_buffers;
}

int Slots::add(int step, int operand) {
  slots_.push_back({step, operand});
  return size() - 1;
}

int Slots::uses_in(int node, int slot) const {
  const auto is_in_slot = [&](const Use& use) { return use.slot == slot; };
  return static_cast<int>(std::count_if(uses_[node].begin(), uses_[node].end(), is_in_slot));
}

void Slots::add_use(int node, const Use& use) {
  for (Use& known : uses_[node]) {
    if (known.slot != use.slot || known.frame != use.frame) continue;
    known.access = std::max(known.access, use.access);
    return;
  }
  const Survey::Entry& entry = survey_[node];
  Slot& slot = slots_[use.slot];
  ++slot.weight;
  if (uses_in(node, use.slot) == 0 && needs_buffer(entry.node())) {
    ++slot.buffers;
    if (entry.node().fusable() == nullptr) slot.temporary_bytes += entry.temporary_bytes;
  }
  uses_[node].push_back(use);
}

int Slots::first_reader(int node) const {
  int step = -1;
  for (const Use& use : uses_[node]) step = std::max(step, slots_[use.slot].step);
  return step;
}

std::optional<int> Slots::first_aligned_slot(int node) const {
  const int step = first_reader(node);
  std::optional<int> found;
  for (const Use& use : uses_[node]) {
    if (slots_[use.slot].step != step) continue;
    if (found || use.access != Access::aligned) return std::nullopt;
    found = use.slot;
  }
  return found;
}

bool Slots::fits(int node, int slot, int buffers) const {
  const Survey::Entry& entry = survey_[node];
  const std::vector<NodePtr>& inputs = entry.node().inputs();
  if (inputs.empty() && buffers == 0) return true;
  const int own_weight = entry.node().fusable()->weight() + static_cast<int>(inputs.size());
  const int weight =
      std::max(own_weight, std::min(entry.weight, spare_weight)) * std::max(uses_in(node, slot), 1);
  for (const NodePtr& input : inputs) {
    if (needs_buffer(*input) && uses_in(Survey::number_of(input), slot) == 0) ++buffers;
  }
  if (entry.weight > spare_weight) ++buffers;
  const Slot& room = slots_[slot];
  // Large products are added up as they come, and not all at the end.
  const bool gathers_temporaries =
      room.temporary_bytes > static_cast<double>(memory_) / 16 &&
      entry.temporary_bytes > static_cast<double>(entry.node().bytes());
  return room.weight + weight <= (room.is_in_other_kernel ? most_epilogue_weight : most_weight) &&
         room.buffers + buffers - 1 <= kernels::most_interpreted_buffers && !gathers_temporaries;
}

void Slots::inline_at(int node, const Use& use) {
  const Node& inlined = survey_[node].node();
  slots_[use.slot].weight += inlined.fusable()->weight() - 1;
  for (std::size_t i = 0; i < inlined.inputs().size(); ++i) {
    const Access access = inlined.fusable()->access(inlined, i);
    const int frame = access == Access::aligned ? use.frame : ++frames_;
    add_use(Survey::number_of(inlined.inputs()[i]),
            {use.slot, frame, std::max(access, use.access)});
  }
}

void Slots::inline_everywhere(int node) {
  if (!needs_buffer(survey_[node].node())) return;
  const std::vector<Use>& uses = uses_[node];
  for (auto use = uses.begin(); use != uses.end(); ++use) {
    const auto is_in_slot = [&](const Use& other) { return other.slot == use->slot; };
    if (std::none_of(uses.begin(), use, is_in_slot)) --slots_[use->slot].buffers;
    inline_at(node, *use);
  }
}

}  // namespace clm
