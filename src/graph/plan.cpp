// The planner goes from the roots down, so that it meets a node after everything that reads it.
// Steps are therefore made in reverse: the higher a step's number, the sooner it runs.
#include "graph/plan.h"

#include <algorithm>
#include <utility>

#include "graph/survey.h"
#include "graph/views.h"
#include "kernels/interpreter.h"
#include "kernels/reduce.h"

namespace clm {
namespace {

// These keep a kernel's arguments within the 1,024 bytes that every device allows.
constexpr int most_weight = 56;
constexpr int most_epilogue_weight = 32;
// An expression is cut above a heavy node, not inside it, unless this much room is left.
constexpr int spare_weight = 16;
constexpr int steps_searched = 8;

// An expression of a step: one of its operands, or its epilogue.
struct Slot {
  int step;
  int operand;
  int weight_limit = most_weight;
  // Nodes that it reads count as loads until they are inlined.
  int weight = 0;
  int buffers = 0;
  double temporary_bytes = 0;
};

// A place where a node is read. Reads at the same positions have the same frame.
struct Use {
  int slot;
  int frame;
  Access access;
};

struct Demand {
  std::vector<Use> uses;
  int readers = 0;  // Those in this plan, counted as Node::readers() counts them.
  int waiting_readers = 0;
  bool is_root = false;
  bool is_placed = false;
};

struct Draft {
  Step step;
  int first_operand_slot = -1;
  int epilogue_slot = -1;
};

bool needs_buffer(const Node& node) { return node.fusable() == nullptr || !node.inputs().empty(); }

class Planner {
 public:
  explicit Planner(const std::vector<NodePtr>& roots)
      : memory_(roots.front()->device().pool().limit()), survey_(roots), demands_(survey_.size()) {
    for (int number = 0; number < survey_.size(); ++number) {
      for (const NodePtr& input : inputs_of(number)) ++demand_of(input).waiting_readers;
    }
    for (const NodePtr& root : roots) demand_of(root).is_root = true;
    for (const NodePtr& root : roots) place_short_top(Survey::number_of(root));
    for (int number = survey_.size(); number-- > 0;) place(number);
  }

  Plan take_plan() {
    Plan plan;
    plan.reserve(drafts_.size());
    for (auto draft = drafts_.rbegin(); draft != drafts_.rend(); ++draft) {
      plan.push_back(std::move(draft->step));
    }
    return plan;
  }

 private:
  [[nodiscard]] const std::vector<NodePtr>& inputs_of(int number) const {
    return Survey::inputs_of(survey_[number].node());
  }
  Demand& demand_of(const NodePtr& node) { return demands_[Survey::number_of(node)]; }

  // The small steps that finish the roots go last, so that the reductions under different roots
  // can share a pass.
  void place_short_top(int number) {
    const Node& node = survey_[number].node();
    if (demands_[number].is_placed || demands_[number].waiting_readers > 0 ||
        node.fusable() == nullptr || node.length() > short_length) {
      return;
    }
    place(number);
    const std::vector<NodePtr>& inputs = inputs_of(number);
    for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
      place_short_top(Survey::number_of(*input));
    }
  }

  void place(int number) {
    const Node& node = survey_[number].node();
    Demand& demand = demands_[number];
    if (std::exchange(demand.is_placed, true) || node.is_stored()) return;
    const bool is_inlined = node.fusable() != nullptr && should_inline(number);
    if (is_inlined) {
      inline_everywhere(number);
    } else if (node.fusable() != nullptr) {
      store_fusable(number);
    } else {
      store_deferred(number);
    }
    const bool is_view = node.as<View>() != nullptr;
    for (const NodePtr& input : inputs_of(number)) {
      demand_of(input).readers += !is_view ? 1 : is_inlined ? demand.readers : node.readers();
      --demand_of(input).waiting_readers;
    }
  }

  [[nodiscard]] bool is_shared(int number) const {
    const Demand& demand = demands_[number];
    return demand.is_root || demand.uses.size() > 1 ||
           survey_[number].node().readers() > demand.readers;
  }

