#pragma once

#include <algorithm>
#include <memory>
#include <typeinfo>
#include <vector>

#include "runtime/device.h"

namespace clm {

class Fusable;
class Lazy;
class Node;
using NodePtr = std::shared_ptr<Node>;

// A flat run of elements, which is either stored in a buffer or pending: a lazy primitive and its
// inputs. Its value never changes, though it may go from one form to the other.
class Node {
 public:
  Node(Device* device, Type type, Index length, std::shared_ptr<const Lazy> primitive,
       std::vector<NodePtr> inputs = {});
  Node(Device& device, Type type, Index length, Buffer buffer);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_of(type_, length_); }

  // Data from the host, and constants, need belong to no device until they are used.
  [[nodiscard]] Device* device_if_placed() const { return device_; }
  Device& device();
  void place(Device& device) { device_ = &device; }

  [[nodiscard]] bool is_stored() const { return primitive_ == nullptr; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  // Not 0 for the result of an assignment in place: see assignment.cpp.
  [[nodiscard]] std::size_t undo_cost() const { return undo_cost_; }
  void store(Buffer buffer, std::size_t undo_cost = 0);

  [[nodiscard]] const std::shared_ptr<const Lazy>& primitive() const { return primitive_; }
  [[nodiscard]] const std::vector<NodePtr>& inputs() const { return inputs_; }
  void redefine(std::shared_ptr<const Lazy> primitive, std::vector<NodePtr> inputs);

  // The primitive, if the node is pending and it is of that class.
  [[nodiscard]] const Fusable* fusable() const { return fusable_; }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    static_assert(std::is_final_v<Kind>);
    if (primitive_ == nullptr || *kind_ != typeid(Kind)) return nullptr;
    return static_cast<const Kind*>(primitive_.get());
  }

  // How many nodes have ever been built on this one, directly or through views. It never goes down,
  // so it does not depend on which of them R has collected.
  [[nodiscard]] int readers() const { return std::max(readers_, expected_readers_); }
  void add_reader();
  // A replay knows how many there will be in the end.
  void expect_readers(int count) { expected_readers_ = count; }

  // What the pending work under a node amounts to. Nodes that it reaches twice count twice, and
  // later evaluation is not seen, so these are upper bounds until update_backlog().
  struct Backlog {
    int depth = 0;
    int stages = 0;            // The most kernels of deferred primitives that follow one another.
    std::uint32_t recent = 0;  // A byte for each of the last operations on the deepest path.
    double pinned_bytes = 0;   // Of the buffers that it keeps alive, or will have to make.
    double largest_pinned = 0;
  };
  [[nodiscard]] const Backlog& backlog() const { return backlog_; }
  void update_backlog();

  // For a pass over the graph to number the nodes that it meets. Passes cannot overlap.
  struct Mark {
    static std::uint64_t new_pass();
    std::uint64_t pass = 0;
    int number = 0;
  };
  Mark& mark() { return mark_; }

  // The number of the differentiation on whose parameters it depends, or 0: see tracing.h.
  [[nodiscard]] std::uint64_t trace() const { return trace_; }
  void set_trace(std::uint64_t trace) { trace_ = trace; }

 private:
  [[nodiscard]] bool has_planned_inputs() const;
  [[nodiscard]] double own_pinned_bytes() const;
  void sum_backlog();
  double recount_backlog(std::uint64_t pass);
  void release_inputs();

  Device* device_;
  Type type_;
  Index length_;
  Buffer buffer_;
  std::size_t undo_cost_ = 0;
  std::shared_ptr<const Lazy> primitive_;
  const std::type_info* kind_ = nullptr;
  const Fusable* fusable_ = nullptr;
  std::vector<NodePtr> inputs_;
  int readers_ = 0;
  int expected_readers_ = 0;
  Backlog backlog_;
  Mark mark_;
  std::uint64_t trace_ = 0;
};

}  // namespace clm
