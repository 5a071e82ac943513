#include "graph/fusion.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/tracing.h"

namespace clm {
namespace {

using namespace definition;

// R may still hold a product whose only stored form is a function of it. Up to this depth,
// computing it again costs no more than the pass over memory that was saved.
constexpr Index deepest_finished_product = 256;

// Reading its input again is no slower than reading a stored copy would be.
bool only_widens(const Node& node) {
  const auto* elementwise = node.as<Elementwise>();
  if (elementwise == nullptr || !is_real(node.type()) || node.inputs().size() != 1) return false;
  const Node& input = *node.inputs().front();
  return input.as<Stored>() != nullptr && input.type() < node.type() &&
         elementwise->operation == &kernels::cast_to(node.type());
}

// Random draws, and what is made of them alone, may be more numerous than memory could hold.
bool is_too_large_to_keep(Node& node) {
  constexpr std::size_t memory_fraction = 16;
  if (!node.is_generated(kernels::Cost::special)) return false;
  Device& device = node.device();
  return bytes_of(node.type(), node.length()) >
         std::min(device.pool().limit() / memory_fraction, device.description().max_buffer);
}

}  // namespace

Fusion::Fusion(NodePtr root, Root role, int root_uses) : root_(std::move(root)), role_(role) {
  const Untraced untraced(root_);
  // Storing one node changes what the others share, so look again each time.
  while (true) {
    members_.clear();
    product_ = nullptr;
    for (int use = 0; use < root_uses; ++use) collect(root_, Access::aligned);
    const auto finished = std::find_if(members_.begin(), members_.end(),
                                       [&](const Member& member) { return can_finish(member); });
    if (finished != members_.end()) product_ = finished->node;
    const auto next = std::find_if(members_.begin(), members_.end(),
                                   [&](const Member& member) { return must_store(member); });
    if (next == members_.end()) return;
    evaluate(next->node);
  }
}

void Fusion::collect(const NodePtr& node, Access access) {
  if (node->as<Stored>() != nullptr) return;
  const auto known = std::find_if(members_.begin(), members_.end(),
                                  [&](const Member& member) { return member.node == node; });
  if (known != members_.end()) {
    ++known->uses;
    if (known->access >= access) return;
    known->access = access;
    // Its inputs are about to be counted a second time.
    for (const NodePtr& input : node->inputs()) {
      for (Member& member : members_) member.uses -= node->is_fusable() && member.node == input;
    }
  } else {
    members_.push_back({node, access, 1});
  }
  if (!node->is_fusable()) return;
  for (const NodePtr& input : node->inputs()) {
    Access onward = access;
    if (node->as<View>() != nullptr) {
      onward = input->length() == node->length() ? Access::permuted : Access::resampled;
    } else if (node->as<Gather>() != nullptr && &input == &node->inputs().front()) {
      onward = Access::resampled;
    }
    collect(input, std::max(access, onward));
  }
}

bool Fusion::can_finish(const Member& member) const {
  const auto* product = member.node->as<Product>();
  return product != nullptr && role_ == Root::stored && member.access == Access::aligned &&
         member.uses == member.node->consumers() && member.node->times_fused() == 0 &&
         product->shape.depth <= deepest_finished_product &&
         kernels::is_worth_fusing_with_product(root_->device(), root_->length()) &&
         kernels::should_take_finish(root_->device(), product->shape, member.node->type());
}

bool Fusion::must_store(const Member& member) const {
  const Node& node = *member.node;
  if (!node.is_fusable()) return member.node != product_;
  if (node.as<View>() != nullptr || (member.node == root_ && role_ == Root::stored)) return false;
  // The root's own earlier runs do not count against the nodes under it.
  const int excused = role_ == Root::stored ? root_->times_fused() : 0;
  return (member.access == Access::resampled || member.uses < node.consumers() ||
          node.times_fused() > excused) &&
         !node.is_generated() && !only_widens(node) && !is_too_large_to_keep(*member.node);
}

Fusion::Value Fusion::lower(kernels::Expression& expression, Lowered& lowered, const Node& node,
                            Value position) const {
  if (const auto* stored = node.as<Stored>()) {
    return expression.load(stored->buffer, node.type(), position);
  }
  if (const auto* constant = node.as<Constant>()) {
    return expression.scalar(node.type(), constant->value);
  }
  if (node.as<Positions>() != nullptr) return position;
  if (&node == product_.get()) return expression.supplied(node.type());

  const auto [known, is_new] = lowered.try_emplace({&node, position});
  if (!is_new) return known->second;
  const auto input_at = [&](std::size_t input, Value at) {
    return lower(expression, lowered, *node.inputs()[input], at);
  };
  if (const auto* view = node.as<View>()) {
    return known->second = input_at(0, expression.map(position, view->mapping));
  }
  if (node.as<Gather>() != nullptr) return known->second = input_at(0, input_at(1, position));
  std::vector<Value> operands(node.inputs().size());
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = input_at(i, position);
  return known->second = expression.apply(*node.as<Elementwise>()->operation, operands);
}

Fusion::Value Fusion::lower_into(kernels::Expression& expression) const {
  Lowered lowered;
  return lower(expression, lowered, *root_, expression.position());
}

kernels::Expression Fusion::expression(Index rows) const {
  kernels::Expression expression(rows);
  expression.set_result(lower_into(expression));
  return expression;
}

void Fusion::commit() const {
  for (const Member& member : members_) member.node->note_fused();
}

kernels::Expression fuse(const NodePtr& node, Index rows) {
  const Fusion fusion(node, Fusion::Root::consumed);
  fusion.commit();
  return fusion.expression(rows);
}

}  // namespace clm
