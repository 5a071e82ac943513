#include "graph/launch.h"

#include "graph/evaluate.h"

namespace clm {
namespace {

using kernels::Expression;

void store_if_pending(Node& node, const Buffer& buffer) {
  if (buffer && !node.is_stored()) node.store(buffer);
}

}  // namespace

Lowering::Value Lowering::value_of(const NodePtr& node, Value position) {
  for (auto alias = aliases_.rbegin(); alias != aliases_.rend(); ++alias) {
    if (alias->stand_in != node.get()) continue;
    if (alias->slice) position = expression_.position_of({position, *alias->slice}, node->length());
    return value_of(NodePtr(alias->node), position);
  }
  for (const Known& known : known_) {
    if (known.node == node.get() && known.position == position) return known.value;
  }
  for (const auto& [provided, buffer] : buffers_) {
    if (provided == node.get()) return expression_.load(buffer, node->type(), position);
  }
  const Fusable* fusable = node->fusable();
  const Value value = fusable != nullptr ? fusable->lower(*this, *node, position)
                                         : expression_.load(evaluate(node), node->type(), position);
  bind(*node, position, value);
  return value;
}

Launch::Launch(Device& device, Step step)
    : device_(device),
      epilogue_{std::move(step.epilogue), Step::SideOutput::in_epilogue, nullptr},
      is_result_shared_(step.is_result_shared) {
  const auto add_if_pending = [&](const NodePtr& node) {
    if (!node->is_stored()) members_.push_back({node, node->primitive(), node->inputs()});
    return !node->is_stored();
  };
  for (const NodePtr& node : step.nodes) add_if_pending(node);
  has_follower_ = step.follower && !members_.empty() && add_if_pending(step.follower);
  for (auto& [node, operand] : step.side_outputs) {
    // Without its primitive there is no operand to compute it in, and it stays pending.
    if (members_.empty() && operand != Step::SideOutput::in_epilogue) continue;
    Buffer buffer = device.allocate(node->type(), node->length());
    side_outputs_.push_back({std::move(node), operand, std::move(buffer)});
  }
  if (has_epilogue()) {
    epilogue_.buffer = device.allocate(epilogue_.node->type(), epilogue_.node->length());
  }
}

void Launch::run(Step step) {
  Device& device = (step.epilogue ? step.epilogue : step.nodes.front())->device();
  const NodePtr follower = step.follower;
  Launch launch(device, std::move(step));
  if (launch.size() > 0) {
    const std::vector<Buffer> results =
        static_cast<const Deferred&>(launch.primitive(0)).launch(launch);
    for (std::size_t i = 0; i < results.size(); ++i) {
      store_if_pending(*launch.members_[i].node, results[i]);
    }
    launch.members_.clear();
  }
  if (launch.has_epilogue()) {
    Node& node = *launch.epilogue_.node;
    if (!launch.is_epilogue_done_) {
      const kernels::Epilogue epilogue = launch.epilogue_reading({});
      kernels::store(device, epilogue.expression, node.length(), epilogue.out);
    }
    store_if_pending(node, launch.epilogue_.buffer);
  }
  for (const Output& output : launch.side_outputs_) store_if_pending(*output.node, output.buffer);
  if (follower) evaluate(follower);  // In case a finalizer took its leader away.
}

Buffer Launch::allocate(std::size_t member) const {
  return device_.allocate(node(member).type(), node(member).length());
}

void Launch::add_side_outputs(Lowering& lowering, int operand) const {
  Expression& expression = lowering.expression();
  for (const Output& output : side_outputs_) {
    if (output.operand != operand) continue;
    expression.add_side_output(lowering.value_of(output.node, expression.position()),
                               output.buffer);
  }
}

Expression Launch::operand(std::size_t input, Index rows) const {
  Expression expression(rows);
  Lowering lowering(expression);
  for (std::size_t i = 0; i < size() - (has_follower_ ? 1 : 0); ++i) {
    expression.add_result(lowering.value_of(members_[i].inputs[input], expression.position()));
  }
  add_side_outputs(lowering, static_cast<int>(input));
  return expression;
}

Expression Launch::follower_operand(const Buffer& result, Index rows) const {
  Expression expression(rows);
  Lowering lowering(expression);
  lowering.read_from(node(), result);
  lowering.read_from(*epilogue_.node, epilogue_.buffer);
  for (const Output& output : side_outputs_) lowering.read_from(*output.node, output.buffer);
  expression.set_result(lowering.value_of(members_.back().inputs.front(), expression.position()));
  return expression;
}

kernels::Epilogue Launch::finish_epilogue(Lowering& lowering) const {
  Expression& expression = lowering.expression();
  expression.set_result(lowering.value_of(epilogue_.node, expression.position()));
  add_side_outputs(lowering, Step::SideOutput::in_epilogue);
  return {std::move(expression), epilogue_.buffer};
}

kernels::Epilogue Launch::epilogue_reading(const std::vector<Buffer>& results) const {
  Expression expression;
  Lowering lowering(expression);
  for (std::size_t i = 0; i < results.size(); ++i) lowering.read_from(node(i), results[i]);
  return finish_epilogue(lowering);
}

kernels::Epilogue Launch::epilogue_supplied(Index rows, const Buffer& copy) const {
  Expression expression(rows);
  Lowering lowering(expression);
  const Lowering::Value supplied = expression.supplied(node().type());
  lowering.bind(node(), expression.position(), supplied);
  if (copy) expression.add_side_output(supplied, copy);
  return finish_epilogue(lowering);
}

}  // namespace clm
