#pragma once

#include "autodiff/adjoints.h"

// The derivatives of lazy arrays, one rule for each kind of definition.
namespace clm::autodiff {

// One step of the backward pass. `adjoint` has the shape of `result`.
struct Backward {
  const std::vector<Array>& inputs;
  const Array& result;
  const Array& adjoint;
  Adjoints& adjoints;
};

void pull_back(const Definition& definition, const Backward& step);

void pull_back_reduction(const kernels::Reduction& reduction, const Backward& step);
void pull_back_product(const kernels::ProductShape& shape, const Backward& step);

}  // namespace clm::autodiff
