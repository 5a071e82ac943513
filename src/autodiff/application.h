#pragma once

#include "graph/primitive.h"

namespace clm::autodiff {

// One step of a tape.
struct Application {
  std::shared_ptr<const Primitive> primitive;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

}  // namespace clm::autodiff