  [[nodiscard]] bool should_inline(int number) const {
    const Survey::Entry& entry = survey_[number];
    const Demand& demand = demands_[number];
    if (demand.is_root) return false;
    for (const Use& use : demand.uses) {
      if (use.access == Access::buffer || !fits(number, use.slot, 0)) return false;
    }
    return (!is_shared(number) && demand.uses.front().access <= Access::permuted) ||
           entry.node().as<View>() != nullptr || entry.is_cheap() ||
           entry.is_too_large_to_keep(memory_);
  }

  [[nodiscard]] int uses_in(int number, int slot) const {
    const std::vector<Use>& uses = demands_[number].uses;
    return static_cast<int>(
        std::count_if(uses.begin(), uses.end(), [&](const Use& use) { return use.slot == slot; }));
  }

  // Whether a slot has room to compute a fusable node, and for some more buffers.
  [[nodiscard]] bool fits(int number, int slot_number, int buffers) const {
    const Survey::Entry& entry = survey_[number];
    const std::vector<NodePtr>& inputs = inputs_of(number);
    if (inputs.empty() && buffers == 0) return true;
    const Slot& slot = slots_[slot_number];
    const int own_weight = entry.node().fusable()->weight() + static_cast<int>(inputs.size());
    const int weight = std::max(own_weight, std::min(entry.weight, spare_weight));
    for (const NodePtr& input : inputs) {
      buffers +=
          needs_buffer(*input) && uses_in(Survey::number_of(input), slot_number) == 0 ? 1 : 0;
    }
    if (entry.weight > spare_weight) ++buffers;
    // Large products are added up as they come, and not all at the end.
    const bool gathers_temporaries =
        slot.temporary_bytes > static_cast<double>(memory_) / 16 &&
        entry.temporary_bytes > static_cast<double>(entry.node().bytes());
    return slot.weight + weight * std::max(uses_in(number, slot_number), 1) <= slot.weight_limit &&
           slot.buffers + buffers - 1 <= kernels::most_interpreted_buffers && !gathers_temporaries;
  }

  void add_use(const NodePtr& node, Use use) {
    std::vector<Use>& uses = demand_of(node).uses;
    for (Use& known : uses) {
      if (known.slot != use.slot || known.frame != use.frame) continue;
      known.access = std::max(known.access, use.access);
      return;
    }
    Slot& slot = slots_[use.slot];
    ++slot.weight;
    if (uses_in(Survey::number_of(node), use.slot) == 0 && needs_buffer(*node)) {
      ++slot.buffers;
      if (node->fusable() == nullptr) {
        slot.temporary_bytes += survey_[Survey::number_of(node)].temporary_bytes;
      }
    }
    uses.push_back(use);
  }

  void inline_at(int number, const Use& use) {
    const Node& node = survey_[number].node();
    slots_[use.slot].weight += node.fusable()->weight() - 1;
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const Access access = node.fusable()->access(node, i);
      add_use(node.inputs()[i], {use.slot, access == Access::aligned ? use.frame : ++frames_,
                                 std::max(access, use.access)});
    }
  }

  void inline_everywhere(int number) {
    if (!needs_buffer(survey_[number].node())) return;
    const std::vector<Use>& uses = demands_[number].uses;
    for (auto use = uses.begin(); use != uses.end(); ++use) {
      const auto is_in_slot = [&](const Use& other) { return other.slot == use->slot; };
      if (std::none_of(uses.begin(), use, is_in_slot)) --slots_[use->slot].buffers;
      inline_at(number, *use);
    }
  }

  // The first step to read a node, or -1.
  [[nodiscard]] int first_reader(int number) const {
    int step = -1;
    for (const Use& use : demands_[number].uses) step = std::max(step, slots_[use.slot].step);
    return step;
  }

  // The slot in which that step reads it, if it does so only once and in step with the kernel.
  [[nodiscard]] std::optional<int> first_aligned_slot(int number) const {
    const int step = first_reader(number);
    std::optional<int> found;
    for (const Use& use : demands_[number].uses) {
      if (slots_[use.slot].step != step) continue;
      if (found || use.access != Access::aligned) return std::nullopt;
      found = use.slot;
    }
    return found;
  }

  // A step that suits a node, among those that run before its first reader.
  template <typename Suits>
  [[nodiscard]] std::optional<int> earlier_step(int number, const Suits& suits) const {
    const int count = static_cast<int>(drafts_.size());
    const int last = std::max(first_reader(number) + 1, count - steps_searched);
    for (int step = count - 1; step >= last; --step) {
      if (suits(drafts_[step])) return step;
    }
    return std::nullopt;
  }

