// Those of triangular factorisations. The rest are in orthogonal_primitives.cpp.
#include "linalg/primitives.h"

#include <cmath>

#include "graph/adjoints.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "linalg/batched.h"
#include "linalg/cholesky.h"
#include "linalg/cofactors.h"

namespace clm::primitives {
namespace {

using linalg::Half;
using linalg::Lu;

Array half_of(const Array& x, Half half) {
  if (half == Half::lower) return transpose(half_of(transpose(x), Half::upper));
  return linalg::with_halves(x, number_like(0, x));
}

Array identity_like(const Array& x) {
  return linalg::identity(x.device(), x.type(), x.rows(), x.rows());
}

// The adjoint of a system's matrix, from that of its right side.
Array of_coefficients(const Array& right_adjoint, const Array& solution) {
  return apply("-", {multiply(as_matrix(right_adjoint), transpose(as_matrix(solution)))});
}

ArraySpec real_matrix_like(const Array& x) {
  return {real_type({x}), Shape::matrix(x.rows(), x.columns())};
}

class Cholesky final : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "chol"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {real_matrix_like(inputs[0])};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {linalg::cholesky(inputs[0])};
  }

  // An element above the diagonal stands for its mirror image too, so it counts twice as much.
  void vjp(const Backward& step) const override {
    const Array& factor = step.result();
    const Array product = multiply(half_of(step.adjoint(), Half::upper), transpose(factor));
    const Array middle = linalg::with_halves(product, transpose(product));
    const Array left = solve_triangular(factor, Half::upper, middle);
    const Array whole = solve_triangular(factor, Half::upper, transpose(left));
    const Array divisors = apply("+", {number_like(1, whole), identity_like(whole)});
    step.adjoints.add(step.inputs[0], half_of(apply("/", {whole, divisors}), Half::upper));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::cholesky(step);
  }
};

class CholeskyInverse final : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "chol2inv"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {real_matrix_like(inputs[0])};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {linalg::cholesky_inverse(inputs[0])};
  }

  // The factor times the inverse is the factor's own inverse, transposed.
  void vjp(const Backward& step) const override {
    const Array& factor = step.inputs[0];
    const Array symmetric = apply("+", {step.adjoint(), transpose(step.adjoint())});
    const Array whole =
        solve_triangular(transpose(factor), Half::lower, multiply(symmetric, step.result()));
    step.adjoints.add(factor, half_of(apply("-", {whole}), Half::upper));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::cholesky_inverse(step);
  }
};

// The inputs are the matrix and the right side.
class TriangularSolve final : public Immediate {
 public:
  explicit TriangularSolve(Half half) : half_(half) {}

  [[nodiscard]] std::string_view name() const override { return "backsolve"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{real_type(inputs), inputs[1].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {linalg::solve_triangular(inputs[0], half_, inputs[1])};
  }

  void vjp(const Backward& step) const override {
    const Array& square = step.inputs[0];
    const Half other = half_ == Half::upper ? Half::lower : Half::upper;
    const Array right = solve_triangular(transpose(square), other, step.adjoint());
    step.adjoints.add(step.inputs[1], right);
    if (Adjoints::wants(square)) {
      step.adjoints.add(square, half_of(of_coefficients(right, step.result()), half_));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::solve_triangular(step, half_);
  }

 private:
  Half half_;
};

// The outputs of these two end with the LU factors and their order of rows, for the vjp.
std::vector<ArraySpec> with_factors(std::vector<ArraySpec> specs, const Array& square) {
  specs.push_back({specs[0].type, Shape::matrix(square.rows(), square.columns())});
  specs.push_back({Type::index, Shape::vector(square.rows())});
  return specs;
}

// The inputs of these two are a matrix, one more array, and the factors of that matrix. They
// compute from the factors, and their derivatives go to the matrix.
std::vector<Array> beside_factors(const Array& square, const Array& other,
                                  const std::vector<Array>& ending_in_factors) {
  return {square, other, ending_in_factors.end()[-2], ending_in_factors.back()};
}

// The other array is the right side.
class FactoredSolve final : public Immediate {
 public:
  explicit FactoredSolve(bool is_transposed) : is_transposed_(is_transposed) {}

  [[nodiscard]] std::string_view name() const override { return "solve"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[2].type(), inputs[1].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Lu lu(inputs[2], inputs[3]);
    return {is_transposed_ ? lu.solve_transposed(inputs[1]) : lu.solve(inputs[1])};
  }

  void vjp(const Backward& step) const override {
    const Array& square = step.inputs[0];
    const Array right = run_now<FactoredSolve>(beside_factors(square, step.adjoint(), step.inputs),
                                               !is_transposed_);
    step.adjoints.add(step.inputs[1], right);
    if (!Adjoints::wants(square)) return;
    step.adjoints.add(square, is_transposed_ ? of_coefficients(step.result(), right)
                                             : of_coefficients(right, step.result()));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::factored_solve(step, is_transposed_);
  }

 private:
  bool is_transposed_;
};

// The other array is one number, which multiplies them.
class Cofactors final : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "det"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[2].type(), inputs[2].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    return {linalg::scaled_cofactors(Lu(inputs[2], inputs[3]), inputs[1])};
  }

