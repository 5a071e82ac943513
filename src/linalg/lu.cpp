#include "linalg/lu.h"

#include <cmath>
#include <limits>

#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "graph/views.h"
#include "kernels/panels.h"
#include "linalg/lapack.h"

namespace clm::linalg {
namespace {

class Eliminator {
 public:
  Eliminator(const Block& square, const Block& row_order)
      : square_(square), tuning_(square), panels_(square, row_order.buffer) {}

  // Gives the count of exchanges.
  Buffer finish() {
    eliminate(0, square_.columns);
    return panels_.exchanges();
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

kernels::LuFactors by_blocks(const Array& x) {
  const Block square = writable_copy(x);
  const Block row_order = writable_copy(Array::positions(Shape::vector(x.rows()), &x.device()));
  return {square, row_order, Eliminator(square, row_order).finish()};
}

kernels::RightSides stored(const Lu::Sides& sides) {
  return {sides.columns, sides.values ? std::optional(block_of(*sides.values)) : std::nullopt,
          sides.trials};
}

Array uniform_numbers(const Block& like) {
  const Array places = Array::positions(Shape::matrix(like.rows, like.columns), like.device);
  const Array bits = cast(apply("scramble", {places, Array::constant(0, Type::index)}), like.type);
  return apply("-", {apply("*", {bits, number_like(bits, 0x1p-30)}), number_like(bits, 1)});
}

}  // namespace

Lu::Lu(const Array& x, const Sides& sides) : factors_{}, solution_(x) {
  const Block solutions =
      kernels::uses_host_blas(x.device()) ? on_host(x, sides) : on_device(x, sides);
  if (sides.columns == 0) return;
  solution_ = array_of(solutions.some_columns(0, sides.columns))
                  .reshaped((sides.values ? *sides.values : x).shape());
}

Lu::Lu(const Array& factors, const Array& row_order)
    : factors_{block_of(factors), block_of(row_order), nullptr}, solution_(factors) {}

// A view, so that padded factors are not copied unless they are used.
Array Lu::factors() const {
  const Block& square = factors_.square;
  const Shape span =
      Shape::vector(square.offset + square.stride * (square.columns - 1) + square.rows);
  return view(Array::stored(*square.device, square.buffer, square.type, span),
              Mapping::block(square.offset, square.rows, square.stride),
              Shape::matrix(square.rows, square.columns));
}

Block Lu::on_host(const Array& x, const Sides& sides) {
  Device& device = x.device();
  factors_ = {lapack::working_copy(x), Block::uninitialised(device, Type::index, x.rows(), 1),
              nullptr};
  Block solutions = Block::uninitialised(device, x.type(), x.rows(), sides.columns + sides.trials);
  summary_ = lapack::lu(factors_, stored(sides), solutions);
  return solutions;
}

Block Lu::on_device(const Array& x, const Sides& sides) {
  const kernels::Strips strips(outline_of(x), sides.columns + sides.trials);
  const Buffer column_sums = [&]() -> Buffer {
    if (sides.trials == 0 || strips.solves()) return nullptr;
    x.buffer();  // It is read twice.
    return reduce(apply("abs", {x}), Reducer::sum, Axis::each_column).buffer();
  }();
  Block solutions{};
  if (strips.carries_sides()) {
    const auto reduced = strips.eliminate(block_of(x), stored(sides));
    factors_ = reduced.factors;
    if (strips.solves()) {
      summary_ = kernels::read_summary(reduced.summary);
      return reduced.sides;
    }
    solutions = reduced.sides;
  } else {
    factors_ = strips.fits() ? strips.eliminate(block_of(x), {}).factors : by_blocks(x);
    solutions = solved(lower(), permuted(sides));
  }
  solutions = solved(upper(), solutions);
  summary_ = summarise(factors_, column_sums, solutions.from(0, sides.columns));
  return solutions;
}

// The trials are as random in one order as in another.
Block Lu::permuted(const Sides& sides) const {
  const Block& square = factors_.square;
  Block all =
      Block::uninitialised(*square.device, square.type, square.rows, sides.columns + sides.trials);
  if (sides.columns > 0) {
    const Array b = sides.values ? *sides.values
                                 : identity(*square.device, square.type, square.rows, square.rows);
    assign(all.some_columns(0, sides.columns), chosen_rows(b, array_of(factors_.row_order)));
  }
  if (const Block trials = all.from(0, sides.columns); sides.trials > 0) {
    assign(trials, uniform_numbers(trials));
  }
  return all;
}

Array Lu::solve(const Array& b) const {
  const Block right = permuted({b.columns(), b, 0});
  return array_of(solved(upper(), solved(lower(), right))).reshaped(b.shape());
}

Array Lu::solve_transposed(const Array& b) const {
  const Block solution = writable_copy(b);
  solve_in_place(upper().transposed(), solution);
  solve_in_place(lower().transposed(), solution);
  const Array order = array_of(factors_.row_order);
  const Array rows = Array::positions(order.shape(), &order.device());
  const Array undoing = clm::assign(rows, Selection::listed(order, false), rows);
  return chosen_rows(array_of(solution), undoing).reshaped(b.shape());
}

Determinant Lu::determinant() const {
  const bool is_zero = zero_pivot() != 0;
  const double log_modulus =
      is_zero ? -std::numeric_limits<double>::infinity() : summary_.log_modulus;
  return {Array::constant(log_modulus, factors_.square.type, {}, factors_.square.device),
          is_zero || summary_.sign_changes % 2 == 0 ? 1 : -1, log_modulus};
}

double Lu::reciprocal_condition(Norm norm, double size) const {
  return zero_pivot() != 0 ? 0 : estimate_reciprocal_condition({lower(), upper()}, norm, size);
}

Lu factors_to_solve(const Array& a, const std::optional<Array>& b, double tolerance) {
  require_square("solve", a.shape());
  const Type type = real_type({a, b.value_or(a)});
  Lu::Sides sides{a.rows(), std::nullopt, tolerance > 0 ? trial_count : 0};
  if (b) {
    if (b->rows() != a.rows() || b->columns() == 0) {
      fail(ErrorKind::shape, "solve", b->shape(), " is not a right side for ", a.shape());
    }
    shared_device("solve", {a, *b});
    b->node()->place(a.device());
    sides.columns = b->columns();
    sides.values = cast(*b, type);
  }
  const Array real = cast(a, type);
  Lu lu(real, sides);
  if (lu.zero_pivot() != 0) {
    fail(ErrorKind::singular, "solve", "system is exactly singular: U[", lu.zero_pivot(), ",",
         lu.zero_pivot(), "] = 0");
  }
  if (sides.trials == 0 || is_far_from_singular(lu.growth(), tolerance)) return lu;
  const double size = norm_of(real, Norm::one);
  if (std::isnan(size))
    lu.set_solution(Array::constant(size, type, lu.solution().shape(), &a.device()));
  if (size > 0) {
    const double estimate = lu.reciprocal_condition(Norm::one, size);
    if (estimate < tolerance) {
      fail(ErrorKind::singular, "solve",
           "system is computationally singular: reciprocal condition number = ", estimate);
    }
  }
  return lu;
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