  int new_step() {
    drafts_.emplace_back();
    return static_cast<int>(drafts_.size()) - 1;
  }

  int new_slot(int step, int operand) {
    slots_.push_back({step, operand});
    return static_cast<int>(slots_.size()) - 1;
  }

  void store_fusable(int number) {
    const NodePtr& node = *survey_[number].pointer;
    std::optional<int> slot = first_aligned_slot(number);
    if (slot && !fits(number, *slot, 1)) slot.reset();
    if (!slot && node->length() <= short_length) {
      const auto step = earlier_step(number, [&](const Draft& draft) {
        return draft.step.epilogue && draft.step.epilogue->length() == node->length() &&
               &draft.step.epilogue->device() == &node->device() &&
               fits(number, draft.epilogue_slot, 2);
      });
      if (step) slot = drafts_[*step].epilogue_slot;
      if (step) ++slots_[*slot].buffers;
    }
    if (slot) {
      drafts_[slots_[*slot].step].step.side_outputs.push_back({node, slots_[*slot].operand});
    } else {
      const int step = new_step();
      drafts_[step].step.epilogue = node;
      slot = drafts_[step].epilogue_slot = new_slot(step, Step::SideOutput::in_epilogue);
    }
    ++slots_[*slot].weight;
    inline_at(number, {*slot, 0, Access::aligned});
  }

  [[nodiscard]] bool can_share_pass(const Draft& draft, Node& node) const {
    const std::vector<NodePtr>& nodes = draft.step.nodes;
    if (nodes.empty() || nodes.size() == kernels::most_reductions_in_a_pass ||
        &nodes.front()->device() != &node.device() ||
        !deferred(*nodes.front()).shares_pass_with(deferred(node))) {
      return false;
    }
    // A CPU has faster kernels for one product with a vector.
    if (node.length() > 1 && node.device().description().kind == DeviceKind::cpu) return false;
    const Slot& slot = slots_[draft.first_operand_slot];
    return slot.weight + spare_weight <= slot.weight_limit &&
           slot.buffers + 4 <= kernels::most_interpreted_buffers;
  }

  static const Deferred& deferred(const Node& node) {
    return static_cast<const Deferred&>(*node.primitive());
  }

  // The step whose epilogue is the first to read a node, if the node can be computed with it.
  std::optional<int> step_of_epilogue(int number) {
    Node& node = survey_[number].node();
    const std::optional<int> slot_number = first_aligned_slot(number);
    if (!slot_number || !deferred(node).takes_epilogue()) return std::nullopt;
    Slot& slot = slots_[*slot_number];
    const Draft& draft = drafts_[slot.step];
    if (draft.epilogue_slot != *slot_number || slot.weight > most_epilogue_weight ||
        !(draft.step.nodes.empty() || can_share_pass(draft, node))) {
      return std::nullopt;
    }
    slot.weight_limit = most_epilogue_weight;
    return slot.step;
  }

  void store_deferred(int number) {
    const NodePtr& node = *survey_[number].pointer;
    std::optional<int> step =
        earlier_step(number, [&](const Draft& draft) { return can_share_pass(draft, *node); });
    if (!step) step = step_of_epilogue(number);
    if (!step) step = new_step();

    Draft& draft = drafts_[*step];
    const bool is_first = draft.step.nodes.empty();
    draft.step.nodes.push_back(node);
    if (is_first) {
      draft.step.is_result_shared = is_shared(number);
      draft.first_operand_slot = static_cast<int>(slots_.size());
    } else {
      ++slots_[draft.first_operand_slot].buffers;  // In case its operand has to be stored first.
    }
    const std::vector<NodePtr>& inputs = inputs_of(number);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int slot = is_first ? new_slot(*step, static_cast<int>(i)) : draft.first_operand_slot;
      add_use(inputs[i], {slot, 0, node->primitive()->access(*node, i)});
    }
  }

  std::size_t memory_;
  Survey survey_;
  std::vector<Demand> demands_;
  std::vector<Slot> slots_;
  std::vector<Draft> drafts_;
  int frames_ = 0;
};

}  // namespace

Plan plan(const std::vector<NodePtr>& roots) { return Planner(roots).take_plan(); }

}  // namespace clm
