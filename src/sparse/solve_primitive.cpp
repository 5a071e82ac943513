#include <limits>

#include "graph/adjoints.h"
#include "graph/products.h"
#include "graph/recording.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "runtime/error.h"
#include "sparse/product.h"
#include "sparse/solve.h"

namespace clm::sparse {
namespace {

// The inputs are the values of the matrix, the right side, and perhaps a first guess.
class IterativeSolve final : public Immediate {
 public:
  enum Output : std::uint8_t { solution, residual, iterations, outcome };
  // Nobody looks at the outcome of a solve in a backward pass.
  enum class Pass : std::uint8_t { forward, backward };

  // `pattern` is none for a dense matrix. Its own values are not used.
  IterativeSolve(std::optional<Matrix> pattern, const SolveSettings& settings, Pass pass)
      : pattern_(std::move(pattern)), settings_(settings), pass_(pass) {}

  [[nodiscard]] std::string_view name() const override { return "gpuSolve"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Array& b = inputs[1];
    return {{b.type(), b.shape()}, {b.type(), {}}, {Type::index, {}}, {Type::integer, {}}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& b = inputs[1];
    const Solution found = pass_ == Pass::forward ? solved(inputs) : solved_for_adjoint(inputs);
    return {found.x, Array::constant(found.residual, b.type(), {}, &b.device()),
            Array::constant(static_cast<double>(found.iterations), Type::index),
            Array::constant(static_cast<int>(found.outcome), Type::integer)};
  }

  void vjp(const Backward& step) const override {
    const Array& a = step.inputs[0];
    const Array right = run_now<IterativeSolve>(
        {pattern_ ? a : transpose(a), step.adjoint()},
        pattern_ ? std::optional(pattern_->transposed()) : std::nullopt, settings_, Pass::backward);
    step.adjoints.add(step.inputs[1], right);
    if (!Adjoints::wants(a)) return;
    const Array left = as_matrix(apply("-", {right}));
    const Array x = as_matrix(step.result());
    step.adjoints.add(
        a, pattern_ ? sampled_product(*pattern_, left, x) : multiply(left, transpose(x)));
  }

 private:
  [[nodiscard]] Solution solved(const std::vector<Array>& inputs) const {
    return solve(pattern_ ? Square(pattern_->with_values(inputs[0])) : Square(inputs[0]), inputs[1],
                 inputs.size() == 3 ? std::optional(inputs[2]) : std::nullopt, settings_);
  }

  [[nodiscard]] Solution solved_for_adjoint(const std::vector<Array>& inputs) const {
    if (reduce_all(apply("is.finite", {inputs[1]}), Reducer::min).number() == 0) {
      const double unknown = std::numeric_limits<double>::quiet_NaN();
      return {number_like(unknown, inputs[1]), unknown, 0, Outcome::out_of_range};
    }
    Solution found = solved(inputs);
    if (found.outcome != Outcome::converged) {
      fail(ErrorKind::singular, name(), "the solve for a derivative did not converge: after ",
           found.iterations, " iterations the residual is ", found.residual,
           "; raise `maxit` or `tol`, or try another method");
    }
    return found;
  }

  std::optional<Matrix> pattern_;
  SolveSettings settings_;
  Pass pass_;
};

}  // namespace

Solution traced_solve(const Square& a, const Array& b, const std::optional<Array>& start,
                      const SolveSettings& settings) {
  if (b.length() == 0) return solve(a, b, start, settings);
  const auto* matrix = std::get_if<Matrix>(&a);
  std::vector inputs{matrix != nullptr ? matrix->values() : std::get<Array>(a), b};
  if (start) inputs.push_back(*start);
  const std::vector<Array> outputs = run_now(
      std::make_shared<IterativeSolve>(matrix != nullptr ? std::optional(*matrix) : std::nullopt,
                                       settings, IterativeSolve::Pass::forward),
      inputs);
  const Array& x = outputs[IterativeSolve::solution];
  const auto outcome = static_cast<Outcome>(untraced_number(outputs[IterativeSolve::outcome]));
  if (outcome == Outcome::converged && is_followed(x)) return {x, double_na(), integer_na, outcome};
  return {x, untraced_number(outputs[IterativeSolve::residual]),
          static_cast<Index>(untraced_number(outputs[IterativeSolve::iterations])), outcome};
}

}  // namespace clm::sparse
