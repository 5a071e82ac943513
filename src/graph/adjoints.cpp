#include "graph/adjoints.h"

#include <cstdlib>

#include "graph/assignment.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "graph/sorting.h"
#include "graph/tracing.h"

namespace clm {
namespace {

// One period in each column, with zeros to fill the last.
Array by_periods(const Array& x, Index period) {
  const Index columns = ceil_div(x.length(), period);
  const Array zeros = Array::constant(0, x.type(), Shape::vector(period * columns - x.length()));
  return concatenate({x, zeros}).reshaped({Rank::matrix, period, columns});
}

// Enough to show that a mapping with no zero step meets no element twice.
bool keeps_periods_apart(const Mapping& mapping, Index length) {
  const Index inner = std::abs(mapping.inner);
  const Index outer = std::abs(mapping.outer);
  return mapping.period == 0 || inner * (mapping.period - 1) < outer ||
         outer * (ceil_div(length, mapping.period) - 1) < inner;
}

// Sorting brings the amounts for each element together. Unlike atomic additions, that works on any
// device and always gives the same sums.
Array with_added(const Array& x, const Array& positions, const Array& amounts) {
  const Array keys = cast(positions, position_type(x.length()));
  const Array by_key = shifted(order(keys, {false, true}), -1);
  const Array sorted = gather(keys, by_key);
  const Array starts = run_starts(sorted);
  const Array totals = restarting_sums(gather(amounts, by_key), starts);
  const Array targets = apply("ifelse", {run_ends(starts), cast(sorted, Type::index),
                                         Array::constant(double_na(), Type::index)});
  return add_to_selected(x, Selection::listed(targets, true), cast(totals, x.type()));
}

// What an outer tape is told in place of the steps of with_added(), whose inputs it has. Their own
// vjps would take two more scans to do what is one gather.
class ScatterAdd final : public Primitive {
 public:
  [[nodiscard]] std::string_view name() const override { return "scatter-add"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  void vjp(const Backward& step) const override {
    step.adjoints.add(step.inputs[0], step.adjoint());
    if (!Adjoints::wants(step.inputs[2])) return;
    step.adjoints.add(step.inputs[2],
                      Selection::listed(step.inputs[1], true).read_or_zero(step.adjoint()));
  }
};

}  // namespace

void Adjoints::add(const Array& x, const Array& amounts) {
  if (!wants(x)) return;
  Array sum = cast(flat(amounts), x.type());
  if (const std::optional<Array> earlier = take(flat(x))) sum = apply("+", {*earlier, sum});
  sums_.emplace(x.node().get(), std::move(sum));
}

void Adjoints::add_through(const Array& x, const Mapping& mapping, const Array& amounts) {
  if (!wants(x)) return;
  const auto [offset, inner, period, outer] = mapping;
  const Index length = amounts.length();
  const bool is_whole = offset == 0 && length == x.length();
  const Selection selection = Selection::regular(mapping, Shape::vector(length));
  if (is_whole && period == 0 && inner == 1) {
    add(x, amounts);
  } else if (is_whole && mapping.transposes() && period * inner == length) {
    add(x, transpose(amounts.reshaped(Shape::matrix(period, inner))));
  } else if (period == 0 && inner == 0) {
    add_through(x, {offset}, reduce_all(amounts, Reducer::sum));
  } else if (period != 0 && inner == 0) {
    add_through(x, {offset, outer},
                reduce(by_periods(amounts, period), Reducer::sum, Axis::each_column));
  } else if (period != 0 && outer == 0) {
    add_through(x, {offset, inner},
                reduce(by_periods(amounts, period), Reducer::sum, Axis::each_row));
  } else if (keeps_periods_apart(mapping, length)) {
    add_to_distinct(x, selection, amounts);
  } else {
    add_at(x, selection.positions(x.device()), amounts);
  }
}

void Adjoints::add_at(const Array& x, const Array& positions, const Array& amounts) {
  if (!wants(x)) return;
  const Index count = positions.length();
  if (count == 1) return add_to_distinct(x, Selection::listed(flat(positions), false), amounts);

  const std::vector inputs{take(flat(x)).value_or(number_like(0, flat(x))), flat(positions),
                           flat(amounts)};
  const Array sum = untraced([&] { return with_added(inputs[0], inputs[1], inputs[2]); });
  if (Tracer::active != nullptr)
    Tracer::active->note(std::make_shared<ScatterAdd>(), inputs, {sum});
  sums_.emplace(x.node().get(), sum);
}

void Adjoints::add_to_distinct(const Array& x, const Selection& selection, const Array& amounts) {
  const Array earlier = take(flat(x)).value_or(number_like(0, flat(x)));
  sums_.emplace(x.node().get(), add_to_selected(earlier, selection, cast(flat(amounts), x.type())));
}

std::optional<Array> Adjoints::take(const Array& x) {
  const auto entry = sums_.extract(x.node().get());
  if (entry.empty()) return std::nullopt;
  return entry.mapped().reshaped(x.shape());
}

}  // namespace clm
