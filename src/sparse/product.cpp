#include "sparse/product.h"

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"

namespace clm::sparse {
namespace {

Array rows_at(const Array& x, const Array& rows) {
  return Selection::crossing(Selection::listed(cast(rows, Type::index), false),
                             Selection::regular({}, Shape::vector(x.columns())), x.rows(),
                             x.device())
      .read(x);
}

// The inputs are the values on a pattern, and the dense factor.
class SparseProduct final : public Immediate {
 public:
  explicit SparseProduct(Matrix matrix) : matrix_(std::move(matrix)) {}

  [[nodiscard]] const Matrix& matrix() const { return matrix_; }
  [[nodiscard]] std::string_view name() const override { return "%*%"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{real_type(inputs), Shape::matrix(matrix_.shape().rows, inputs[1].columns())}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {matrix_of(inputs[0]).times(inputs[1])};
  }

  void vjp(const Backward& step) const override {
    const Matrix a = matrix_of(step.inputs[0]);
    const Array& x = step.inputs[1];
    if (Adjoints::wants(x)) step.adjoints.add(x, product(a.transposed(), step.adjoint()));
    if (!Adjoints::wants(a.values())) return;
    step.adjoints.add(a.values(), sampled_product(a, step.adjoint(), x));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return step.shares_all_but(1) ? step.on_all_columns(1) : Immediate::batched(step);
  }

 private:
  // A matrix keeps its own values in transposed order once it has needed them.
  [[nodiscard]] Matrix matrix_of(const Array& values) const {
    return values.node() == matrix_.values().node() ? matrix_ : matrix_.with_values(values);
  }

  Matrix matrix_;
};

}  // namespace

Array product(const Matrix& a, const Array& x) {
  return run_now<SparseProduct>({a.values(), x}, a);
}

const Matrix* factor_of(const Primitive& primitive) {
  const auto* product = dynamic_cast<const SparseProduct*>(&primitive);
  return product != nullptr ? &product->matrix() : nullptr;
}

Array sampled_product(const Matrix& a, const Array& x, const Array& y) {
  const Array terms = chain(rows_at(x, a.entry_rows()), rows_at(y, a.entry_columns()));
  return reduce(terms, Reducer::sum, Axis::each_row);
}

}  // namespace clm::sparse
