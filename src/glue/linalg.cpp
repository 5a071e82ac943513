// Exports for R/cholesky.R, R/solve.R, R/qr.R and R/spectra.R.
#include "autodiff/linalg.h"
#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/tracing.h"
#include "graph/views.h"
#include "linalg/lu.h"
#include "linalg/qr.h"
#include "linalg/spectra.h"

namespace clm::glue {
namespace {

using Rcpp::Named;

// Protected, as the elements of a list must be while the others are made.
Rcpp::RObject kept(const Array& array) { return to_r(array); }

SEXP cholesky_factor(const Array& x) { return to_r(autodiff::cholesky(x)); }
EXPORT_TO_R(cholesky_factor);

SEXP cholesky_inverse(const Array& factor) { return to_r(autodiff::cholesky_inverse(factor)); }
EXPORT_TO_R(cholesky_inverse);

SEXP solve_triangular(const Array& square, const Array& b, bool is_upper, bool is_transposed) {
  const linalg::Half half = is_upper != is_transposed ? linalg::Half::upper : linalg::Half::lower;
  return to_r(autodiff::solve_triangular(is_transposed ? transpose(square) : square, half, b));
}
EXPORT_TO_R(solve_triangular);

SEXP solve_system(const Array& a, const Array& b, double tolerance) {
  return to_r(autodiff::solve(a, b, tolerance));
}
EXPORT_TO_R(solve_system);

Rcpp::List log_determinant(const Array& x) {
  const auto [log_modulus, sign] = autodiff::determinant(x);
  return Rcpp::List::create(Named("modulus", kept(log_modulus)), Named("sign", sign));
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
  refuse_traced("qr", {x});
  const linalg::Qr qr = linalg::qr(x, tolerance);
  std::vector<int> pivot(qr.pivot.begin(), qr.pivot.end());
  for (int& column : pivot) ++column;
  return Rcpp::List::create(Named("qr", kept(qr.packed)), Named("rank", static_cast<int>(qr.rank)),
                            Named("qraux", kept(qr.heads)), Named("pivot", pivot));
}
EXPORT_TO_R(qr_factors);

SEXP qr_reflect(const Array& packed, const Array& heads, Index count, bool is_transposed,
                const Array& y) {
  refuse_traced("qr", {y});
  const linalg::Times times = is_transposed ? linalg::Times::q_transposed : linalg::Times::q;
  return to_r(linalg::reflect_packed(packed, heads, count, times, y));
}
EXPORT_TO_R(qr_reflect);

Rcpp::List symmetric_eigen(const Array& x, bool wants_vectors) {
  refuse_traced("eigen", {x});
  const auto [values, vectors] = linalg::symmetric_eigen(x, wants_vectors);
  return Rcpp::List::create(Named("values", kept(values)),
                            Named("vectors", vectors ? kept(*vectors) : Rcpp::RObject()));
}
EXPORT_TO_R(symmetric_eigen);

Rcpp::List singular_values(const Array& x, Index left_count, Index right_count) {
  refuse_traced("svd", {x});
  const auto [values, left, right] = linalg::svd(x, left_count, right_count);
  return Rcpp::List::create(Named("d", kept(values)), Named("u", kept(left)),
                            Named("v", kept(right)));
}
EXPORT_TO_R(singular_values);

}  // namespace
}  // namespace clm::glue
