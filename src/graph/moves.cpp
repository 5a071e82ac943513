#include "graph/moves.h"

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/primitive.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"

namespace clm {
namespace {

void start_if_pending(const Array& x) {
  if (!x.constant_value() && x.host_bytes() == nullptr) x.start();
}

// The same elements in another node.
class Identity : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "move"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }
};

class Move final : public Identity {
 public:
  explicit Move(Device* device) : device_(device) {}

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {inputs[0].moved_to(*device_)};
  }

  void vjp(const Backward& step) const override {
    const Array& source = step.inputs[0];
    step.adjoints.add(source, moved({step.adjoint()}, {&source.device()}).front());
  }

 private:
  Device* device_;
};

// Its adjoint is queued as soon as it is known.
class StartAdjoint final : public Identity {
 public:
  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {detached(inputs[0])};
  }

  void vjp(const Backward& step) const override {
    start_if_pending(step.adjoint());
    step.adjoints.add(step.inputs[0], step.adjoint());
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return step.inputs;
  }
};

}  // namespace

std::vector<Array> moved(std::vector<Array> arrays, const std::vector<Device*>& devices) {
  for (const Array& array : arrays) start_if_pending(array);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].node()->device_if_placed() == devices.at(i)) continue;
    arrays[i] = run_now<Move>({arrays[i]}, devices[i]);
  }
  for (Array& array : arrays) {
    if (is_traced(array)) array = run_now<StartAdjoint>({array});
  }
  return arrays;
}

}  // namespace clm
