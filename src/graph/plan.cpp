// The planner goes from the roots down, so that it meets a node after everything that reads it.
// Steps are therefore made in reverse: the higher a step's number, the sooner it runs.
#include "graph/plan.h"

#include <algorithm>
#include <utility>

#include "graph/slots.h"
#include "graph/views.h"
#include "kernels/reduce.h"

namespace clm {
namespace {

constexpr int steps_searched = 8;

struct Demand {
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

class Planner {
 public:
  explicit Planner(const std::vector<NodePtr>& roots)
      : memory_(roots.front()->device().pool().limit()),
        survey_(roots),
        demands_(survey_.size()),
        slots_(survey_, memory_) {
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
      slots_.inline_everywhere(number);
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
    return demand.is_root || slots_.uses_of(number).size() > 1 ||
           survey_[number].node().readers() > demand.readers;
  }

  [[nodiscard]] bool is_iterative(int number) const {
    return survey_[number].node().fusable()->cost() == kernels::Cost::iterative;
  }

  [[nodiscard]] bool should_inline(int number) const {
    const Survey::Entry& entry = survey_[number];
    const Demand& demand = demands_[number];
    if (demand.is_root || (is_iterative(number) && !entry.is_too_large_to_keep(memory_))) {
      return false;
    }
    for (const Slots::Use& use : slots_.uses_of(number)) {
      if (use.access == Access::buffer || !slots_.fits(number, use.slot, 0)) return false;
    }
    return (!is_shared(number) && slots_.uses_of(number).front().access <= Access::permuted) ||
           entry.node().as<View>() != nullptr || entry.is_cheap() ||
           entry.is_too_large_to_keep(memory_);
  }

  // A step that suits a node, among those that run before its first reader.
  template <typename Suits>
  [[nodiscard]] std::optional<int> earlier_step(int number, const Suits& suits) const {
    const int count = static_cast<int>(drafts_.size());
    const int last = std::max(slots_.first_reader(number) + 1, count - steps_searched);
    for (int step = count - 1; step >= last; --step) {
      if (suits(drafts_[step])) return step;
    }
    return std::nullopt;
  }

  int new_step() {
    drafts_.emplace_back();
    return static_cast<int>(drafts_.size()) - 1;
  }

  // A slot that can store a fusable node in passing: its first reader's or, if the node is short,
  // any of the same length.
  std::optional<int> side_slot(int number) {
    const std::optional<int> slot = slots_.first_aligned_slot(number);
    if (slot && slots_.fits(number, *slot, 1)) return slot;
    Node& node = survey_[number].node();
    if (node.length() > short_length) return std::nullopt;
    const std::optional<int> step = earlier_step(number, [&](const Draft& draft) {
      return draft.step.epilogue && draft.step.epilogue->length() == node.length() &&
             &draft.step.epilogue->device() == &node.device() &&
             slots_.fits(number, draft.epilogue_slot, 2);
    });
    if (!step) return std::nullopt;
    ++slots_[drafts_[*step].epilogue_slot].buffers;
    return drafts_[*step].epilogue_slot;
  }

  void store_fusable(int number) {
    const NodePtr& node = *survey_[number].pointer;
    int slot = is_iterative(number) ? -1 : side_slot(number).value_or(-1);
    if (slot >= 0) {
      drafts_[slots_[slot].step].step.side_outputs.push_back({node, slots_[slot].operand});
    } else {
      const int step = new_step();
      drafts_[step].step.epilogue = node;
      slot = drafts_[step].epilogue_slot = slots_.add(step, Step::SideOutput::in_epilogue);
    }
    ++slots_[slot].weight;
    slots_.inline_at(number, {slot, 0, Access::aligned});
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
    return slots_[draft.first_operand_slot].has_room_for_another_result();
  }

  static const Deferred& deferred(const Node& node) {
    return static_cast<const Deferred&>(*node.primitive());
  }

  // The step whose epilogue is the first to read a node, if the node can be computed with it.
  std::optional<int> step_of_epilogue(int number) {
    Node& node = survey_[number].node();
    const std::optional<int> slot_number = slots_.first_aligned_slot(number);
    if (!slot_number || !deferred(node).takes_epilogue()) return std::nullopt;
    Slots::Slot& slot = slots_[*slot_number];
    const Draft& draft = drafts_[slot.step];
    if (draft.epilogue_slot != *slot_number || !slot.can_be_epilogue() ||
        !(draft.step.nodes.empty() || can_share_pass(draft, node))) {
      return std::nullopt;
    }
    slot.is_in_other_kernel = true;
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
      draft.first_operand_slot = slots_.size();
    } else {
      ++slots_[draft.first_operand_slot].buffers;  // In case its operand has to be stored first.
    }
    const std::vector<NodePtr>& inputs = inputs_of(number);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int slot = is_first ? slots_.add(*step, static_cast<int>(i)) : draft.first_operand_slot;
      slots_.add_use(Survey::number_of(inputs[i]), {slot, 0, node->primitive()->access(*node, i)});
    }
  }

  std::size_t memory_;
  Survey survey_;
  std::vector<Demand> demands_;
  Slots slots_;
  std::vector<Draft> drafts_;
};

}  // namespace

Plan plan(const std::vector<NodePtr>& roots) { return Planner(roots).take_plan(); }

}  // namespace clm
