#pragma once

#include <utility>

#include "graph/array.h"

// What the graph does for src/autodiff. An active tracer is told of each primitive that is applied,
// and the elements of the nodes that it marks cannot be taken. So an operation that knows nothing
// of derivatives fails, and cannot lose one.
namespace clm {

class Primitive;

class Tracer {
 public:
  static inline Tracer* active = nullptr;

  virtual void note(const std::shared_ptr<const Primitive>& primitive,
                    const std::vector<Array>& inputs, const std::vector<Array>& outputs) = 0;
  // Says that exp() of the first array is to be differentiated as the second, which equals it.
  virtual void note_exponential(const Array& logarithm, const Array& exponential) = 0;

 protected:
  ~Tracer() = default;
};

inline bool is_traced(const Node& node) { return Tracer::active != nullptr && node.trace() != 0; }
inline bool is_traced(const Array& array) { return is_traced(*array.node()); }

// An error if any of the arrays is traced.
void refuse_traced(std::string_view operation, const std::vector<Array>& arrays);

// While one exists, nothing is traced.
class Untraced {
 public:
  Untraced() : paused_(std::exchange(Tracer::active, nullptr)) {}
  // For taking the elements of `node`, which must not be traced, though its inputs may be.
  explicit Untraced(const NodePtr& node) {
    if (is_traced(*node)) refuse_traced("gpuGrad", {Array(node, Shape::vector(node->length()))});
    paused_ = std::exchange(Tracer::active, nullptr);
  }
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;
  ~Untraced() { Tracer::active = paused_; }

  [[nodiscard]] bool has_paused() const { return paused_ != nullptr; }

 private:
  Tracer* paused_;
};

template <typename Compute>
auto untraced(const Compute& compute) {
  const Untraced pause;
  return compute();
}

// The one element of an array that may be traced, for a decision that no derivative depends on.
double untraced_number(const Array& x);

// The same elements in a node of their own, with the same derivative.
Array alias(const Array& x);

}  // namespace clm
