#include "linalg/condition.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/assignment.h"
#include "graph/elementwise.h"
#include "graph/reductions.h"

namespace clm::linalg {
namespace {

constexpr int most_columns_tried = 4;

std::vector<Triangle> transposed(const std::vector<Triangle>& factors) {
  std::vector<Triangle> result;
  for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor) {
    result.push_back(factor->transposed());
  }
  return result;
}

Array solved(const std::vector<Triangle>& factors, const Array& b) {
  const Block x = writable_copy(b);
  for (const Triangle& factor : factors) solve_in_place(factor, x);
  return array_of(x);
}

Array signs_of(const Array& x) {
  return apply("ifelse",
               {apply("<", {x, number_like(x, 0)}), number_like(x, -1), number_like(x, 1)});
}

// A flat column, and one that alternates and grows, which catches what misleads the search. The
// sizes of each add up to `total`.
Array first_trials(const Block& square, double total) {
  const auto order = static_cast<double>(square.rows);
  const Shape shape = Shape::matrix(square.rows, 1);
  const Array places = cast(Array::positions(shape, square.device), square.type);
  const auto number = [&](double value) { return number_like(places, value); };
  const Array growing =
      apply("+", {number(1), apply("/", {places, number(std::max(order - 1, 1.0))})});
  const Array signs = signs_of(apply("-", {apply("%%", {places, number(2)})}));
  const Array alternating = apply("*", {apply("*", {growing, signs}), number(total / order / 1.5)});
  return bound({Array::constant(total / order, square.type, shape, square.device), alternating},
               Binding::columns);
}

}  // namespace

double norm_of(const Array& x, Norm norm) {
  const Axis axis = norm == Norm::one ? Axis::each_column : Axis::each_row;
  return reduce_all(reduce(apply("abs", {x}), Reducer::sum, axis), Reducer::max).number();
}

// The norm of a solution is at least the size of a sum in which one uniform number is multiplied by
// the norm of the inverse. That falls short by the margin at most once in that many trials, and so
// in all of them for one matrix in 2^32.
bool is_far_from_singular(double growth, double tolerance) {
  return growth > 0 && growth * trial_margin * tolerance < 1;
}

double estimate_reciprocal_condition(std::vector<Triangle> factors, Norm norm, double size) {
  if (size == 0 || std::isinf(size)) return 0;
  if (norm == Norm::infinity) factors = transposed(factors);
  const std::vector<Triangle> backwards = transposed(factors);
  const Block& square = factors.front().square;
  const Array places = Array::positions(Shape::vector(square.rows), square.device);
  // Right sides of this size keep the solutions in range however the matrix is scaled.
  const Array unit = Array::constant(std::sqrt(size), square.type);

  const Array trials = solved(factors, first_trials(square, std::sqrt(size)));
  const std::vector<double> sizes =
      on_host(reduce(apply("abs", {trials}), Reducer::sum, Axis::each_column));
  if (!std::isfinite(sizes[0] + sizes[1])) return 0;
  double estimate = sizes[0];
  Array signs = signs_of(submatrix(trials, 0, 0, square.rows, 1));
  double column = -1;
  for (int tried = 0; tried < most_columns_tried; ++tried) {
    const Array slopes = apply("abs", {solved(backwards, apply("*", {signs, unit}))});
    const double steepest = reduce_all(slopes, Reducer::which_max).number();
    if (std::isnan(steepest)) return 0;
    if (steepest == column) break;
    column = steepest;
    const Array chosen = apply("==", {places, Array::constant(column, Type::index)});
    const Array x = solved(factors, apply("*", {chosen, unit}));
    const double reached = reduce_all(apply("abs", {x}), Reducer::sum).number();
    if (!std::isfinite(reached)) return 0;
    if (reached <= estimate) break;
    estimate = reached;
    const Array previous = std::exchange(signs, signs_of(x));
    if (reduce_all(apply("!=", {signs, previous}), Reducer::sum).number() == 0) break;
  }
  return 1 / std::max(estimate, sizes[1]) / std::sqrt(size);
}

}  // namespace clm::linalg
