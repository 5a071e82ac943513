#pragma once

#include <vector>

#include "graph/plan.h"
#include "graph/primitive.h"
#include "kernels/store.h"

namespace clm {

// Turns pending nodes into the code of an expression, down to the nodes that are stored.
class Lowering {
 public:
  using Value = kernels::Expression::Value;

  explicit Lowering(kernels::Expression& expression) : expression_(expression) {}

  kernels::Expression& expression() { return expression_; }
  Value value_of(const NodePtr& node, Value position);
  // For a pending node whose elements will be in `buffer` when they are read.
  void read_from(const Node& node, const Buffer& buffer) { buffers_.emplace_back(&node, buffer); }
  // For a node that the kernel itself provides.
  void bind(const Node& node, Value position, Value value) {
    known_.push_back({&node, position, value});
  }

  // From here on, reading `stand_in` reads one slice of `node`, or with no `slice` all of it.
  struct Alias {
    const Node* stand_in;
    NodePtr node;
    std::optional<Value> slice;
  };
  void add_alias(Alias alias) { aliases_.push_back(std::move(alias)); }

 private:
  struct Known {
    const Node* node;
    Value position;
    Value value;
  };

  kernels::Expression& expression_;
  std::vector<Known> known_;
  std::vector<std::pair<const Node*, Buffer>> buffers_;
  std::vector<Alias> aliases_;
};

// One step of a plan while it runs, as its deferred primitive sees it.
class Launch {
 public:
  // Queues the step and makes its nodes stored. If this throws, they are still pending.
  static void run(Step step);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] const Node& node(std::size_t member = 0) const { return *members_[member].node; }
  [[nodiscard]] const Lazy& primitive(std::size_t member) const {
    return *members_[member].primitive;
  }
  [[nodiscard]] const std::vector<NodePtr>& inputs() const { return members_.front().inputs; }
  [[nodiscard]] Buffer allocate(std::size_t member = 0) const;

  // An input with the pending work under it. The expression has a result for each node, and side
  // outputs if the input is read as Access::aligned. `rows` is the kernel's, or 0 if it has none.
  [[nodiscard]] kernels::Expression operand(std::size_t input, Index rows = 0) const;

  [[nodiscard]] bool has_epilogue() const { return epilogue_.node != nullptr; }
  [[nodiscard]] bool is_result_shared() const { return is_result_shared_; }
  // The epilogue, loading the nodes' results from these buffers.
  [[nodiscard]] kernels::Epilogue epilogue_reading(const std::vector<Buffer>& results) const;
  // The epilogue, supplied with the one node's result, which it also writes to `copy` if given one.
  [[nodiscard]] kernels::Epilogue epilogue_supplied(Index rows, const Buffer& copy) const;
  // Without this call the epilogue gets a kernel of its own.
  void note_epilogue_done() { is_epilogue_done_ = true; }

  // The follower, if there is one, is the last node. Its operand may load all that comes before.
  [[nodiscard]] bool has_follower() const { return has_follower_; }
  [[nodiscard]] kernels::Expression follower_operand(const Buffer& result, Index rows) const;

 private:
  // Allocating runs R's finalizers, which may evaluate the node, so its definition is copied.
  struct Member {
    NodePtr node;
    std::shared_ptr<const Lazy> primitive;
    std::vector<NodePtr> inputs;
  };
  struct Output {
    NodePtr node;
    int operand;
    Buffer buffer;
  };

  Launch(Device& device, Step step);
  void add_side_outputs(Lowering& lowering, int operand) const;
  [[nodiscard]] kernels::Epilogue finish_epilogue(Lowering& lowering) const;

  Device& device_;
  std::vector<Member> members_;
  Output epilogue_;
  std::vector<Output> side_outputs_;
  bool is_result_shared_;
  bool has_follower_ = false;
  bool is_epilogue_done_ = false;
};

}  // namespace clm
