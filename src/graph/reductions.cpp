#include "graph/reductions.h"

#include "graph/elementwise.h"
#include "graph/views.h"

namespace clm {
namespace {

Axis other(Axis axis) { return axis == Axis::each_row ? Axis::each_column : Axis::each_row; }

}  // namespace

Array reduce(const Array& x, Reducer reducer, Axis axis, bool remove_missing) {
  if (const std::optional<Array> original = untransposed(x)) {
    return reduce(*original, reducer, other(axis), remove_missing);
  }
  const bool needs_real = reducer == Reducer::mean || reducer == Reducer::product;
  const Array input = needs_real ? cast(x, real_type({x})) : x;
  kernels::Reduction reduction{reducer, axis, x.rows(), x.columns(), remove_missing};
  if (reduction.outputs() == 1) {
    reduction = {reducer, Axis::each_column, x.length(), 1, remove_missing};
  }
  return Array::lazy("reduce", definition::Reduce{reduction}, reduction.result_type(input.type()),
                     Shape::vector(reduction.outputs()), {input});
}

Array reduce_all(const Array& x, Reducer reducer, bool remove_missing) {
  const bool order_matters = reducer == Reducer::which_min || reducer == Reducer::which_max;
  const Array elements = order_matters ? x : untransposed(x).value_or(x);
  return reduce(elements.reshaped(Shape::vector(x.length())), reducer, Axis::each_column,
                remove_missing)
      .reshaped({});
}

}  // namespace clm
