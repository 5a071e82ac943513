#include "autodiff/linalg.h"

#include <limits>

#include "autodiff/arrays.h"
#include "autodiff/tape.h"
#include "graph/products.h"
#include "linalg/cholesky.h"

namespace clm::autodiff {
namespace {

using linalg::Half;

Array half_of(const Array& x, Half half) {
  if (half == Half::lower) return transpose(half_of(transpose(x), Half::upper));
  return linalg::with_halves(x, number_like(0, x));
}

Array identity_like(const Array& x) {
  return linalg::identity(x.device(), x.type(), x.rows(), x.rows());
}

Array as_matrix(const Array& x) { return x.reshaped(Shape::matrix(x.rows(), x.columns())); }

// The adjoint of a system's matrix, from that of its right side.
Array of_coefficients(const Array& right_adjoint, const Array& solution) {
  return apply("-", {multiply(as_matrix(right_adjoint), transpose(as_matrix(solution)))});
}

// An element above the diagonal stands for its mirror image too, so it counts twice as much.
Array of_cholesky(const Array& factor, const Array& adjoint) {
  const Array product = multiply(half_of(adjoint, Half::upper), transpose(factor));
  const Array middle = linalg::with_halves(product, transpose(product));
  const Array left = linalg::solve_triangular(factor, Half::upper, middle);
  const Array both = linalg::solve_triangular(factor, Half::upper, transpose(left));
  const Array divisors = apply("+", {number_like(1, both), identity_like(both)});
  return half_of(apply("/", {both, divisors}), Half::upper);
}

}  // namespace

Array cholesky(const Array& x) {
  return recorded(
      {x}, [&] { return linalg::cholesky(x); },
      [=](const Array& factor, const Array& adjoint, Adjoints& adjoints) {
        adjoints.add(x, of_cholesky(factor, adjoint));
      });
}

Array cholesky_inverse(const Array& factor) {
  return recorded(
      {factor}, [&] { return linalg::cholesky_inverse(factor); },
      [=](const Array& inverse, const Array& adjoint, Adjoints& adjoints) {
        // The factor times the inverse is the factor's own inverse, transposed.
        const Array middle = multiply(apply("+", {adjoint, transpose(adjoint)}), inverse);
        const Array whole = linalg::solve_triangular(transpose(factor), Half::lower, middle);
        adjoints.add(factor, half_of(apply("-", {whole}), Half::upper));
      });
}

Array solve_triangular(const Array& square, Half half, const Array& b) {
  return recorded(
      {square, b}, [&] { return linalg::solve_triangular(square, half, b); },
      [=](const Array& solution, const Array& adjoint, Adjoints& adjoints) {
        const Half other = half == Half::upper ? Half::lower : Half::upper;
        const Array right = linalg::solve_triangular(transpose(square), other, adjoint);
        adjoints.add(b, right);
        if (Adjoints::wants(square)) {
          adjoints.add(square, half_of(of_coefficients(right, solution), half));
        }
      });
}

Array solve(const Array& a, const std::optional<Array>& b, double tolerance) {
  const linalg::Lu lu = untraced([&] { return linalg::factors_to_solve(a, b, tolerance); });
  return recorded(
      {a, b.value_or(a)}, [&] { return lu.solution(); },
      [=](const Array& solution, const Array& adjoint, Adjoints& adjoints) {
        const Array right = lu.solve_transposed(adjoint);
        if (b) adjoints.add(*b, right);
        if (Adjoints::wants(a)) adjoints.add(a, of_coefficients(right, solution));
      });
}

linalg::Determinant determinant(const Array& x) {
  if (!is_traced(x)) return linalg::determinant(x);
  linalg::require_square("determinant", x.shape());
  const linalg::Lu lu = untraced([&] { return linalg::Lu(x); });
  linalg::Determinant parts = untraced([&] { return lu.determinant(); });
  parts.log_modulus = recorded(
      {x}, [&] { return parts.log_modulus; },
      [=](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        // Not a chain: at a singular matrix the adjoint may be 0 where the derivative is not.
        const Array inverse = lu.zero_pivot() == 0
                                  ? lu.solve_transposed(identity_like(x))
                                  : number_like(std::numeric_limits<double>::quiet_NaN(), x);
        adjoints.add(x, apply("*", {inverse, adjoint}));
      });
  return parts;
}

}  // namespace clm::autodiff
