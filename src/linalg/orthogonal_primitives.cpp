#include <algorithm>

#include "graph/adjoints.h"
#include "graph/assignment.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "linalg/batched.h"
#include "linalg/orthogonal_vjp.h"
#include "linalg/primitives.h"

namespace clm::primitives {
namespace {

// The outputs are the packed factors, the heads, and on the host the rank and the pivot.
class Qr final : public Immediate {
 public:
  explicit Qr(double tolerance) : tolerance_(tolerance) {}

  [[nodiscard]] std::string_view name() const override { return "qr"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Type type = real_type(inputs);
    const Shape for_columns = Shape::vector(inputs[0].columns());
    return {{type, Shape::matrix(inputs[0].rows(), inputs[0].columns())},
            {type, for_columns},
            {Type::index, {}},
            {Type::index, for_columns}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const linalg::Qr qr = linalg::qr(inputs[0], tolerance_);
    return {qr.packed, qr.heads, Array::on_host(&qr.rank, Layout::r, Type::index, {}),
            Array::on_host(qr.pivot.data(), Layout::r, Type::index,
                           Shape::vector(inputs[0].columns()))};
  }

  void vjp(const Backward& step) const override {
    const auto adjoint = [&](std::size_t i) {
      return step.output_adjoints[i].value_or(number_like(0, step.outputs[i]));
    };
    const Array x = as_matrix(step.inputs[0]);
    const Selection moved =
        Selection::crossing(Selection::regular({}, Shape::vector(x.rows())),
                            Selection::listed(step.outputs[3], false), x.rows(), x.device());
    const auto rank = static_cast<Index>(untraced_number(step.outputs[2]));
    const Array amounts =
        qr_vjp(moved.read(x), {step.outputs[0], step.outputs[1]}, rank, {adjoint(0), adjoint(1)});
    step.adjoints.add(x, assign(number_like(0, x), moved, amounts));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::qr(step, tolerance_);
  }

 private:
  double tolerance_;
};

// The inputs are the packed factors, the heads, and what they multiply.
class Reflect final : public Immediate {
 public:
  Reflect(Index count, linalg::Times times) : count_(count), times_(times) {}

  [[nodiscard]] std::string_view name() const override { return "qr"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{real_type(inputs), inputs[2].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {linalg::reflect_packed(inputs[0], inputs[1], count_, times_, inputs[2])};
  }

  void vjp(const Backward& step) const override {
    const Packed factors{step.inputs[0], step.inputs[1]};
    const Array& y = step.inputs[2];
    if (Adjoints::wants(y)) {
      using linalg::Times;
      const Times back = times_ == Times::q ? Times::q_transposed : Times::q;
      step.adjoints.add(y, primitives::reflect_packed(factors.packed, factors.heads, count_, back,
                                                      step.adjoint()));
    }
    if (!Adjoints::wants(factors.packed) && !Adjoints::wants(factors.heads)) return;
    const Packed amounts = reflectors_vjp(factors, count_, times_, y, step.adjoint());
    step.adjoints.add(factors.packed, amounts.packed);
    step.adjoints.add(factors.heads, amounts.heads);
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::reflect_packed(step, count_, times_);
  }

 private:
  Index count_;
  linalg::Times times_;
};

class SymmetricEigen final : public Immediate {
 public:
  explicit SymmetricEigen(bool wants_vectors) : wants_vectors_(wants_vectors) {}

  [[nodiscard]] std::string_view name() const override { return "eigen"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Index order = inputs[0].rows();
    std::vector<ArraySpec> specs{{real_type(inputs), Shape::vector(order)}};
    if (wants_vectors_) specs.push_back({specs[0].type, Shape::matrix(order, order)});
    return specs;
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const auto [values, vectors] = linalg::symmetric_eigen(inputs[0], wants_vectors_);
    return vectors ? std::vector{values, *vectors} : std::vector{values};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    const Array vectors =
        wants_vectors_ ? step.outputs[1] : primitives::symmetric_eigen(x, true).vectors.value();
    step.adjoints.add(x, eigen_vjp(step.result(), vectors, step.output_adjoints[0],
                                   wants_vectors_ ? step.output_adjoints[1] : std::nullopt));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::symmetric_eigen(step, wants_vectors_);
  }

 private:
  bool wants_vectors_;
};

class Svd final : public Immediate {
 public:
  Svd(Index left_count, Index right_count) : left_count_(left_count), right_count_(right_count) {}

  [[nodiscard]] std::string_view name() const override { return "svd"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    const Type type = real_type(inputs);
    return {{type, Shape::vector(std::min(x.rows(), x.columns()))},
            {type, Shape::matrix(x.rows(), left_count_)},
            {type, Shape::matrix(x.columns(), right_count_)}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const auto [values, left, right] = linalg::svd(inputs[0], left_count_, right_count_);
    return {values, left, right};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    const std::vector<Adjoint>& adjoints = step.output_adjoints;
    const linalg::Svd given{step.outputs[0], step.outputs[1], step.outputs[2]};
    const Index count = given.values.length();
    if (std::min(left_count_, right_count_) >= count) {
      return step.adjoints.add(x, svd_vjp(given, adjoints[0], adjoints[1], adjoints[2]));
    }
    // A recording that was made under no tape may have kept too few vectors.
    const linalg::Svd all =
        primitives::svd(x, std::max(left_count_, count), std::max(right_count_, count));
    step.adjoints.add(x, svd_vjp(all, adjoints[0], widened(adjoints[1], given.left, all.left),
                                 widened(adjoints[2], given.right, all.right)));
  }

 private:
  Index left_count_;
  Index right_count_;
};

}  // namespace

linalg::Qr qr(const Array& x, double tolerance) {
  const std::vector<Array> outputs = run_now(std::make_shared<Qr>(tolerance), {x});
  std::vector<Index> pivot(x.columns());
  outputs[3].download(pivot.data());
  return {outputs[0], outputs[1], static_cast<Index>(outputs[2].number()), std::move(pivot)};
}

Array reflect_packed(const Array& packed, const Array& heads, Index count, linalg::Times times,
                     const Array& y) {
  // A primitive's result must be a new node.
  if (count == 0 || y.length() == 0) return linalg::reflect_packed(packed, heads, count, times, y);
  return run_now<Reflect>({packed, heads, y}, count, times);
}

// Here and below, a derivative needs all the vectors, and would have to compute them afterwards.
linalg::Eigensystem symmetric_eigen(const Array& x, bool wants_vectors) {
  const auto outputs =
      run_now(std::make_shared<SymmetricEigen>(wants_vectors || is_traced(x)), {x});
  return {outputs[0], wants_vectors ? std::optional(outputs[1]) : std::nullopt};
}

linalg::Svd svd(const Array& x, Index left_count, Index right_count) {
  const Index least = is_traced(x) ? std::min(x.rows(), x.columns()) : 0;
  const auto outputs = run_now(
      std::make_shared<Svd>(std::max(left_count, least), std::max(right_count, least)), {x});
  return {outputs[0], linalg::submatrix(outputs[1], 0, 0, x.rows(), left_count),
          linalg::submatrix(outputs[2], 0, 0, x.columns(), right_count)};
}

}  // namespace clm::primitives
