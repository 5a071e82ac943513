#include "graph/primitive.h"

#include "graph/pinning.h"
#include "graph/recording.h"
#include "graph/tracing.h"
#include "runtime/error.h"

namespace clm {
namespace {

// A function may catch the error and go on, along a path that no guard describes.
std::vector<Array> run_noting_failure(const Immediate& primitive, const std::vector<Array>& inputs,
                                      Recorder* recorder) {
  try {
    return primitive.run(inputs);
  } catch (const Error&) {
    if (recorder != nullptr)
      recorder->note_obstacle(text("catches an error of ", primitive.name()));
    throw;
  }
}

}  // namespace

void Primitive::vjp(const Backward& step) const {
  fail(ErrorKind::unsupported, name(), "the step that gave ", step.result().shape(),
       " has no derivative; ?gpuGrad lists what can be differentiated");
}

std::vector<Array> run_now(const std::shared_ptr<const Immediate>& primitive,
                           const std::vector<Array>& inputs) {
  Tracer* tracer = Tracer::active;
  const Untraced untraced;
  const Unrecorded unrecorded;
  Recorder* recorder = unrecorded.paused();
  if (recorder != nullptr && !recorder->any_varies(inputs)) recorder = nullptr;
  const std::vector<ArraySpec> specs = primitive->output_shapes(inputs);
  if (Device* device = inputs.front().node()->device_if_placed()) {
    make_room(*device, bytes_of(specs.front().type, specs.front().shape.length()));
  }
  std::vector<Array> outputs = run_noting_failure(*primitive, inputs, recorder);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = outputs[i].reshaped(specs.at(i).shape);
  }
  if (tracer == nullptr && recorder == nullptr) return outputs;
  if (tracer != nullptr) tracer->note(primitive, inputs, outputs);
  if (recorder != nullptr) recorder->note(primitive, inputs, outputs);
  // Later operations could simplify a pending view or constant away, and with it the link to the
  // inputs.
  for (const Array& output : outputs) {
    if (recorder != nullptr || output.node()->trace() != 0) output.compute();
  }
  return outputs;
}

std::vector<Array> applied(const std::shared_ptr<const Primitive>& primitive,
                           const std::vector<Array>& inputs) {
  if (const auto lazy = std::dynamic_pointer_cast<const Lazy>(primitive)) {
    return {Array::lazy(lazy, inputs)};
  }
  return run_now(std::static_pointer_cast<const Immediate>(primitive), inputs);
}

}  // namespace clm
