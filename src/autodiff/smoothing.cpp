#include "autodiff/smoothing.h"

#include "graph/product_primitive.h"
#include "graph/products.h"
#include "graph/shorthand.h"

namespace clm::autodiff {

void Smoothing::note_exponential(const Array& logarithm, const Array& exponential) {
  exponentials_.emplace(logarithm.node().get(), std::pair(logarithm, exponential));
}

std::optional<Array> Smoothing::exponential_of(const Array& x) {
  const auto known = exponentials_.find(x.node().get());
  if (known != exponentials_.end()) return known->second.second;
  const auto parts = factoring_.parts(x, Factoring::Form::plus_log);
  if (!parts) return std::nullopt;
  return chain(parts->base, apply("exp", {parts->rest}));
}

std::optional<Array> Smoothing::product_of(const Array& x, const Array& y) {
  const auto first = roots_.find(x.node().get());
  const auto second = roots_.find(y.node().get());
  if (first != roots_.end() && second != roots_.end()) {
    const auto& [primitive, inputs, outputs] = first->second;
    const Application& other = second->second;
    if (primitive == other.primitive && inputs.front().node() == other.inputs.front().node() &&
        inputs.back().node() == other.inputs.back().node()) {
      if (primitive->name() == "hypot") return apply("hypot_squared", {inputs[0], inputs[1]});
      return primitive->name() == "sqrt" ? inputs[0] : apply("*", {inputs[0], inputs[0]});
    }
  }
  if (x.node() != y.node()) return std::nullopt;
  const auto parts = factoring_.parts(x, Factoring::Form::times_root);
  if (!parts) return std::nullopt;
  return apply("*", {apply("*", {parts->base, parts->rest}), parts->rest});
}

// Only for roots of weights, of which there is one for each term of the sums.
std::optional<Array> Smoothing::gram_matrix_of(const Array& x, bool by_rows) {
  const auto parts = factoring_.parts(x, Factoring::Form::times_root);
  if (!parts || !are_weights(parts->base, by_rows)) return std::nullopt;
  return product(by_rows ? ProductForm::cross : ProductForm::transposed_cross, parts->rest,
                 apply("*", {parts->base, parts->rest}));
}

Application Smoothing::smoothed(Application step) {
  const std::string_view name = step.primitive->name();
  const Array& x = step.inputs.front();
  const auto* product = dynamic_cast<const Product*>(step.primitive.get());
  std::optional<Array> equivalent;
  if (name == "exp" || name == "expm1") {
    equivalent = exponential_of(x);
  } else if (name == "*" || (name == "^" && is_constant(step.inputs[1], 2))) {
    equivalent = product_of(x, name == "*" ? step.inputs[1] : x);
  } else if (product != nullptr && step.inputs.size() == 1 &&
             product->shape().term == kernels::Term::product) {
    equivalent = gram_matrix_of(x, product->shape().left_transposed);
  } else if (name == "abs" || name == "sqrt" || name == "hypot") {
    roots_.emplace(step.outputs[0].node().get(), step);
  }
  if (!equivalent) {
    if (zeros_ == Zeros::matter) factoring_.note(step);
    return step;
  }
  return {Elementwise::of(kernels::operation_named("+", 1)),
          {equivalent->reshaped(step.outputs[0].shape())},
          step.outputs};
}

}  // namespace clm::autodiff
