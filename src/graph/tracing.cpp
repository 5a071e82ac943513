#include "graph/tracing.h"

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/recording.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm {
namespace {

class Alias final : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "identity"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {detached(inputs[0])};
  }

  void vjp(const Backward& step) const override {
    step.adjoints.add(step.inputs[0], step.adjoint());
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return step.inputs;
  }
};

}  // namespace

void refuse_traced(std::string_view operation, const std::vector<Array>& arrays) {
  for (const Array& array : arrays) {
    if (!is_traced(array)) continue;
    fail(ErrorKind::unsupported, operation, "this would lose the derivative of ", array.shape(),
         " that depends on the parameters; ?gpuGrad lists what can be differentiated");
  }
}

double untraced_number(const Array& x) {
  if (const std::optional<double> known = x.constant_value()) return *known;
  return untraced([&] { return x.number(); });
}

// A replay has no use for the step.
Array alias(const Array& x) {
  const Unrecorded unrecorded;
  Array copy = run_now<Alias>({x});
  if (Recorder* recorder = unrecorded.paused()) recorder->note_copy(x, copy);
  return copy;
}

}  // namespace clm
