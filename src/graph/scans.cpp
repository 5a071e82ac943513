#include "graph/scans.h"

#include <climits>

#include "graph/elementwise.h"
#include "graph/fusion.h"
#include "graph/selection.h"
#include "graph/views.h"
#include "kernels/interpreter.h"
#include "kernels/scan.h"

namespace clm {
namespace {

using kernels::Expression;
using kernels::Missing;

// Small work is stored first, so that it needs no kernel of its own.
Expression expression_of(const Array& x, Index rows) {
  if (!kernels::is_worth_compiling(x.device(), x.length())) x.buffer();
  return fuse(x.node(), rows);
}

// The totals of `values`, in its own type.
Expression totals_of(const Array& values, Reducer reducer, Index rows) {
  const Type total = kernels::Reduction{reducer, {}, 0, 0}.result_type(values.type());
  Expression finish(rows);
  finish.set_result(finish.supplied(total));
  if (total != values.type()) {
    finish.set_result(finish.apply(kernels::cast_to(values.type()), {finish.result()}));
  }
  return finish;
}

Array as_number(const Array& x) { return cast(x, std::max(x.type(), Type::integer)); }

Array run(const kernels::Scan& scan, Device& device, Shape shape) {
  Buffer out = device.allocate(scan.finish.type(), shape.length());
  kernels::scan(device, scan, out);
  return Array::stored(device, std::move(out), scan.finish.type(), shape);
}

// Once a sum of integers has overflowed, R gives NA even if later ones would fit.
Array missing_from_first_na(const Array& sums) {
  const Array positions = Array::positions(sums.shape());
  const Array missing = Array::constant(double_na(), Type::logical);
  const Array first =
      reduce_all(apply("ifelse", {apply("is.na", {sums}), positions, missing}), Reducer::min, true);
  if (is_na(first.number())) return sums;
  return apply("ifelse", {apply(">=", {positions, first}), missing, sums});
}

}  // namespace

Array cumulative(const Array& x, Reducer reducer) {
  Array values = (reducer == Reducer::product ? cast(x, real_type({x})) : as_number(x))
                     .reshaped(Shape::vector(x.length()));
  if (values.length() == 0) return values;
  const Array totals =
      run({reducer, values.length(), expression_of(values, 0), totals_of(values, reducer, 0)},
          values.device(), values.shape());
  const bool may_overflow = reducer == Reducer::sum && !is_real(values.type()) &&
                            (x.type() != Type::logical || x.length() > INT_MAX);
  return may_overflow ? missing_from_first_na(totals) : totals;
}

Array true_positions(const Array& mask, Index count) {
  const Type type = position_type(mask.length());
  if (count == 0) return Array::constant(0, type, Shape::vector(0), &mask.device());
  const Buffer flags = mask.buffer();
  Expression finish;
  const auto position = finish.position();
  const auto flag =
      finish.apply(kernels::cast_to(Type::index), {finish.load(flags, Type::logical, position)});
  finish.set_result(
      finish.apply(kernels::cast_to(type), {finish.apply("offset", {position, finish.index(1)})}));
  finish.set_target(finish.apply("place_if", {flag, finish.supplied(Type::index)}));
  return run({Reducer::sum,
              mask.length(),
              Expression::reading(flags, Type::logical),
              finish,
              {},
              0,
              Missing::is_absent},
             mask.device(), Shape::vector(count));
}

Array segment_sums(const Array& x, const Array& restarts, const Array& targets, Index segments,
                   bool remove_missing) {
  const Array values = as_number(x);
  const Shape shape = Shape::matrix(segments, x.columns());
  if (x.length() == 0) return Array::constant(0, values.type(), shape, &x.device());
  const Array rows = apply("-", {cast(targets, Type::index), Array::constant(1, Type::index)});
  // NA stays negative when a column's start is added, which is all that a target needs.
  const Array places =
      Selection::crossing(Selection::listed(rows, false),
                          Selection::regular({}, Shape::vector(x.columns())), segments, x.device())
          .positions(x.device());
  Expression finish = totals_of(values, Reducer::sum, x.rows());
  finish.set_target(Fusion(places.node(), Fusion::Root::consumed).lower_into(finish));
  restarts.buffer();
  return run({Reducer::sum, x.length(), expression_of(values, x.rows()), finish,
              fuse(recycle(restarts, x.shape()).node(), x.rows()), x.rows(),
              remove_missing ? Missing::is_skipped : Missing::spreads},
             x.device(), shape);
}

}  // namespace clm
