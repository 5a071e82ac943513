#include "linalg/triangular.h"

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "kernels/factor_tuning.h"
#include "linalg/lapack.h"

namespace clm::linalg {
namespace {

// Up to here, reading the triangle once for each column is quicker than going through products.
constexpr Index most_few_columns = 16;

void solve_by_halves(const Triangle& triangle, const Block& b,
                     const kernels::FactorTuning& tuning) {
  const Index order = triangle.order();
  if (order <= tuning.leaf) {
    solve_leaf(triangle, b);
    return;
  }
  const Index early = split_point(order, tuning.leaf, order);
  const Index late = order - early;
  const Index early_start = triangle.half == Half::lower ? 0 : late;
  const Index late_start = triangle.half == Half::lower ? early : 0;
  const Block solved = b.some_rows(early_start, early);
  const Block rest = b.some_rows(late_start, late);
  solve_by_halves(triangle.part(early_start, early), solved, tuning);
  subtract_product(rest, triangle.square.part(late_start, early_start, late, early), solved);
  solve_by_halves(triangle.part(late_start, late), rest, tuning);
}

}  // namespace

void solve_in_place(const Triangle& triangle, const Block& b) {
  if (b.length() == 0) return;
  if (kernels::uses_host_blas(*b.device)) {
    lapack::solve_triangular(triangle, b);
  } else if (b.columns <= most_few_columns) {
    solve_few_columns(triangle, b);
  } else {
    solve_by_halves(triangle, b, kernels::FactorTuning(b));
  }
}

void require_no_zero_diagonal(std::string_view operation, const Array& square) {
  const Array diagonal = diagonal_of(square);
  const Array none = Array::constant(diagonal.length(), Type::index);
  const Array places = apply("ifelse", {apply("==", {diagonal, number_like(square, 0)}),
                                        Array::positions(diagonal.shape()), none});
  const double first = reduce_all(places, Reducer::min, true).number();
  if (first < diagonal.length()) {
    fail(ErrorKind::singular, operation, "singular matrix: the first zero on the diagonal is [",
         static_cast<Index>(first) + 1, "]");
  }
}

Array solve_triangular(const Array& square, Half half, const Array& b) {
  require_square("backsolve", square.shape());
  if (b.rows() != square.rows()) {
    fail(ErrorKind::shape, "backsolve", b.shape(), " is not a right side for ", square.shape());
  }
  shared_device("backsolve", {square, b});
  const Type type = real_type({square, b});
  const Array coefficients = cast(square, type);
  const Triangle triangle{block_of(coefficients), half};
  require_no_zero_diagonal("backsolve", coefficients);
  b.node()->place(square.device());
  const Block solution = writable_copy(cast(b, type));
  solve_in_place(triangle, solution);
  return array_of(solution).reshaped(b.shape());
}

}  // namespace clm::linalg
