#include "graph/evaluate.h"

#include <algorithm>

#include "graph/launch.h"
#include "graph/pairing.h"
#include "graph/pinning.h"
#include "graph/recording.h"
#include "graph/tracing.h"

namespace clm {
namespace {

using kernels::Expression;

// Stands for a kernel outside the graph, so that the planner provides for what it reads.
class Copy final : public Deferred {
 public:
  [[nodiscard]] std::string_view name() const override { return "copy"; }
  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::permuted; }
  std::vector<Buffer> launch(Launch& launch) const override {
    return {kernels::store(launch.device(), launch.operand(0), launch.node().length())};
  }
};

// How many plans are running. A primitive, or a finalizer, may start one inside another.
struct Running {
  Running() { ++count; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { --count; }

  static inline int count = 0;
};

bool reads(const Expression& expression, const Buffer& buffer) {
  return std::any_of(expression.inputs().begin(), expression.inputs().end(),
                     [&](const Expression::Input& input) { return input.buffer == buffer; });
}

}  // namespace

// Each step lets go of its nodes when it is done, so that their buffers can serve the next.
void run(Plan plan) {
  const Untraced untraced;
  const Unrecorded unrecorded;
  const Running running;
  for (Step& step : plan) Launch::run(std::move(step));
}

void evaluate(const std::vector<NodePtr>& nodes) {
  for (const NodePtr& node : nodes) {
    const Untraced refusal(node);
    if (node->is_stored()) continue;
    node->add_reader();
    if (Running::count == 0) make_room(node->device(), node->bytes());
  }
  Plan steps = plan(nodes);
  pair_passes(steps);
  run(std::move(steps));
}

Buffer evaluate(const NodePtr& node) {
  const Unrecorded unrecorded(node);
  if (node->is_stored() && !is_traced(*node)) return node->buffer();
  const std::vector<NodePtr> roots{node};  // Evaluating it may destroy the caller's pointer.
  evaluate(roots);
  return roots.front()->buffer();
}

void evaluate_operands(const NodePtr& node) {
  Plan steps = plan({node});
  steps.pop_back();
  run(std::move(steps));
}

Expression::Value fuse_into(Expression& expression, const NodePtr& node) {
  const Untraced untraced(node);
  const Unrecorded unrecorded(node);
  if (!node->is_stored()) {
    static const auto copy = std::make_shared<const Copy>();
    evaluate_operands(std::make_shared<Node>(&node->device(), node->type(), node->length(), copy,
                                             std::vector{node}));
  }
  return Lowering(expression).value_of(node, expression.position());
}

Expression fuse(const NodePtr& node, Index rows) {
  Expression expression(rows);
  expression.set_result(fuse_into(expression, node));
  return expression;
}

void scatter(const NodePtr& values, const NodePtr& positions, const Buffer& out) {
  Device& device = values->device();
  if (positions->backlog().pinned_bytes > 0) evaluate(positions);
  Expression expression = fuse(values);
  if (reads(expression, out)) {
    expression =
        Expression::reading(kernels::store(device, expression, values->length()), values->type());
  }
  expression.set_target(fuse_into(expression, positions));
  const Uninterrupted whole;
  kernels::store(device, expression, values->length(), out);
}

}  // namespace clm
