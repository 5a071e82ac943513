#include "graph/evaluate.h"

#include <algorithm>

#include "graph/fusion.h"
#include "graph/tracing.h"
#include "kernels/store.h"
#include "runtime/transfer.h"

namespace clm {
namespace {

using namespace definition;
using kernels::Expression;

// A factor is computed again for each tile that it meets, inside the product's busiest loop.
constexpr Index widest_partner_of_fused_factor = 1024;
constexpr std::size_t most_fused_factor_steps = 12;

Expression factor(const NodePtr& node, Index rows, Index partner_width, int uses = 1) {
  if (partner_width <= widest_partner_of_fused_factor &&
      kernels::is_worth_fusing_with_product(node->device(), node->length())) {
    const Fusion fusion(node, Fusion::Root::consumed, uses);
    Expression fused = fusion.expression(rows);
    if (fused.cost() == kernels::Cost::light && !fused.reads_transposed() &&
        fused.steps().size() <= most_fused_factor_steps) {
      fusion.commit();
      return fused;
    }
  }
  return Expression::reading(evaluate(node), node->type(), rows);
}

std::pair<Expression, Expression> factors(const Node& product) {
  const kernels::ProductShape& shape = product.as<Product>()->shape;
  const std::vector<NodePtr>& inputs = product.inputs();
  const bool is_shared = shape.symmetric && inputs[0] == inputs[1];
  Expression left = factor(inputs[0], shape.left_transposed ? shape.depth : shape.rows,
                           shape.columns, is_shared ? 2 : 1);
  if (is_shared) return {left, left};
  return {std::move(left),
          factor(inputs[1], shape.right_transposed ? shape.columns : shape.depth, shape.rows)};
}

// One way to compute each kind of node.
struct Evaluator {
  const NodePtr& node;
  Device& device;

  [[nodiscard]] Buffer allocate() const { return device.allocate(node->type(), node->length()); }

  template <typename Fusable>
  Buffer operator()(const Fusable& /*definition*/) const {
    const Fusion fusion(node, Fusion::Root::stored);
    Buffer out = allocate();
    if (const NodePtr& product = fusion.product()) {
      const kernels::ProductShape shape = product->as<Product>()->shape;
      const auto [left, right] = factors(*product);
      kernels::multiply(device, shape, left, right, fusion.expression(shape.rows), out);
    } else {
      kernels::store(device, fusion.expression(), node->length(), out);
    }
    fusion.commit();
    return out;
  }

  Buffer operator()(const OnHost& values) const {
    device.require_type(node->type(), "upload");
    Buffer out = allocate();
    upload(device, {out, node->type(), node->length()}, values.bytes.data(), Layout::device);
    return out;
  }

  Buffer operator()(const Reduce& reduce) const {
    const kernels::Reduction& reduction = reduce.reduction;
    const Index rows = reduction.columns > 1 ? reduction.rows : 0;
    return kernels::reduce(device, fuse(node->inputs()[0], rows), reduction);
  }

  Buffer operator()(const Product& product) const {
    const auto [left, right] = factors(*node);
    return kernels::multiply(device, product.shape, left, right);
  }

  Buffer operator()(const Assemble& assemble) const {
    Buffer out = allocate();
    for (std::size_t i = 0; i < assemble.targets.size(); ++i) {
      const NodePtr& piece = node->inputs()[i];
      Expression expression = fuse(piece);
      expression.set_target(expression.map(expression.position(), assemble.targets[i]));
      kernels::store(device, expression, piece->length(), out);
    }
    return out;
  }

  // One copy serves a whole run of patches.
  Buffer operator()(const Patch& /*definition*/) const {
    std::vector<NodePtr> patches;
    NodePtr base = node;
    for (; base->as<Patch>() != nullptr; base = base->inputs()[0]) patches.push_back(base);
    Buffer out =
        kernels::store(device, Expression::reading(evaluate(base), node->type()), node->length());
    for (auto patch = patches.rbegin(); patch != patches.rend(); ++patch) {
      scatter((*patch)->inputs()[2], (*patch)->inputs()[1], out);
    }
    return out;
  }
};

bool reads(const Expression& expression, const Buffer& buffer) {
  return std::any_of(expression.inputs().begin(), expression.inputs().end(),
                     [&](const Expression::Input& input) { return input.buffer == buffer; });
}

}  // namespace

Buffer evaluate(NodePtr node) {  // NOLINT(performance-unnecessary-value-param)
  const Untraced untraced(node);
  if (const auto* stored = node->as<Stored>()) return stored->buffer;
  Buffer buffer = std::visit(Evaluator{node, node->device()}, node->definition());
  node->redefine(Stored{buffer});
  return buffer;
}

void scatter(const NodePtr& values, const NodePtr& positions, const Buffer& out) {
  if (!positions->is_generated()) evaluate(positions);
  Expression expression = fuse(values);
  if (reads(expression, out)) {
    expression = Expression::reading(kernels::store(values->device(), expression, values->length()),
                                     values->type());
  }
  expression.set_target(Fusion(positions, Fusion::Root::consumed).lower_into(expression));
  const Uninterrupted whole;
  kernels::store(values->device(), expression, values->length(), out);
}

}  // namespace clm
