#include "autodiff/eager.h"

#include "autodiff/arrays.h"
#include "autodiff/tape.h"
#include "graph/assignment.h"
#include "graph/scans.h"

namespace clm::autodiff {
namespace {

// With 0 at missing positions.
Array read_present(const Selection& selection, const Array& x) {
  return zero_where(apply("is.na", {selection.positions(x.device())}), selection.read(x));
}

void add_to_assigned_values(const Array& values, const Selection& selection, const Array& adjoint,
                            Adjoints& adjoints) {
  if (values.length() > 1 || selection.shape().length() == 1) {
    const Array amounts = read_present(selection, adjoint);
    const bool repeats = values.length() < amounts.length();
    adjoints.add_through(values, repeats ? Mapping::cycling(values.length()) : Mapping{}, amounts);
    return;
  }
  // One value may have been written to a position many times, but counts there once.
  const Array blank = Array::constant(0, Type::logical, adjoint.shape(), &adjoint.device());
  const Array was_written = assign(blank, selection, Array::constant(1, Type::logical));
  adjoints.add(values, reduce_all(zero_unless(was_written, adjoint), Reducer::sum));
}

Array sums_from_the_end(const Array& x) { return reversed(cumulative(reversed(x), Reducer::sum)); }

// The first zero is taken for 1, which gives its own derivative. Later elements have none.
Array of_running_products(const Array& x, const Array& result, const Array& adjoint) {
  const Array is_zero = apply("==", {x, number_like(0, x)});
  const Array zeros = cumulative(is_zero, Reducer::sum);
  const Array none_before = apply("==", {zeros, is_zero});
  const Array is_first_zero = apply("&", {is_zero, none_before});
  const Array products =
      cumulative(apply("ifelse", {is_first_zero, number_like(1, x), x}), Reducer::product);
  const Array before = apply("/", {sums_from_the_end(chain(adjoint, result)), x});
  return zero_unless(
      none_before, apply("ifelse", {is_zero, sums_from_the_end(chain(adjoint, products)), before}));
}

// Where each running extreme came from.
Array sources_of_extremes(const Array& x, const Array& result) {
  const Array is_source = apply("or_else", {apply("==", {x, result}), apply("is.na", {x})});
  const Array positions = cast(Array::positions(x.shape(), &x.device()), position_type(x.length()));
  return cast(cumulative(zero_unless(is_source, positions), Reducer::max), Type::index);
}

}  // namespace

Array assigned(const Array& x, const Selection& selection, const Array& values) {
  if ((!is_traced(x) && !is_traced(values)) || selection.shape().length() == 0) {
    return assign(x, selection, values);
  }
  return recorded(
      {x, values}, [&] { return assign(x, selection, values, History::kept); },
      [=](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        if (Adjoints::wants(values)) add_to_assigned_values(values, selection, adjoint, adjoints);
        if (!Adjoints::wants(x)) return;
        adjoints.add(x, assign(adjoint, selection, Array::constant(0, adjoint.type())));
      });
}

Array running_totals(const Array& x, Reducer reducer) {
  // Extremes are found again by their values, which must not be computed twice.
  if (is_traced(x) && reducer != Reducer::sum) x.compute();
  return recorded(
      {x}, [&] { return cumulative(x, reducer); },
      [=](const Array& result, const Array& adjoint, Adjoints& adjoints) {
        if (reducer == Reducer::sum) {
          adjoints.add(x, sums_from_the_end(adjoint));
        } else if (reducer == Reducer::product) {
          adjoints.add(x, of_running_products(flat(x), result, adjoint));
        } else {
          adjoints.add_at(x, sources_of_extremes(flat(x), result), adjoint);
        }
      });
}

Array sums_of_segments(const Array& x, const Array& restarts, const Array& targets, Index segments,
                       bool remove_missing) {
  return recorded(
      {x}, [&] { return segment_sums(x, restarts, targets, segments, remove_missing); },
      [=](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        const Selection stored = Selection::crossing(
            Selection::listed(shifted(targets, -1), true),
            Selection::regular({}, Shape::vector(x.columns())), segments, x.device());
        const Array amounts = reversed(restarting_sums(reversed(read_present(stored, adjoint)),
                                                       reversed(segment_ends(restarts))));
        adjoints.add(x, remove_missing ? zero_where(apply("is.na", {x}), amounts) : amounts);
      });
}

Array in_order(const Array& x, Ordering ordering) {
  return recorded(
      {x}, [&] { return sorted(x, ordering); },
      [=](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        const Selection sources = Selection::listed(shifted(order(x, ordering), -1), false);
        adjoints.add(x, assign(number_like(0, adjoint), sources, adjoint));
      });
}

}  // namespace clm::autodiff
