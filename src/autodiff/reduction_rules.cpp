#include "autodiff/arrays.h"
#include "autodiff/rules.h"
#include "graph/reductions.h"

namespace clm::autodiff {
namespace {

// The rows or the columns of a matrix, whichever a reduction ran along.
struct Lines {
  Shape shape;
  Axis axis;

  // One value for each line, repeated along it. It is computed first, since the graph would
  // otherwise shorten a long chain by storing all the repeats.
  [[nodiscard]] Array spread(const Array& values) const {
    if (!values.node()->is_generated()) values.compute();
    return axis == Axis::each_row ? recycle(values, shape)
                                  : view(values, Mapping::repeating_each(shape.rows), shape);
  }

  [[nodiscard]] Array count(const Array& flags) const { return reduce(flags, Reducer::sum, axis); }

  // Each element's position in its line.
  [[nodiscard]] Array places(Device& device) const {
    const bool in_rows = axis == Axis::each_row;
    const Shape line = Shape::vector(in_rows ? shape.columns : shape.rows);
    return Lines{shape, in_rows ? Axis::each_column : Axis::each_row}.spread(
        Array::positions(line, &device));
  }
};

// Dividing the product by each element would fail at a zero.
Array products_of_others(const Array& x, const Lines& lines, bool remove_missing) {
  const Array is_zero =
      apply("or_else", {apply("==", {x, number_like(0, x)}), Array::constant(0, Type::logical)});
  const Array factors = apply("ifelse", {is_zero, number_like(1, x), x});
  const Array product = reduce(factors, Reducer::product, lines.axis, remove_missing);
  const Array has_other_zero = apply(">", {lines.spread(lines.count(is_zero)), is_zero});
  return zero_where(has_other_zero, apply("/", {lines.spread(product), factors}));
}

// By position, since a value that is computed again need not have the same last bit.
Array is_first_extreme(const Array& x, const Lines& lines, const kernels::Reduction& reduction) {
  const Reducer which = reduction.reducer == Reducer::min ? Reducer::which_min : Reducer::which_max;
  const Array chosen = reduce(x, which, lines.axis, reduction.remove_missing);
  return apply("==", {lines.places(x.device()), lines.spread(chosen)});
}

}  // namespace

void pull_back_reduction(const kernels::Reduction& reduction, const Backward& step) {
  const Lines lines{{Rank::matrix, reduction.rows, reduction.columns}, reduction.axis};
  const Array x = step.inputs[0].reshaped(lines.shape);
  Array adjoint = step.adjoint;
  if (reduction.reducer == Reducer::mean) {
    const Array count = reduction.remove_missing
                            ? lines.count(apply("!", {apply("is.na", {x})}))
                            : number_like(static_cast<double>(reduction.extent()), adjoint);
    adjoint = apply("/", {adjoint, count});
  }
  Array amounts = lines.spread(adjoint);
  if (reduction.reducer == Reducer::product) {
    amounts = chain(amounts, products_of_others(x, lines, reduction.remove_missing));
  } else if (reduction.reducer == Reducer::min || reduction.reducer == Reducer::max) {
    amounts = chain(amounts, is_first_extreme(x, lines, reduction));
  }
  if (reduction.remove_missing) amounts = zero_where(apply("is.na", {x}), amounts);
  step.adjoints.add(x, amounts);
}

}  // namespace clm::autodiff
