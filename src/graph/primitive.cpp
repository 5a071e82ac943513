#include "graph/primitive.h"

#include "graph/pinning.h"
#include "graph/tracing.h"
#include "runtime/error.h"

namespace clm {

void Primitive::vjp(const Backward& step) const {
  fail(ErrorKind::unsupported, name(), "the step that gave ", step.result().shape(),
       " has no derivative; ?gpuGrad lists what can be differentiated");
}

std::vector<Array> run_now(const std::shared_ptr<const Immediate>& primitive,
                           const std::vector<Array>& inputs) {
  Tracer* tracer = Tracer::active;
  const Untraced untraced;
  const std::vector<ArraySpec> specs = primitive->output_shapes(inputs);
  if (Device* device = inputs.front().node()->device_if_placed()) {
    make_room(*device, bytes_of(specs.front().type, specs.front().shape.length()));
  }
  std::vector<Array> outputs = primitive->run(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = outputs[i].reshaped(specs.at(i).shape);
  }
  if (tracer == nullptr) return outputs;
  tracer->note(primitive, inputs, outputs);
  // Later operations could simplify a pending view or constant away, and its derivative with it.
  for (const Array& output : outputs) {
    if (output.node()->trace() != 0) output.compute();
  }
  return outputs;
}

}  // namespace clm
