#include <algorithm>

#include "graph/elementwise.h"
#include "graph/tracing.h"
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

 private:
  Index left_count_;
  Index right_count_;
};

std::vector<Array> run_untraced(const std::shared_ptr<const Immediate>& primitive,
                                const std::vector<Array>& inputs) {
  refuse_traced(primitive->name(), inputs);
  return run_now(primitive, inputs);
}

}  // namespace

linalg::Qr qr(const Array& x, double tolerance) {
  const std::vector<Array> outputs = run_untraced(std::make_shared<Qr>(tolerance), {x});
  std::vector<Index> pivot(x.columns());
  outputs[3].download(pivot.data());
  return {outputs[0], outputs[1], static_cast<Index>(outputs[2].number()), std::move(pivot)};
}

Array reflect_packed(const Array& packed, const Array& heads, Index count, linalg::Times times,
                     const Array& y) {
  return run_untraced(std::make_shared<Reflect>(count, times), {packed, heads, y}).front();
}

linalg::Eigensystem symmetric_eigen(const Array& x, bool wants_vectors) {
  const auto outputs = run_untraced(std::make_shared<SymmetricEigen>(wants_vectors), {x});
  return {outputs[0], wants_vectors ? std::optional(outputs[1]) : std::nullopt};
}

linalg::Svd svd(const Array& x, Index left_count, Index right_count) {
  const auto outputs = run_untraced(std::make_shared<Svd>(left_count, right_count), {x});
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace clm::primitives
