#include "graph/survey.h"

#include <algorithm>

#include "graph/elementwise.h"

namespace clm {
namespace {

constexpr int most_cheap_weight = 20;
constexpr int most_counted_weight = 1 << 10;

bool only_widens(const Node& node) {
  const auto* elementwise = node.as<Elementwise>();
  if (elementwise == nullptr || !is_real(node.type()) || node.inputs().size() != 1) return false;
  const Node& input = *node.inputs().front();
  return input.is_stored() && input.type() < node.type() &&
         &elementwise->operation() == &kernels::cast_to(node.type());
}

}  // namespace

bool Survey::Entry::is_cheap() const {
  return (generation_cost == kernels::Cost::light && weight <= most_cheap_weight) ||
         only_widens(node());
}

// Random draws and outer products may be more numerous than memory could hold.
bool Survey::Entry::is_too_large_to_keep(std::size_t memory) const {
  const std::size_t share = memory / (generation_cost ? 16 : 2);
  return node().bytes() > std::min(share, node().device().description().max_buffer);
}

Survey::Survey(const std::vector<NodePtr>& roots) {
  entries_.reserve(32);
  for (const NodePtr& root : roots) visit(root);
}

const std::vector<NodePtr>& Survey::inputs_of(const Node& node) {
  static const std::vector<NodePtr> none;
  return node.backlog().depth == 0 ? none : node.inputs();
}

void Survey::visit(const NodePtr& node) {
  if (node->mark().pass == pass_) return;
  const std::vector<NodePtr>& inputs = inputs_of(*node);
  // The deepest goes first, so that few results wait in memory while it is computed.
  const auto deepest =
      std::max_element(inputs.begin(), inputs.end(), [](const NodePtr& left, const NodePtr& right) {
        return left->backlog().depth < right->backlog().depth;
      });
  if (deepest != inputs.end()) visit(*deepest);
  for (const NodePtr& input : inputs) visit(input);

  Entry entry{&node};
  if (const Fusable* fusable = node->fusable()) {
    entry.weight = fusable->weight();
    entry.generation_cost = fusable->cost();
    for (const NodePtr& input : inputs) {
      const Entry& below = entries_[number_of(input)];
      entry.weight = std::min(entry.weight + below.weight, most_counted_weight);
      entry.temporary_bytes += below.temporary_bytes;
      entry.generation_cost = entry.generation_cost && below.generation_cost
                                  ? std::max(entry.generation_cost, below.generation_cost)
                                  : std::nullopt;
    }
  } else if (!node->is_stored()) {
    entry.temporary_bytes = static_cast<double>(node->bytes());
  }
  node->mark() = {pass_, size()};
  entries_.push_back(entry);
}

}  // namespace clm
