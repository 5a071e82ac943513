// Exports for R/linalg-cholesky.R, R/linalg-solve.R, R/linalg-qr.R and R/linalg-spectra.R.
#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/recording.h"
#include "graph/shorthand.h"
#include "graph/views.h"
#include "linalg/primitives.h"

namespace clm::glue {
namespace {

using Rcpp::Named;

// Protected, as the elements of a list must be while the others are made.
Rcpp::RObject kept(const Array& array) { return to_r(array); }

// A vector counts as one column, whose names are its row names.
SEXP labels_of(SEXP value, int margin) {
  if (!shape_of(value).is_matrix()) return margin == 0 ? names_of(value) : R_NilValue;
  return margin_labels(dimnames_of(value), margin).labels;
}

Rcpp::RObject as_dimnames(SEXP rows, SEXP columns) { return new_dimnames({rows}, {columns}); }

Array corner(const Array& x, Index rows, Index columns) {
  if (rows == x.rows() && columns == x.columns()) return as_matrix(x);
  return linalg::submatrix(x, 0, 0, rows, columns);
}

SEXP cholesky_factor(SEXP x) {
  refuse_arrays("chol", {x});
  const Array matrix = from_r<Array>(x);
  const Rcpp::RObject dimnames = matrix.shape().is_matrix() ? Rcpp::RObject(dimnames_of(x))
                                                            : as_dimnames(names_of(x), R_NilValue);
  return to_r(primitives::cholesky(as_matrix(matrix)), {x}, R_NilValue, dimnames);
}
EXPORT_TO_R(cholesky_factor);

// `size` is NULL for all the columns, as `k` is below.
SEXP cholesky_inverse(const Array& factor, SEXP size) {
  const Index order = size == R_NilValue ? factor.columns() : from_r<Index>(size);
  if (order < 1 || order > std::min(factor.rows(), factor.columns()) ||
      (!factor.shape().is_matrix() && factor.length() != 1)) {
    fail(ErrorKind::shape, "chol2inv", "`size` is ", order, " but `x` is ", factor.shape());
  }
  return to_r(primitives::cholesky_inverse(corner(factor, order, order)));
}
EXPORT_TO_R(cholesky_inverse);

SEXP solve_triangular(std::string_view operation, SEXP triangle, SEXP x, SEXP k, bool is_upper,
                      bool is_transposed) {
  refuse_arrays(operation, {triangle, x});
  const std::vector<Array> operands = operands_of(operation, {triangle, x});
  const Array& whole = operands[0];
  const Array& b = operands[1];
  const Index order = k == R_NilValue ? whole.columns() : from_r<Index>(k);
  if (order < 1 || order > std::min({whole.rows(), whole.columns(), b.rows()})) {
    fail(ErrorKind::shape, operation, "cannot solve for ", order, " unknowns with ", whole.shape(),
         " and ", b.shape());
  }
  const Array square = corner(whole, order, order);
  const linalg::Half half = is_upper != is_transposed ? linalg::Half::upper : linalg::Half::lower;
  const Array solution = primitives::solve_triangular(is_transposed ? transpose(square) : square,
                                                      half, corner(b, order, b.columns()));
  return to_r(b.shape().is_matrix() ? solution : solution.reshaped(Shape::vector(order)));
}
EXPORT_TO_R(solve_triangular);

// By default the tolerance is the epsilon of the type that the system is solved in.
Array solution_of(const Array& a, const std::optional<Array>& b, SEXP tol) {
  const double tolerance =
      tol == R_NilValue ? linalg::epsilon_of(real_type({a, b.value_or(a)})) : from_r<double>(tol);
  return primitives::solve(as_matrix(a), b, tolerance);
}

SEXP solve_system(SEXP a, SEXP b, SEXP tol) {
  refuse_arrays("solve", {a, b});
  const std::vector<Array> operands = operands_of("solve", {a, b});
  const Array x = solution_of(operands[0], operands[1], tol);
  if (!x.shape().is_matrix()) return to_r(x, {}, labels_of(a, 1), R_NilValue);
  return to_r(x, {}, R_NilValue, as_dimnames(labels_of(a, 1), labels_of(b, 1)));
}
EXPORT_TO_R(solve_system);

SEXP invert_matrix(SEXP a, SEXP tol) {
  refuse_arrays("solve", {a});
  const Array inverse = solution_of(from_r<Array>(a), std::nullopt, tol);
  return to_r(inverse, {}, R_NilValue, as_dimnames(labels_of(a, 1), labels_of(a, 0)));
}
EXPORT_TO_R(invert_matrix);

Rcpp::List log_determinant(const Array& x) {
  const auto [log_modulus, sign] = primitives::determinant(x);
  const Rcpp::RObject modulus = is_followed(log_modulus)
                                    ? kept(log_modulus)
                                    : Rcpp::RObject(Rf_ScalarReal(untraced_number(log_modulus)));
  return Rcpp::List::create(Named("modulus", modulus), Named("sign", sign));
}
EXPORT_TO_R(log_determinant);

double reciprocal_condition(const Array& x, bool by_rows, bool is_triangular) {
  refuse_traced("rcond", {x});
  return linalg::reciprocal_condition(x, by_rows ? linalg::Norm::infinity : linalg::Norm::one,
                                      is_triangular);
}
EXPORT_TO_R(reciprocal_condition);

SEXP identity_like(const Array& x, Shape shape) {
  return to_r(linalg::identity(x.device(), real_type({x}), shape.rows, shape.columns));
}
EXPORT_TO_R(identity_like);

SEXP upper_half(const Array& x) {
  return to_r(x.length() == 0 ? x : linalg::with_halves(x, linalg::number_like(x, 0)));
}
EXPORT_TO_R(upper_half);

Rcpp::List qr_factors(const Array& x, double tolerance) {
  const linalg::Qr qr = primitives::qr(x, tolerance);
  std::vector<int> pivot(qr.pivot.begin(), qr.pivot.end());
  for (int& column : pivot) ++column;
  return Rcpp::List::create(Named("qr", kept(qr.packed)), Named("rank", static_cast<int>(qr.rank)),
                            Named("qraux", kept(qr.heads)), Named("pivot", pivot));
}
EXPORT_TO_R(qr_factors);

SEXP qr_reflect(const Array& packed, const Array& heads, Index count, bool is_transposed,
                const Array& y) {
  const linalg::Times times = is_transposed ? linalg::Times::q_transposed : linalg::Times::q;
  return to_r(primitives::reflect_packed(packed, heads, count, times, y));
}
EXPORT_TO_R(qr_reflect);

Rcpp::List symmetric_eigen(const Array& x, bool wants_vectors) {
  const auto [values, vectors] = primitives::symmetric_eigen(x, wants_vectors);
  return Rcpp::List::create(Named("values", kept(values)),
                            Named("vectors", vectors ? kept(*vectors) : Rcpp::RObject()));
}
EXPORT_TO_R(symmetric_eigen);

Rcpp::List singular_values(const Array& x, Index left_count, Index right_count) {
  const auto [values, left, right] = primitives::svd(x, left_count, right_count);
  return Rcpp::List::create(Named("d", kept(values)), Named("u", kept(left)),
                            Named("v", kept(right)));
}
EXPORT_TO_R(singular_values);

}  // namespace
}  // namespace clm::glue
