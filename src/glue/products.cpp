// Exports for R/linalg-products.R, R/search-dots.R and R/summary-distance.R.
#include "graph/products.h"

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "graph/views.h"
#include "linalg/matrices.h"

namespace clm::glue {

template <>
ProductForm from_r<ProductForm>(SEXP value) {
  return choose<ProductForm>(value, "product",
                             {{"%*%", ProductForm::plain},
                              {"crossprod", ProductForm::cross},
                              {"tcrossprod", ProductForm::transposed_cross}});
}

namespace {

// From the operands' dimnames.
SEXP product_dimnames(ProductForm form, SEXP left, SEXP right) {
  const auto side = [](SEXP dimnames, int margin) {
    return Rf_xlength(dimnames) == 2 ? margin_labels(dimnames, margin) : MarginLabels{};
  };
  return new_dimnames(side(left, form == ProductForm::cross ? 1 : 0),
                      side(right, form == ProductForm::transposed_cross ? 0 : 1));
}
EXPORT_TO_R(product_dimnames);

SEXP matrix_product(SEXP name, SEXP left, SEXP right) {
  const auto operation = from_r<std::string_view>(name);
  const auto form = from_r<ProductForm>(name);
  if (right == R_NilValue && form != ProductForm::plain) right = left;
  if (TYPEOF(left) == CPLXSXP || TYPEOF(right) == CPLXSXP) {
    return r_function("complex_product")(name, Rcpp::List::create(left, right));
  }
  const Rcpp::Shield<SEXP> list(plain_operands(operation, {left, right}, OtherClasses::dropped));
  const std::vector<SEXP> values = elements_of(list);
  refuse_arrays(operation, values);
  const Rcpp::Shield<SEXP> dimnames(
      product_dimnames(form, dimnames_of(values[0]), dimnames_of(values[1])));
  if (any_split(list)) {
    const Rcpp::Shield<SEXP> result(on_pieces("split_product", operation, list));
    return relabelled(result, R_NilValue, dimnames);
  }
  const std::vector<Array> operands = operands_of(operation, values);
  return to_r(product(form, operands[0], operands[1]), {}, R_NilValue, dimnames);
}
EXPORT_TO_R(matrix_product);

SEXP transposed(SEXP x) {
  refuse_arrays("t", {x});
  const auto array = from_r<Array>(x);
  SEXP own = dimnames_of(x);
  const Rcpp::Shield<SEXP> dimnames(
      array.shape().is_matrix() ? new_dimnames(margin_labels(own, 1), margin_labels(own, 0))
                                : new_dimnames({}, {names_of(x), margin_labels(own, 0).title}));
  return to_r(transpose(array), {x}, R_NilValue, dimnames);
}
EXPORT_BY_PARTS(transposed, 0);

SEXP diagonal(const Array& x) { return to_r(linalg::diagonal_of(x)); }
EXPORT_BY_PARTS(diagonal, 0);

// For operands that may be split.
void check_factors(ProductForm form, SEXP left, SEXP right) {
  factor_shapes(form, shape_of(left), shape_of(right));
}
EXPORT_TO_R(check_factors);

// `y` is a matrix like `x`, or one row.
SEXP row_dots(SEXP x, SEXP y) {
  refuse_arrays("gpuDots", {x, y});
  const std::vector<Array> operands = operands_of("gpuDots", {x, y});
  const Array& set = operands[0];
  const Array& queries = operands[1];
  return to_r(paired_dots(
      set, queries.shape().is_matrix() ? queries : spread_across_columns(queries, set.rows())));
}
EXPORT_TO_R(row_dots);

}  // namespace
}  // namespace clm::glue
