#include "graph/node.h"

#include <algorithm>
#include <utility>

#include "graph/views.h"
#include "runtime/session.h"

namespace clm {

Node::Node(Device* device, Type type, Index length, std::shared_ptr<const Lazy> primitive,
           std::vector<NodePtr> inputs)
    : device_(device), type_(type), length_(length) {
  redefine(std::move(primitive), std::move(inputs));
}

Node::Node(Device& device, Type type, Index length, Buffer buffer)
    : device_(&device), type_(type), length_(length) {
  store(std::move(buffer));
}

Node::~Node() { release_inputs(); }

Device& Node::device() {
  if (device_ == nullptr) place(session().current_device());
  return *device_;
}

void Node::store(Buffer buffer, std::size_t undo_cost) {
  buffer_ = std::move(buffer);
  undo_cost_ = undo_cost;
  primitive_ = nullptr;
  fusable_ = nullptr;
  release_inputs();
  sum_backlog();
}

void Node::redefine(std::shared_ptr<const Lazy> primitive, std::vector<NodePtr> inputs) {
  release_inputs();
  buffer_ = nullptr;
  undo_cost_ = 0;
  primitive_ = std::move(primitive);
  const Lazy& lazy = *primitive_;
  kind_ = &typeid(lazy);
  fusable_ = dynamic_cast<const Fusable*>(&lazy);
  inputs_ = std::move(inputs);
  // A view that nothing is built on, such as the transpose that a product absorbs, reads nothing.
  if (as<View>() == nullptr) {
    for (const NodePtr& input : inputs_) input->add_reader();
  }
  sum_backlog();
}

void Node::add_reader() {
  constexpr int most_counted = 1 << 20;
  readers_ = std::min(readers_ + 1, most_counted);
  if (as<View>() != nullptr) inputs_.front()->add_reader();
}

std::uint64_t Node::Mark::new_pass() {
  static std::uint64_t passes = 0;
  return ++passes;
}

bool Node::has_planned_inputs() const {
  return !inputs_.empty() &&
         (fusable_ != nullptr || primitive_->access(*this, 0) != Access::unplanned);
}

double Node::own_pinned_bytes() const {
  return fusable_ != nullptr ? 0 : static_cast<double>(bytes());
}

void Node::sum_backlog() {
  backlog_ = {};
  backlog_.pinned_bytes = backlog_.largest_pinned = own_pinned_bytes();
  if (!has_planned_inputs()) return;
  for (const NodePtr& input : inputs_) {
    const Backlog& below = input->backlog_;
    if (below.depth >= backlog_.depth) {
      backlog_.depth = below.depth + 1;
      backlog_.recent = below.recent;
    }
    backlog_.stages = std::max(backlog_.stages, below.stages);
    backlog_.pinned_bytes += below.pinned_bytes;
    backlog_.largest_pinned = std::max(backlog_.largest_pinned, below.largest_pinned);
  }
  backlog_.stages += fusable_ == nullptr ? 1 : 0;
  const std::size_t hash = std::hash<std::string_view>()(primitive_->name());
  backlog_.recent = backlog_.recent << 8U | static_cast<std::uint8_t>(hash);
}

// Gives the bytes that the pass has not met before.
double Node::recount_backlog(std::uint64_t pass) {
  if (std::exchange(mark_.pass, pass) == pass) return 0;
  double bytes = own_pinned_bytes();
  if (!has_planned_inputs()) return bytes;
  for (const NodePtr& input : inputs_) bytes += input->recount_backlog(pass);
  sum_backlog();
  return bytes;
}

void Node::update_backlog() { backlog_.pinned_bytes = recount_backlog(Mark::new_pass()); }

// Without recursion, since the history of an assigned array can be any length.
void Node::release_inputs() {
  std::vector<NodePtr> released = std::move(inputs_);
  inputs_.clear();
  while (!released.empty()) {
    const NodePtr input = std::move(released.back());
    released.pop_back();
    if (input.use_count() > 1) continue;
    std::move(input->inputs_.begin(), input->inputs_.end(), std::back_inserter(released));
    input->inputs_.clear();
  }
}

}  // namespace clm
