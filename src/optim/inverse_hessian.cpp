#include "optim/inverse_hessian.h"

#include "graph/elementwise.h"
#include "graph/products.h"
#include "graph/shorthand.h"
#include "kernels/low_rank.h"

namespace clm::optim {

Array InverseHessian::expanded() const {
  const Index size = base.rows();
  const Shape square = Shape::matrix(size, size);
  const auto where_row_is = [&](const char* relation, const Array& chosen, const Array& otherwise) {
    const Array holds = row_with_column(relation, base.device(), square);
    return apply("ifelse", {holds, chosen, otherwise}, square);
  };
  Array sum = is_dense() ? base : where_row_is("==", base, Array::constant(0, base.type()));
  if (terms) {
    const Array rows = transpose(*terms);
    sum =
        apply("+", {sum, multiply(*terms, view(rows, kernels::swapping_neighbours, rows.shape()))});
  }
  return apply("*", {where_row_is(">=", sum, transpose(sum)), Array::constant(scale, base.type())});
}

}  // namespace clm::optim
