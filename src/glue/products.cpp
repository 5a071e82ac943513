// Exports for R/products.R and R/dots.R.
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

namespace {

SEXP matrix_product(SEXP name, SEXP left, SEXP right) {
  const std::vector<Array> operands = operands_of(from_r<std::string_view>(name), {left, right});
  return to_r(product(from_r<ProductForm>(name), operands[0], operands[1]));
}
EXPORT_TO_R(matrix_product);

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
