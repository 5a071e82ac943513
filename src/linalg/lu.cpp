#include "linalg/lu.h"

#include <cmath>
#include <limits>

#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "kernels/panels.h"
#include "linalg/lapack.h"

namespace clm::linalg {
namespace {

class Eliminator {
 public:
  Eliminator(const Block& square, const Block& row_order)
      : square_(square), tuning_(square), panels_(square, row_order.buffer) {}

  kernels::Elimination::Summary finish() {
    eliminate(0, square_.columns);
    return panels_.summary();
  }

 private:
  // The columns must be up to date with all those before them.
  void eliminate(Index first, Index count) {
    if (count <= tuning_.panel) {
      panels_.eliminate(first, count);
      return;
    }
    const Index early = split_point(count, tuning_.panel, tuning_.block);
    const Index late = count - early;
    eliminate(first, early);
    const Block columns = square_.from(first, first).some_columns(0, count);
    const Block top = columns.part(0, early, early, late);
    solve_in_place({columns.part(0, 0, early, early), Half::lower, Diagonal::unit}, top);
    subtract_product(columns.from(early, early), columns.from(early, 0).some_columns(0, early),
                     top);
    eliminate(first + early, late);
  }

  Block square_;
  kernels::FactorTuning tuning_;
  kernels::Elimination panels_;
};

}  // namespace

Lu::Lu(const Array& x)
    : factors_(writable_copy(x)),
      row_order_(writable_copy(Array::positions(Shape::vector(x.rows()), &x.device()))) {
  const auto [exchanges, zero_pivot] = kernels::uses_host_blas(x.device())
                                           ? lapack::lu(factors_, row_order_)
                                           : Eliminator(factors_, row_order_).finish();
  exchanges_ = exchanges;
  zero_pivot_ = zero_pivot;
}

Array Lu::solve(const Array& b) const {
  const Block solution = writable_copy(chosen_rows(b, array_of(row_order_)));
  solve_in_place(lower(), solution);
  solve_in_place(upper(), solution);
  return array_of(solution).reshaped(b.shape());
}

Array Lu::solve_transposed(const Array& b) const {
  const Block solution = writable_copy(b);
  solve_in_place(upper().transposed(), solution);
  solve_in_place(lower().transposed(), solution);
  const Array order = array_of(row_order_);
  const Array rows = Array::positions(order.shape(), row_order_.device);
  const Array undoing = clm::assign(rows, Selection::listed(order, false), rows);
  return chosen_rows(array_of(solution), undoing).reshaped(b.shape());
}

Determinant Lu::determinant() const {
  if (zero_pivot_ != 0) {
    const double log_of_zero = -std::numeric_limits<double>::infinity();
    return {Array::constant(log_of_zero, factors_.type, {}, factors_.device), 1};
  }
  const Array pivots = diagonal_of(array_of(factors_));
  const double negatives =
      reduce_all(apply("<", {pivots, number_like(pivots, 0)}), Reducer::sum, true).number();
  return {reduce_all(apply("log", {apply("abs", {pivots})}), Reducer::sum),
          (static_cast<Index>(negatives) + exchanges_) % 2 == 0 ? 1 : -1};
}

double Lu::reciprocal_condition(Norm norm, double size) const {
  return zero_pivot_ != 0 ? 0 : estimate_reciprocal_condition({lower(), upper()}, norm, size);
}

Lu factors_to_solve(const Array& a, const Array& b, double tolerance) {
  require_square("solve", a.shape());
  if (b.rows() != a.rows() || b.columns() == 0) {
    fail(ErrorKind::shape, "solve", b.shape(), " is not a right side for ", a.shape());
  }
  shared_device("solve", {a, b});
  b.node()->place(a.device());
  const Array real = cast(a, real_type({a, b}));
  real.buffer();  // It is read twice.
  Lu lu(real);
  if (lu.zero_pivot() != 0) {
    fail(ErrorKind::singular, "solve", "system is exactly singular: U[", lu.zero_pivot(), ",",
         lu.zero_pivot(), "] = 0");
  }
  if (!(tolerance > 0) || is_far_from_singular({lu.lower(), lu.upper()}, real, tolerance))
    return lu;
  if (const double size = norm_of(real, Norm::one); size > 0) {
    const double estimate = lu.reciprocal_condition(Norm::one, size);
    if (estimate < tolerance) {
      fail(ErrorKind::singular, "solve",
           "system is computationally singular: reciprocal condition number = ", estimate);
    }
  }
  return lu;
}

Determinant determinant(const Array& x) {
  const Array real = cast(x, real_type({x}));
  if (x.rows() == 0 && x.columns() == 0)
    return {Array::constant(0, real.type(), {}, &x.device()), 1};
  require_square("determinant", x.shape());
  return Lu(real).determinant();
}

double reciprocal_condition(const Array& x, Norm norm, bool is_triangular) {
  require_square("rcond", x.shape());
  const Array real = cast(x, real_type({x}));
  const double size = norm_of(is_triangular ? with_halves(real, number_like(real, 0)) : real, norm);
  if (std::isnan(size)) return size;
  if (!is_triangular) return Lu(real).reciprocal_condition(norm, size);
  return estimate_reciprocal_condition({{block_of(real), Half::upper}}, norm, size);
}

}  // namespace clm::linalg
