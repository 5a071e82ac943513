// Exports for R/products.R, R/dots.R and R/distance.R.
#include "graph/products.h"

#include "glue/objects.h"
#include "graph/views.h"

namespace clm::glue {

template <>
ProductForm from_r<ProductForm>(SEXP value) {
  return choose<ProductForm>(value, "product",
                             {{"%*%", ProductForm::plain},
                              {"crossprod", ProductForm::cross},
                              {"tcrossprod", ProductForm::transposed_cross}});
}

template <>
kernels::Term from_r<kernels::Term>(SEXP value) {
  using kernels::Term;
  return choose<Term>(value, "term",
                      {{"square", Term::square},
                       {"absolute", Term::absolute},
                       {"present_square", Term::present_square},
                       {"present_absolute", Term::present_absolute},
                       {"largest", Term::largest},
                       {"power", Term::power},
                       {"absent_count", Term::absent_count},
                       {"canberra", Term::canberra},
                       {"canberra_count", Term::canberra_count}});
}

namespace {

SEXP pairwise_totals(const Array& x, const Array& y, kernels::Term term, double exponent) {
  return to_r(pairwise(x, y, term, exponent));
}
EXPORT_TO_R(pairwise_totals);

SEXP matrix_product(SEXP name, SEXP left, SEXP right) {
  const std::vector<Array> operands = operands_of(from_r<std::string_view>(name), {left, right});
  return to_r(product(from_r<ProductForm>(name), operands[0], operands[1]));
}
EXPORT_TO_R(matrix_product);

// For operands that may be split.
void check_factors(ProductForm form, SEXP left, SEXP right) {
  factor_shapes(form, shape_of(left), shape_of(right));
}
EXPORT_TO_R(check_factors);

// `y` is a matrix like `x`, or one row.
SEXP row_dots(SEXP x, SEXP y) {
  const std::vector<Array> operands = operands_of("gpuDots", {x, y});
  const Array& set = operands[0];
  const Array& queries = operands[1];
  return to_r(paired_dots(
      set, queries.shape().is_matrix() ? queries : spread_across_columns(queries, set.rows())));
}
EXPORT_TO_R(row_dots);

}  // namespace
}  // namespace clm::glue
