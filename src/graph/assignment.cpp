// R cannot tell us whether anything else holds an array. So an assignment writes in place, hands
// the buffer to its result, and redefines the old array as that result patched with what it
// overwrote. Once such patches have cost as much as a copy, a copy is made, which ends their chain.
#include "graph/assignment.h"

#include <algorithm>

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/evaluate.h"
#include "graph/launch.h"
#include "graph/overlay.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"

namespace clm {
namespace {

// In bytes. A launch takes as long as copying the first size. The second is the memory of a patch,
// which is what matters when a tape keeps every version of the array.
std::size_t patch_cost(Type type, Index count, bool is_on_tape) {
  return std::max(std::size_t{is_on_tape ? 2U : 64U} << 10,
                  bytes_of(type, count) + bytes_of(Type::index, count));
}

// The inputs are an array, positions in it, and the values that replace those.
class Patch final : public Deferred {
 public:
  [[nodiscard]] std::string_view name() const override { return "[<-"; }
  [[nodiscard]] Access access(const Node&, std::size_t) const override { return Access::unplanned; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  // One copy serves a whole run of patches.
  std::vector<Buffer> launch(Launch& launch) const override {
    std::vector<std::vector<NodePtr>> patches{launch.inputs()};
    while (patches.back()[0]->as<Patch>() != nullptr) {
      patches.push_back(std::vector(patches.back()[0]->inputs()));
    }
    const Buffer out =
        kernels::store(launch.device(), fuse(patches.back()[0]), launch.node().length());
    for (auto patch = patches.rbegin(); patch != patches.rend(); ++patch) {
      scatter((*patch)[2], (*patch)[1], out);
    }
    return {out};
  }
};

// The inputs are the array, values of its type, and the positions of the selection.
class Assign final : public Immediate {
 public:
  Assign(const Selection& selection, std::size_t cost) : form_(selection.form()), cost_(cost) {}

  [[nodiscard]] std::string_view name() const override { return "[<-"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& old = inputs[0];
    const Array& positions = inputs[2];
    const Array values = recycle(inputs[1], positions.shape());
    Node& node = *old.node();
    if (node.fusable() == nullptr) old.compute();
    const std::size_t cost = node.undo_cost() + cost_;
    if (node.buffer().use_count() != 1 || cost > node.bytes()) {
      const Buffer copy = kernels::store(old.device(), fuse(old.node()), old.length());
      scatter(values.node(), positions.node(), copy);
      return {result_like(old, copy, 1)};
    }

    const Buffer buffer = node.buffer();
    // The patch must not depend on the array that it defines.
    if (!form_.mapping) positions.compute();
    const Array overwritten = Selection(form_, positions).read(old);
    overwritten.compute();
    const Array result = result_like(old, buffer, cost);
    auto patch = std::make_shared<Patch>();
    std::vector patch_inputs{result.node(), positions.node(), overwritten.node()};
    scatter(values.node(), positions.node(), buffer);
    node.redefine(std::move(patch), std::move(patch_inputs));
    return {result};
  }

  void vjp(const Backward& step) const override {
    const Selection selection(form_, step.inputs[2]);
    const Array& adjoint = step.adjoint();
    if (Adjoints::wants(step.inputs[1])) vjp_of_values(selection, step);
    if (Adjoints::wants(step.inputs[0])) {
      step.adjoints.add(step.inputs[0],
                        assign(adjoint, selection, Array::constant(0, adjoint.type())));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Shape& chosen = step.inputs[2].shape();
    const Array starts =
        column_starts(step.batch.device, chosen.length(), step.count(), step.inputs[0].length());
    const Array positions = apply(form_.may_be_missing ? "+" : "offset", {step.columns(2), starts});
    const Slices values = view(step.inputs[1], Mapping::cycling(step.inputs[1].length()), chosen);
    return step.results({assign(step.columns(0), Selection::listed(positions, form_.may_be_missing),
                                values.columns(step.count()))});
  }

 private:
  static Array result_like(const Array& old, const Buffer& buffer, std::size_t undo_cost) {
    Array result = Array::stored(old.device(), buffer, old.type(), old.shape());
    result.node()->store(buffer, undo_cost);
    return result;
  }

  static void vjp_of_values(const Selection& selection, const Backward& step) {
    const Array& values = step.inputs[1];
    const Array& adjoint = step.adjoint();
    if (values.length() > 1 || selection.shape().length() == 1) {
      const Array amounts = selection.read_or_zero(adjoint);
      const bool repeats = values.length() < amounts.length();
      step.adjoints.add_through(values, repeats ? Mapping::cycling(values.length()) : Mapping{},
                                amounts);
      return;
    }
    // One value may have been written to a position many times, but counts there once.
    const Array blank = Array::constant(0, Type::logical, adjoint.shape(), &adjoint.device());
    const Array was_written = assign(blank, selection, Array::constant(1, Type::logical));
    step.adjoints.add(values, reduce_all(zero_unless(was_written, adjoint), Reducer::sum));
  }

  Selection::Form form_;
  std::size_t cost_;
};

}  // namespace

Array assign(const Array& x, const Selection& selection, const Array& values) {
  const Type type = promoted_type({x, values});
  Array old = cast(x, type);
  const Shape& shape = selection.shape();
  if (shape.length() == 0) return old;
  Device& device = old.device();
  shared_device("[<-", {old, values});
  values.node()->place(device);

  const std::size_t cost = patch_cost(type, shape.length(), is_traced(x) || is_traced(values));
  if (const std::optional<Mapping>& mapping = selection.form().mapping;
      mapping && cost >= old.node()->bytes()) {
    if (auto result = overlay(old, *mapping, cast(recycle(values, shape), type))) return *result;
  }
  const Array positions = selection.positions(device);
  shared_device("[<-", {old, positions});
  return run_now<Assign>({old, cast(values, type), positions}, selection, cost);
}

Array add_to_selected(const Array& x, const Selection& selection, const Array& amounts) {
  if (is_constant(x, 0)) return assign(x, selection, amounts);
  // This form reads `x` only in place, so that many such additions fuse.
  if (const std::optional<Mapping>& mapping = selection.form().mapping;
      mapping && x.length() <= std::max(short_length, 2 * amounts.length())) {
    if (auto padded = overlay(number_like(0, x), *mapping, amounts)) {
      return apply("+", {x, *padded});
    }
  }
  return assign(x, selection, apply("+", {flat(selection.read(x)), flat(amounts)}));
}

}  // namespace clm
