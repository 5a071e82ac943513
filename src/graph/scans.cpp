#include "graph/scans.h"

#include <climits>

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/binding.h"
#include "graph/evaluate.h"
#include "graph/recording.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "kernels/compiling.h"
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

Array scanned(const kernels::Scan& scan, Device& device, Shape shape) {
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
  if (apply("is.na", {first}).number() == 1) return sums;
  return apply("ifelse", {apply(">=", {positions, first}), missing, sums});
}

class Cumulative final : public Immediate {
 public:
  explicit Cumulative(Reducer reducer) : reducer_(reducer) {}

  [[nodiscard]] std::string_view name() const override {
    if (reducer_ == Reducer::min) return "cummin";
    if (reducer_ == Reducer::max) return "cummax";
    return reducer_ == Reducer::sum ? "cumsum" : "cumprod";
  }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    return {scanned({reducer_, x.length(), expression_of(x, 0), totals_of(x, reducer_, 0)},
                    x.device(), x.shape())};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    step.adjoints.add(x, cumulative_vjp(reducer_, x, step.result(), step.adjoint()));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Array x = step.columns(0);
    const Index rows = x.rows();
    const Array restarts =
        apply("==", {row_numbers(x.device(), x.shape()), Array::constant(0, Type::index)});
    if (reducer_ == Reducer::sum && is_real(x.type()) && is_followed(x)) {
      return step.results({restarting_sums(x, slice(restarts, 0, rows))});
    }
    return step.results({scanned({reducer_, x.length(), expression_of(x, rows),
                                  totals_of(x, reducer_, rows), fuse(restarts.node(), rows), rows},
                                 x.device(), x.shape())});
  }

 private:
  Reducer reducer_;
};

class TruePositions final : public Immediate {
 public:
  explicit TruePositions(Index count) : count_(count) {}

  [[nodiscard]] std::string_view name() const override { return "which"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{position_type(inputs[0].length()), Shape::vector(count_)}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& mask = inputs[0];
    const Buffer flags = mask.buffer();
    Expression finish;
    const auto position = finish.position();
    const auto flag =
        finish.apply(kernels::cast_to(Type::index), {finish.load(flags, Type::logical, position)});
    finish.set_result(finish.apply(kernels::cast_to(position_type(mask.length())),
                                   {finish.apply("offset", {position, finish.index(1)})}));
    finish.set_target(finish.apply("place_if", {flag, finish.supplied(Type::index)}));
    const Expression values = Expression::reading(flags, Type::logical);
    return {scanned({Reducer::sum, mask.length(), values, finish, {}, 0, Missing::is_absent},
                    mask.device(), Shape::vector(count_))};
  }

  // Every slice has the same count, which was read to make this step.
  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Array masks = step.columns(0);
    const Array starts = column_starts(masks.device(), count_, step.count(), masks.rows());
    const Array overall = cast(true_positions(masks, starts.length()), Type::index);
    return step.results({cast(apply("-", {overall, starts}), step.outputs[0].type)});
  }

 private:
  Index count_;
};

// The inputs are the values, the restarts and the targets.
class SegmentSums final : public Immediate {
 public:
  SegmentSums(Index segments, bool remove_missing)
      : segments_(segments), remove_missing_(remove_missing) {}

  [[nodiscard]] std::string_view name() const override { return "rowsum"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), Shape::matrix(segments_, inputs[0].columns())}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    const Array& restarts = inputs[1];
    Expression finish = totals_of(x, Reducer::sum, x.rows());
    // NA stays negative when a column's start is added, which is all that a target needs.
    finish.set_target(fuse_into(finish, places(inputs, false).positions(x.device()).node()));
    restarts.compute();
    return {scanned({Reducer::sum, x.length(), expression_of(x, x.rows()), finish,
                     fuse(recycle(restarts, x.shape()).node(), x.rows()), x.rows(),
                     remove_missing_ ? Missing::is_skipped : Missing::spreads},
                    x.device(), Shape::matrix(segments_, x.columns()))};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    const Array amounts = restarting_sums_from_the_end(
        places(step.inputs, true).read_or_zero(step.adjoint()), step.inputs[1]);
    step.adjoints.add(x, remove_missing_ ? zero_where(apply("is.na", {x}), amounts) : amounts);
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Slices& x = step.inputs[0];
    if (step.inputs[1].is_shared() && step.inputs[2].is_shared()) {
      return step.results({segment_sums(x.side_by_side(), step.inputs[1].array(),
                                        step.inputs[2].array(), segments_, remove_missing_)});
    }
    // Each slice has its own segments, so all the columns are taken as one.
    const auto in_each_column = [&](const Slices& rows) {
      return flat(view(rows, Mapping::cycling(rows.length()), x.shape()).columns(step.count()));
    };
    const Index columns = x.shape().columns * step.count();
    const Array starts = column_starts(step.batch.device, x.shape().rows, columns, segments_);
    return step.results({segment_sums(flat(step.columns(0)), in_each_column(step.inputs[1]),
                                      flat(apply("+", {in_each_column(step.inputs[2]), starts})),
                                      segments_ * columns, remove_missing_)});
  }

 private:
  [[nodiscard]] Selection places(const std::vector<Array>& inputs, bool keeps_missing) const {
    return Selection::crossing(Selection::listed(shifted(inputs[2], -1), keeps_missing),
                               Selection::regular({}, Shape::vector(inputs[0].columns())),
                               segments_, inputs[0].device());
  }

  Index segments_;
  bool remove_missing_;
};

Array truth() { return Array::constant(1, Type::logical); }

}  // namespace

Array cumulative(const Array& x, Reducer reducer) {
  Array values = flat(reducer == Reducer::product ? cast(x, real_type({x})) : as_number(x));
  if (values.length() == 0) return values;
  // The vjp finds extremes again by their values, which must not be computed twice.
  if (is_traced(values) && reducer != Reducer::sum) values.compute();
  const Array totals = run_now<Cumulative>({values}, reducer);
  const bool may_overflow = reducer == Reducer::sum && !is_real(values.type()) &&
                            (x.type() != Type::logical || x.length() > INT_MAX);
  return may_overflow ? missing_from_first_na(totals) : totals;
}

Array true_positions(const Array& mask, Index count) {
  if (count > 0) return run_now<TruePositions>({mask}, count);
  return Array::constant(0, position_type(mask.length()), Shape::vector(0), &mask.device());
}

Array segment_sums(const Array& x, const Array& restarts, const Array& targets, Index segments,
                   bool remove_missing) {
  const Array values = as_number(x);
  if (x.length() > 0) {
    return run_now<SegmentSums>({values, restarts, targets}, segments, remove_missing);
  }
  return Array::constant(0, values.type(), Shape::matrix(segments, x.columns()), &x.device());
}

Array restarting_sums(const Array& x, const Array& restarts) {
  const Array rows = shifted(Array::positions(Shape::vector(x.rows()), &x.device()), 1);
  return segment_sums(x, restarts, rows, x.rows(), false).reshaped(x.shape());
}

Array restarting_sums_from_the_end(const Array& x, const Array& restarts) {
  return reversed(restarting_sums(reversed(x), reversed(run_ends(restarts))));
}

Array run_starts(const Array& x) {
  const Index rest = x.length() - 1;
  if (rest == 0) return Array::constant(1, Type::logical, x.shape(), &x.device());
  return concatenate({truth(), apply("!", {are_equal(slice(x, 1, rest), slice(x, 0, rest))})});
}

Array run_ends(const Array& starts) {
  return concatenate({slice(starts, 1, starts.length() - 1), truth()});
}

}  // namespace clm
