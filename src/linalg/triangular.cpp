#include "linalg/triangular.h"

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "kernels/factor_tuning.h"
#include "linalg/lapack.h"

namespace clm::linalg {
namespace {

void solve_by_halves(const Triangle& triangle, const Block& b) {
  const Index order = triangle.order();
  const Index early = split_point(order, kernels::FactorTuning(b).leaf, order);
  const Index late = order - early;
  const Index early_start = triangle.half == Half::lower ? 0 : late;
  const Index late_start = triangle.half == Half::lower ? early : 0;
  const Block solved = b.some_rows(early_start, early);
  const Block rest = b.some_rows(late_start, late);
  solve_in_place(triangle.part(early_start, early), solved);
  subtract_product(rest, triangle.square.part(late_start, early_start, late, early), solved);
  solve_in_place(triangle.part(late_start, late), rest);
}

bool substitutes(const Block& b) {
  return b.length() != 0 && !kernels::uses_host_blas(*b.device) && suits_substitution(b);
}

}  // namespace

void solve_in_place(const Triangle& triangle, const Block& b) {
  if (b.length() == 0) return;
  if (kernels::uses_host_blas(*b.device)) {
    lapack::solve_triangular(triangle, b);
  } else if (suits_substitution(b)) {
    substitute(triangle, b, b);
  } else {
    solve_by_halves(triangle, b);
  }
}

Block solved(const Triangle& triangle, Block b) {
  if (!substitutes(b)) {
    solve_in_place(triangle, b);
    return b;
  }
  Block x = Block::uninitialised(*b.device, b.type, b.rows, b.columns);
  substitute(triangle, b, x);
  return x;
}

void require_no_zero_diagonal(std::string_view operation, Index first_zero) {
  if (first_zero == 0) return;
  fail(ErrorKind::singular, operation, "singular matrix: the first zero on the diagonal is [",
       first_zero, "]");
}

Block solve_checked(std::string_view operation, const Array& square, Half half, const Array& b) {
  Device& device = square.device();
  const Triangle triangle{block_of(square), half};
  if (substitutes(outline_of(b))) {
    const Block right = block_of(b);
    Block x = Block::uninitialised(device, b.type(), b.rows(), b.columns());
    const Block first_zero = Block::uninitialised(device, Type::integer, 1, 1);
    substitute(triangle, right, x, first_zero.buffer);
    require_no_zero_diagonal(operation, count_in(first_zero));
    return x;
  }
  require_no_zero_diagonal(operation, first_zero_on_diagonal(square));
  Block x = kernels::uses_host_blas(device) ? lapack::working_copy(b) : writable_copy(b);
  solve_in_place(triangle, x);
  return x;
}

Index first_zero_on_diagonal(const Array& square) {
  if (kernels::uses_host_blas(square.device())) {
    return lapack::first_zero_on_diagonal(block_of(square));
  }
  const Array diagonal = diagonal_of(square);
  const Array none = Array::constant(diagonal.length(), Type::index);
  const Array places = apply("ifelse", {apply("==", {diagonal, number_like(square, 0)}),
                                        Array::positions(diagonal.shape()), none});
  const auto first = static_cast<Index>(reduce_all(places, Reducer::min, true).number());
  return first < diagonal.length() ? first + 1 : 0;
}

Array solve_triangular(const Array& square, Half half, const Array& b) {
  require_square("backsolve", square.shape());
  if (b.rows() != square.rows()) {
    fail(ErrorKind::shape, "backsolve", b.shape(), " is not a right side for ", square.shape());
  }
  shared_device("backsolve", {square, b});
  const Type type = real_type({square, b});
  b.node()->place(square.device());
  return array_of(solve_checked("backsolve", cast(square, type), half, cast(b, type)))
      .reshaped(b.shape());
}

}  // namespace clm::linalg
