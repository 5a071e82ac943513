#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "kernels/expression.h"
#include "kernels/product.h"
#include "kernels/reduce.h"
#include "runtime/device.h"

namespace clm {

using kernels::Mapping;

// What a node's elements are. Comments list the inputs.
namespace definition {

struct Stored {
  Buffer buffer;
  std::size_t undo_cost = 0;  // Not 0 for the result of an assignment: see assignment.cpp.
};
struct OnHost {  // Uploaded on first use.
  std::vector<char> bytes;
};
struct Constant {
  double value;
};
struct Positions {};  // 0, 1, 2, ...
struct Elementwise {  // The operands, all of the node's length.
  const kernels::Operation* operation;
};
struct View {  // The source.
  Mapping mapping;
};
struct Gather {};  // The source, and positions in it.
struct Reduce {    // The matrix.
  kernels::Reduction reduction;
};
struct Product {  // The two factors, each transposed if the shape says so.
  kernels::ProductShape shape;
};
struct Assemble {  // The pieces, each with a mapping to where it goes.
  std::vector<Mapping> targets;
};
struct Patch {};  // An array, positions in it, and the values that replace those.

}  // namespace definition

using Definition = std::variant<definition::Stored, definition::OnHost, definition::Constant,
                                definition::Positions, definition::Elementwise, definition::View,
                                definition::Gather, definition::Reduce, definition::Product,
                                definition::Assemble, definition::Patch>;

class Node;
using NodePtr = std::shared_ptr<Node>;

// A flat run of elements. Its value never changes, though its definition may: evaluating a node
// makes it Stored.
class Node {
 public:
  Node(Device* device, Type type, Index length, Definition definition, std::vector<NodePtr> inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const std::vector<NodePtr>& inputs() const { return inputs_; }

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&definition_);
  }

  // Data from the host, and constants, need belong to no device until they are used.
  [[nodiscard]] Device* device_if_placed() const { return device_; }
  Device& device();
  void place(Device& device) { device_ = &device; }

  void redefine(Definition definition, std::vector<NodePtr> inputs = {});

  // Whether a kernel can compute it in passing.
  [[nodiscard]] bool is_fusable() const;
  // Whether that reads no memory and is cheap, so that storing it would gain nothing.
  [[nodiscard]] bool is_generated(kernels::Cost dearest = kernels::Cost::light) const;

  // What the unevaluated work under a node amounts to. Nodes that it reaches twice count twice, and
  // later evaluation is not seen, so these are upper bounds.
  struct Backlog {
    int weight = 1;  // Of the kernel that would compute it.
    int depth = 0;
    double pinned_bytes = 0;
    double largest_pinned = 0;  // The bytes of one buffer.
  };
  [[nodiscard]] const Backlog& backlog() const { return backlog_; }
  void set_pinned_bytes(double bytes) { backlog_.pinned_bytes = bytes; }

  [[nodiscard]] int consumers() const { return consumers_; }
  [[nodiscard]] int times_fused() const { return times_fused_; }
  void note_fused() { ++times_fused_; }

  // The number of the differentiation on whose parameters it depends, or 0: see tracing.h.
  [[nodiscard]] std::uint64_t trace() const { return trace_; }
  void set_trace(std::uint64_t trace) { trace_ = trace; }

 private:
  void release_inputs();

  Device* device_;
  Type type_;
  Index length_;
  Definition definition_;
  std::vector<NodePtr> inputs_;
  Backlog backlog_;
  int consumers_ = 0;  // Uses as an input of other nodes.
  int times_fused_ = 0;
  std::uint64_t trace_ = 0;
};

}  // namespace clm
