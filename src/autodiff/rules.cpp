#include "autodiff/rules.h"

#include "autodiff/arrays.h"
#include "autodiff/formula.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

using namespace definition;

struct Rule : Backward {
  void operator()(const Elementwise& elementwise) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!Adjoints::wants(inputs[i])) continue;
      if (elementwise.operation->derivatives[i] == "0") continue;
      adjoints.add(inputs[i], times_derivative(adjoint, *elementwise.operation, i, inputs, result));
    }
  }

  void operator()(const View& view) const {
    adjoints.add_through(inputs[0], view.mapping, adjoint);
  }

  void operator()(const Gather& /*definition*/) const {
    adjoints.add_at(inputs[0], inputs[1], adjoint);
  }

  void operator()(const Assemble& assemble) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!Adjoints::wants(inputs[i])) continue;
      adjoints.add(inputs[i], view(adjoint, assemble.targets[i], inputs[i].shape()));
    }
  }

  void operator()(const Reduce& reduce) const { pull_back_reduction(reduce.reduction, *this); }

  void operator()(const Product& product) const { pull_back_product(product.shape, *this); }

  template <typename Other>
  void operator()(const Other& /*definition*/) const {
    fail(ErrorKind::unsupported, "gpuGrad", "the step that gave ", result.shape(),
         " has no derivative; ?gpuGrad lists what can be differentiated");
  }
};

}  // namespace

void pull_back(const Definition& definition, const Backward& step) {
  std::visit(Rule{step}, definition);
}

}  // namespace clm::autodiff
