// Exports for R/sparse*.R and R/sparse-krylov.R.
#include "sparse/product.h"

#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/products.h"
#include "graph/views.h"
#include "sparse/solve.h"

namespace clm::glue {

using Rcpp::Named;
using sparse::Matrix;

template <>
ProductForm from_r<ProductForm>(SEXP value);

namespace {

SEXP slot(SEXP object, const char* name) { return Rf_getAttrib(object, Rf_install(name)); }

void hold(SEXP pointer, const Matrix& matrix) {
  R_RegisterCFinalizer(pointer,
                       [](SEXP dying) { delete static_cast<Matrix*>(R_ExternalPtrAddr(dying)); });
  R_SetExternalPtrAddr(pointer, new Matrix(matrix));
}

Rcpp::RObject new_pointer(const Matrix& matrix) {
  Rcpp::RObject pointer(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  hold(pointer, matrix);
  return pointer;
}

Matrix from_slots(SEXP object) {
  const bool by_columns = Rcpp::as<bool>(slot(object, ".by_columns"));
  const auto shape = from_r<Shape>(slot(object, ".dim"));
  return {std::make_shared<sparse::Pattern>(from_r<Array>(slot(object, ".starts")),
                                            from_r<Array>(slot(object, ".indices")),
                                            by_columns ? shape.rows : shape.columns),
          from_r<Array>(slot(object, ".values")), by_columns};
}

}  // namespace

// R saves an external pointer as null, so a loaded matrix is checked and rebuilt on first use.
template <>
Matrix from_r<Matrix>(SEXP value) {
  SEXP pointer = slot(value, ".pointer");
  if (TYPEOF(pointer) != EXTPTRSXP || R_ExternalPtrAddr(pointer) == nullptr) {
    r_function("check_saved_sparse")(Rcpp::List::create(value));
    hold(pointer, from_slots(value));
  }
  return *static_cast<const Matrix*>(R_ExternalPtrAddr(pointer));
}

template <>
sparse::Method from_r<sparse::Method>(SEXP value) {
  using sparse::Method;
  return choose<Method>(value, "method",
                        {{"auto", Method::automatic},
                         {"cg", Method::cg},
                         {"bicgstab", Method::bicgstab},
                         {"gmres", Method::gmres}});
}

template <>
sparse::Preconditioning from_r<sparse::Preconditioning>(SEXP value) {
  using Kind = sparse::Preconditioning;
  return choose<Kind>(value, "preconditioner",
                      {{"auto", Kind::automatic},
                       {"jacobi", Kind::jacobi},
                       {"ilu0", Kind::ilu0},
                       {"ilut", Kind::ilut},
                       {"none", Kind::none}});
}

namespace {

// What is wrong with two integer vectors as compressed rows, or "".
std::string sparse_flaw(SEXP starts, SEXP indices, Index rows, Index columns) {
  if (TYPEOF(starts) != INTSXP || TYPEOF(indices) != INTSXP || Rf_xlength(starts) != rows + 1) {
    return "its pointers do not match its dimensions";
  }
  const char* flaw = sparse::flaw_in(static_cast<const int*>(read_only_data_of(starts)), rows,
                                     static_cast<const int*>(read_only_data_of(indices)),
                                     Rf_xlength(indices), columns);
  return flaw == nullptr ? "" : flaw;
}
EXPORT_TO_R(sparse_flaw);

// These three give the `.pointer` of a gpuSparse.
Rcpp::RObject sparse_from_slots(SEXP object) { return new_pointer(from_slots(object)); }
EXPORT_TO_R(sparse_from_slots);

Rcpp::RObject sparse_transposed(const Matrix& a) { return new_pointer(a.transposed()); }
EXPORT_TO_R(sparse_transposed);

Rcpp::RObject sparse_with_values(const Matrix& a, const Array& values) {
  return new_pointer(a.with_values(values));
}
EXPORT_TO_R(sparse_with_values);

void check_sparse(const Matrix& /*a*/) {}
EXPORT_TO_R(check_sparse);

SEXP sparse_entry_positions(const Matrix& a, int margin) {
  return to_r(margin == 1 ? a.entry_rows() : a.entry_columns());
}
EXPORT_TO_R(sparse_entry_positions);

SEXP sparse_diagonal(const Matrix& a) { return to_r(a.diagonal()); }
EXPORT_TO_R(sparse_diagonal);

SEXP sparse_product(SEXP name, SEXP object, SEXP dense, bool is_sparse_first) {
  const auto form = from_r<ProductForm>(name);
  Matrix a = from_r<Matrix>(object);
  refuse_arrays(from_r<std::string_view>(name), {dense});
  Array x = operands_of(from_r<std::string_view>(name), {slot(object, ".values"), dense})[1];
  x = x.reshaped(is_sparse_first ? factor_shapes(form, a.shape(), x.shape()).second
                                 : factor_shapes(form, x.shape(), a.shape()).first);
  // With the dense factor first, x a is t(t(a) t(x)).
  const bool turns_first = form == ProductForm::cross;
  const bool turns_second = form == ProductForm::transposed_cross;
  if (is_sparse_first ? turns_first : !turns_second) a = a.transposed();
  if (is_sparse_first ? turns_second : !turns_first) x = transpose(x);
  const Array result = sparse::product(a, x);
  return to_r(is_sparse_first ? result : transpose(result));
}
EXPORT_TO_R(sparse_product);

const char* name_of(sparse::Outcome outcome) {
  switch (outcome) {
    case sparse::Outcome::converged:
      return "converged";
    case sparse::Outcome::exhausted:
      return "exhausted";
    case sparse::Outcome::stalled:
      return "stalled";
    case sparse::Outcome::rounded:
      return "rounded";
    case sparse::Outcome::broke_down:
      return "broke_down";
    case sparse::Outcome::asymmetric:
      return "asymmetric";
    case sparse::Outcome::out_of_range:
      break;
  }
  return "out_of_range";
}

// `a` is a gpuSparse or a gpuMatrix. `columns` is a list of gpuVectors, and `starts` one or NULL.
Rcpp::List solve_iteratively(SEXP a, const Rcpp::List& columns, SEXP starts, sparse::Method method,
                             sparse::Preconditioning preconditioning, double tolerance,
                             Index most_iterations, Index restart) {
  using sparse::Square;
  const Square square = is_device_object(a) ? Square(from_r<Array>(a)) : Square(from_r<Matrix>(a));
  const auto precedent = std::make_shared<sparse::Precedent>();
  Rcpp::List solved(columns.size());
  for (R_xlen_t j = 0; j < columns.size(); ++j) {
    std::optional<Array> guess;
    if (starts != R_NilValue) guess = from_r<Array>(VECTOR_ELT(starts, j));
    const sparse::Solution solution = sparse::traced_solve(
        square, from_r<Array>(columns[j]), guess,
        {method, preconditioning, tolerance, most_iterations, restart, precedent});
    solved[j] = Rcpp::List::create(Named("x", Rcpp::RObject(to_r(solution.x))),
                                   Named("residual", solution.residual),
                                   Named("iterations", static_cast<int>(solution.iterations)),
                                   Named("outcome", name_of(solution.outcome)));
  }
  return solved;
}
EXPORT_TO_R(solve_iteratively);

}  // namespace
}  // namespace clm::glue
