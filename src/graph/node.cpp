#include "graph/node.h"

#include <algorithm>

#include "runtime/session.h"

namespace clm {
namespace {

using namespace definition;

constexpr int view_weight = 4;  // A view takes several kernel arguments.

Node::Backlog backlog_of(const Node& node) {
  Node::Backlog backlog;
  if (node.as<Stored>() != nullptr || node.as<Patch>() != nullptr) {
    backlog.pinned_bytes = static_cast<double>(bytes_of(node.type(), node.length()));
    backlog.largest_pinned = backlog.pinned_bytes;
    return backlog;
  }
  backlog.weight = node.as<View>() != nullptr ? view_weight : 1;
  for (const NodePtr& input : node.inputs()) {
    const Node::Backlog& below = input->backlog();
    if (node.is_fusable()) backlog.weight += below.weight;
    backlog.depth = std::max(backlog.depth, below.depth + 1);
    backlog.pinned_bytes += below.pinned_bytes;
    backlog.largest_pinned = std::max(backlog.largest_pinned, below.largest_pinned);
  }
  return backlog;
}

}  // namespace

Node::Node(Device* device, Type type, Index length, Definition definition,
           std::vector<NodePtr> inputs)
    : device_(device), type_(type), length_(length) {
  redefine(std::move(definition), std::move(inputs));
}

Node::~Node() { release_inputs(); }

Device& Node::device() {
  if (device_ == nullptr) place(session().current_device());
  return *device_;
}

void Node::redefine(Definition definition, std::vector<NodePtr> inputs) {
  release_inputs();
  definition_ = std::move(definition);
  inputs_ = std::move(inputs);
  for (const NodePtr& input : inputs_) ++input->consumers_;
  backlog_ = backlog_of(*this);
}

bool Node::is_fusable() const {
  return as<Elementwise>() != nullptr || as<Constant>() != nullptr || as<View>() != nullptr ||
         as<Positions>() != nullptr || as<Gather>() != nullptr;
}

bool Node::is_generated(kernels::Cost dearest) const {
  const auto* elementwise = as<Elementwise>();
  return is_fusable() && (elementwise == nullptr || elementwise->operation->cost <= dearest) &&
         std::all_of(inputs_.begin(), inputs_.end(),
                     [&](const NodePtr& input) { return input->is_generated(dearest); });
}

// Without recursion, since the history of an assigned array can be any length.
void Node::release_inputs() {
  std::vector<NodePtr> released = std::move(inputs_);
  inputs_.clear();
  while (!released.empty()) {
    const NodePtr input = std::move(released.back());
    released.pop_back();
    --input->consumers_;
    if (input.use_count() > 1) continue;
    std::move(input->inputs_.begin(), input->inputs_.end(), std::back_inserter(released));
    input->inputs_.clear();
  }
}

}  // namespace clm