  void vjp(const Backward& step) const override {
    const Array& square = step.inputs[0];
    const Array& multiplier = step.inputs[1];
    const Array& adjoint = step.adjoint();
    if (Adjoints::wants(multiplier)) {
      const Array plain =
          run_now<Cofactors>(beside_factors(square, number_like(1, multiplier), step.inputs));
      step.adjoints.add(multiplier, reduce_all(chain(adjoint, plain), Reducer::sum));
    }
    if (!Adjoints::wants(square)) return;
    // The two terms cancel as the matrix nears a singular one, so that is left to be an error.
    const Array ratios =
        transpose(solve(square, adjoint, 1000 * linalg::epsilon_of(square.type())));
    const Array trace = reduce_all(linalg::diagonal_of(ratios), Reducer::sum);
    step.adjoints.add(
        square, apply("-", {apply("*", {step.result(), trace}), multiply(step.result(), ratios)}));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::scaled_cofactors(step);
  }
};

// The inputs are the matrix and, unless the result is to be its inverse, the right side.
class Solve final : public Immediate {
 public:
  Solve(double tolerance, bool refuses_missing)
      : tolerance_(tolerance), refuses_missing_(refuses_missing) {}

  [[nodiscard]] std::string_view name() const override { return "solve"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return with_factors({{real_type(inputs), inputs.back().shape()}}, inputs[0]);
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const auto b = inputs.size() == 2 ? std::optional(inputs[1]) : std::nullopt;
    const Lu lu = linalg::factors_to_solve(inputs[0], b, tolerance_);
    if (refuses_missing_ && std::isnan(lu.solution().constant_value().value_or(0))) {
      fail(ErrorKind::singular, "solve",
           "system is computationally singular: it has missing values");
    }
    return {lu.solution(), lu.factors(), lu.row_order()};
  }

  void vjp(const Backward& step) const override {
    const Array right =
        run_now<FactoredSolve>(beside_factors(step.inputs[0], step.adjoint(), step.outputs), true);
    if (step.inputs.size() == 2) step.adjoints.add(step.inputs[1], right);
    if (Adjoints::wants(step.inputs[0])) {
      step.adjoints.add(step.inputs[0], of_coefficients(right, step.result()));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::solve(step, tolerance_, refuses_missing_);
  }

 private:
  double tolerance_;
  bool refuses_missing_;
};

// R's det() is the sign times exp() of the log modulus, whose derivative is lost where that is 0 or
// out of range. So the modulus itself is an output too, with a derivative of its own.
class Determinant final : public Immediate {
 public:
  enum Output : std::uint8_t { log_modulus, modulus, sign };

  [[nodiscard]] std::string_view name() const override { return "determinant"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Type type = real_type(inputs);
    return with_factors({{type, {}}, {type, {}}, {Type::integer, {}}}, inputs[0]);
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    linalg::require_square(name(), inputs[0].shape());
    const Lu lu(cast(inputs[0], real_type(inputs)));
    const linalg::Determinant parts = lu.determinant();
    return {parts.log_modulus, number_like(std::exp(parts.known_log_modulus), parts.log_modulus),
            Array::constant(parts.sign, Type::integer), lu.factors(), lu.row_order()};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    if (const std::optional<Array>& adjoint = step.output_adjoints[log_modulus]) {
      const Array identity = identity_like(step.outputs.end()[-2]);
      const Array inverse = run_now<FactoredSolve>(beside_factors(x, identity, step.outputs), true);
      // NaN if the matrix is singular, and otherwise 0.
      const Array spoiler = zero_unless(apply("is.infinite", {step.result()}),
                                        number_like(std::nan(""), step.result()));
      step.adjoints.add(x, chain(apply("+", {inverse, spoiler}), recycle(*adjoint, x.shape())));
    }
    if (const std::optional<Array>& adjoint = step.output_adjoints[modulus]) {
      const Array multiplier = apply("*", {*adjoint, step.outputs[sign]});
      step.adjoints.add(x, run_now<Cofactors>(beside_factors(x, multiplier, step.outputs)));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return linalg::batched::determinant(step);
  }
};

}  // namespace

Array cholesky(const Array& x) { return run_now<Cholesky>({x}); }

Array cholesky_inverse(const Array& factor) { return run_now<CholeskyInverse>({factor}); }

Array solve_triangular(const Array& square, Half half, const Array& b) {
  return run_now<TriangularSolve>({square, b}, half);
}

// For missing values, the error has base R decide. In a derivative they spread.
Array solve(const Array& a, const std::optional<Array>& b, double tolerance) {
  const bool refuses_missing = !is_traced(a) && !(b && is_traced(*b));
  return run_now<Solve>(b ? std::vector{a, *b} : std::vector{a}, tolerance, refuses_missing);
}

SignedLogarithm determinant(const Array& x) {
  if (x.rows() == 0 && x.columns() == 0) {
    return {Array::constant(0, real_type({x}), {}, &x.device()), 1};
  }
  const std::vector<Array> outputs = run_now(std::make_shared<Determinant>(), {x});
  const Array& log_modulus = outputs[Determinant::log_modulus];
  if (Tracer::active != nullptr && is_traced(log_modulus)) {
    Tracer::active->note_exponential(log_modulus, outputs[Determinant::modulus]);
  }
  return {log_modulus, static_cast<int>(untraced_number(outputs[Determinant::sign]))};
}

}  // namespace clm::primitives
