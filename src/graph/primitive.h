#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/array.h"
#include "kernels/expression.h"

// Every operation on arrays is a Primitive. It holds the operation's parameters, and no arrays:
// those are its inputs. There are three kinds, by how they run: Fusable, Deferred and Immediate.
namespace clm {

class Adjoints;
class Launch;
class Lowering;
class Slices;
struct BatchStep;

struct ArraySpec {
  Type type;
  Shape shape;
};

// One application of a primitive, as the backward pass meets it.
struct Backward {
  const std::vector<Array>& inputs;
  const std::vector<Array>& outputs;
  // In the shapes of the outputs. There is none for an output that the value does not depend on.
  const std::vector<std::optional<Array>>& output_adjoints;
  Adjoints& adjoints;

  [[nodiscard]] const Array& result() const { return outputs.front(); }
  [[nodiscard]] const Array& adjoint() const { return output_adjoints.front().value(); }
};

class Primitive {
 public:
  virtual ~Primitive() = default;

  // For error messages, as R calls it.
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const = 0;
  // The vector-Jacobian product: adds to the adjoints of the inputs. By default it is an error.
  virtual void vjp(const Backward& step) const;
  // The outputs for every slice of a batch: see batch.h. By default it goes slice by slice.
  [[nodiscard]] virtual std::vector<Slices> batched(const BatchStep& step) const;
};

// How a lazy primitive reads an input, from the most that the planner may do with it to the least.
enum class Access : std::uint8_t {
  aligned,    // Each element once, in step with the kernel, which can therefore also store it.
  permuted,   // Each element about once, so it can be computed where it is read.
  resampled,  // Some elements often, or never, so it is stored first unless it is cheap.
  buffer,     // From memory.
  unplanned,  // The primitive evaluates it itself.
};

// A primitive with one output, which is computed when it is needed: see Array::lazy().
class Lazy : public Primitive {
 public:
  [[nodiscard]] virtual Access access(const Node& node, std::size_t input) const = 0;
};

// Computed element by element, inside whichever kernel reads it.
class Fusable : public Lazy {
 public:
  using Value = kernels::Expression::Value;

  // Adds the code for the element of `node` at `position` to an expression.
  virtual Value lower(Lowering& lowering, const Node& node, Value position) const = 0;
  // About how many steps, or kernel arguments, that adds.
  [[nodiscard]] virtual int weight() const { return 1; }
  [[nodiscard]] virtual kernels::Cost cost() const { return kernels::Cost::light; }
  // The same code, at each position's place in its slice.
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override;
};

// Has a kernel of its own, into which the fusable work before and after it can be spliced.
class Deferred : public Lazy {
 public:
  // Queues the work, and gives a buffer for each node of the launch. That may be null if the result
  // went only to the epilogue.
  virtual std::vector<Buffer> launch(Launch& launch) const = 0;
  [[nodiscard]] virtual bool takes_epilogue() const { return false; }
  // Whether one launch can compute both, from one operand each.
  [[nodiscard]] virtual bool shares_pass_with(const Deferred& /*other*/) const { return false; }
};

// Runs when it is applied, because it can fail, writes in place, or has several outputs.
class Immediate : public Primitive {
 public:
  // The results must be new nodes. They are given their shapes afterwards.
  [[nodiscard]] virtual std::vector<Array> run(const std::vector<Array>& inputs) const = 0;
};

std::vector<Array> run_now(const std::shared_ptr<const Immediate>& primitive,
                           const std::vector<Array>& inputs);

// The outputs of a primitive of any kind.
std::vector<Array> applied(const std::shared_ptr<const Primitive>& primitive,
                           const std::vector<Array>& inputs);

// The first output of `Kind(parameters...)`.
template <typename Kind, typename... Parameters>
Array run_now(const std::vector<Array>& inputs, const Parameters&... parameters) {
  return run_now(std::make_shared<Kind>(parameters...), inputs).front();
}

}  // namespace clm
