#pragma once

#include <map>
#include <vector>

#include "graph/node.h"

namespace clm {

// The part of the graph under one node that one kernel computes. Making it evaluates all that the
// kernel will read, which is whatever cannot fuse and whatever would otherwise be computed again.
class Fusion {
 public:
  using Value = kernels::Expression::Value;

  enum class Root {
    stored,    // The kernel's result. It may finish a product that is not yet computed.
    consumed,  // Read by the kernel, and not kept.
  };

  // `root_uses` is how many of the root's consumers this kernel serves.
  Fusion(NodePtr root, Root role, int root_uses = 1);

  // The product that the expression is to be supplied with, if any.
  [[nodiscard]] const NodePtr& product() const { return product_; }

  // `rows` is the launch's, or 0 if it has no preference.
  [[nodiscard]] kernels::Expression expression(Index rows = 0) const;
  // Adds the root, at the launch's position, to an expression.
  Value lower_into(kernels::Expression& expression) const;

  // To be called if the kernel is launched, so that a later one does not repeat its work.
  void commit() const;

 private:
  // How a node is read by the kernel: once at the launch's position, once elsewhere, or otherwise.
  enum class Access { aligned, permuted, resampled };

  struct Member {
    NodePtr node;
    Access access;
    int uses;
  };

  void collect(const NodePtr& node, Access access);
  [[nodiscard]] bool must_store(const Member& member) const;
  [[nodiscard]] bool can_finish(const Member& member) const;
  using Lowered = std::map<std::pair<const Node*, Value>, Value>;
  Value lower(kernels::Expression& expression, Lowered& lowered, const Node& node,
              Value position) const;

  NodePtr root_;
  Root role_;
  NodePtr product_;
  std::vector<Member> members_;
};

// The expression for a kernel that will read `node`, committed.
kernels::Expression fuse(const NodePtr& node, Index rows = 0);

}  // namespace clm
