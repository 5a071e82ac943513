#include "graph/pairing.h"

#include <algorithm>
#include <set>

#include "graph/reductions.h"
#include "graph/views.h"
#include "kernels/two_way.h"

namespace clm {
namespace {

// Within a kernel's arguments, beside the other operand and the epilogue.
constexpr int most_operand_nodes = 8;

const Reduce* lone_reduction_in(const Step& step) {
  const bool is_lone =
      step.nodes.size() == 1 && !step.follower &&
      std::all_of(step.side_outputs.begin(), step.side_outputs.end(), [](const auto& output) {
        return output.operand == Step::SideOutput::in_epilogue;
      });
  return is_lone ? step.nodes.front()->as<Reduce>() : nullptr;
}

bool stores(const Step& step, const NodePtr& node) {
  return step.epilogue == node || step.follower == node ||
         std::count(step.nodes.begin(), step.nodes.end(), node) != 0 ||
         std::any_of(step.side_outputs.begin(), step.side_outputs.end(),
                     [&](const auto& output) { return output.node == node; });
}

// What a reduction's operand reads, if it is computed during the step `now`.
class Reads {
 public:
  Reads(const Plan& plan, Plan::const_iterator now, const Step& reduction)
      : plan_(plan), now_(now), rows_(now->nodes.front()->length()) {
    is_possible = visit(reduction.nodes.front()->inputs().front(), Place::own_element);
  }

  bool is_possible = false;
  std::set<const Node*> matrices;

 private:
  enum class Place : std::uint8_t { own_element, own_row, other };

  bool visit(const NodePtr& node, Place place) {
    if (++visited_ > most_operand_nodes) return false;
    const auto step = std::find_if(plan_.begin(), plan_.end(),
                                   [&](const Step& each) { return stores(each, node); });
    if (node->is_stored() || step < now_) {
      if (place == Place::own_element) matrices.insert(node.get());
      return true;
    }
    if (step != plan_.end()) return step == now_ && place == Place::own_row;
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      Place onward = node->primitive()->access(*node, i) == Access::aligned ? place : Place::other;
      const View* view = node->as<View>();
      if (view != nullptr && place == Place::own_element) {
        const auto [offset, inner, period, outer] = view->mapping();
        if (offset == 0 && inner == 1 && period == rows_ && outer == 0) onward = Place::own_row;
      }
      if (!visit(node->inputs()[i], onward)) return false;
    }
    return true;
  }

  const Plan& plan_;
  Plan::const_iterator now_;
  Index rows_;
  int visited_ = 0;
};

bool can_follow(const Plan& plan, Plan::const_iterator first, const Step& second) {
  const Reduce* rows = lone_reduction_in(*first);
  const Reduce* columns = lone_reduction_in(second);
  Node& sums = *first->nodes.front();
  if (columns == nullptr || second.nodes.front()->type() != sums.type() ||
      !kernels::suits_two_way(sums.device(), rows->reduction(), columns->reduction(),
                              sums.type())) {
    return false;
  }
  const Reads early(plan, first, *first);
  const Reads late(plan, first, second);
  return early.is_possible && late.is_possible &&
         std::any_of(late.matrices.begin(), late.matrices.end(),
                     [&](const Node* matrix) { return early.matrices.count(matrix) != 0; });
}

}  // namespace

void pair_passes(Plan& plan) {
  for (auto first = plan.begin(); first != plan.end(); ++first) {
    if (!first->epilogue || lone_reduction_in(*first) == nullptr) continue;
    const auto second = std::find_if(
        first + 1, plan.end(), [&](const Step& step) { return can_follow(plan, first, step); });
    if (second == plan.end()) continue;
    first->follower = std::move(second->nodes.front());
    second->nodes.clear();
    if (!second->epilogue) plan.erase(second);
  }
}

}  // namespace clm
