#include "kernels/reduce.h"

#include <algorithm>

#include "kernels/cpu_dots.h"
#include "kernels/fused.h"
#include "kernels/interpreter.h"
#include "kernels/naming.h"
#include "kernels/store.h"
#include "kernels/tuning.h"
#include "runtime/profile.h"

namespace clm::kernels {
namespace {

// For one work-item. It keeps places within a part 32-bit, and a work-group short enough to wait
// for.
constexpr Index longest_run = Index{1} << 20;
constexpr Index coalesced_items = 32;
constexpr Index least_team = 2;    // With the lanes, it reads whole cache sectors of a column.
constexpr Index least_rounds = 4;  // Below this, combining costs more than reading.

// A work-group has `team` work-items on each of its outputs, and the extent is cut into parts.
struct Plan {
  Index team = 1;
  Index lanes = 1;
  Index outputs_per_group = 1;
  Index part_length = 1;
  Index parts = 1;
};

Plan plan_for(const Description& description, const StreamTuning& tuning, Axis axis, Index outputs,
              Index extent, Index lanes) {
  const Index wanted_groups = description.compute_units * tuning.groups_per_unit;
  Plan plan;
  plan.lanes = lanes;
  if (tuning.serial_items) {
    plan.outputs_per_group = tuning.group_size * (axis == Axis::each_row ? lanes : 1);
  } else {
    // Neighbouring work-items must read neighbouring elements, and each needs enough to do.
    const Index busy_team =
        std::min(tuning.group_size, power_of_two_at_least(ceil_div(extent, lanes * least_rounds)));
    const Index side_by_side =
        axis == Axis::each_row ? std::min(coalesced_items, power_of_two_at_least(outputs)) : 1;
    const Index filling_team =
        power_of_two_at_least(ceil_div(wanted_groups * tuning.group_size, 4 * outputs));
    plan.team = std::min(busy_team, std::max<Index>(1, tuning.group_size / side_by_side));
    if (axis == Axis::each_row) plan.team = std::min(plan.team, filling_team);
    if (axis == Axis::each_column) {
      plan.team = std::max(plan.team, std::min({power_of_two_at_least(ceil_div(extent, lanes)),
                                                least_team, tuning.group_size}));
    }
    plan.outputs_per_group = tuning.group_size / plan.team;
  }
  const Index round = plan.team * lanes;
  const Index shortest_part = round * least_rounds * (tuning.serial_items ? 64 : 4);
  const Index parts = std::max<Index>(1, wanted_groups / ceil_div(outputs, plan.outputs_per_group));
  plan.part_length = std::clamp(ceil_div(ceil_div(extent, parts), round) * round, shortest_part,
                                plan.team * longest_run);
  plan.parts = std::max<Index>(1, ceil_div(extent, plan.part_length));
  return plan;
}

const char* macro_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum:
      return "SUM";
    case Reducer::mean:
      return "MEAN";
    case Reducer::product:
      return "PRODUCT";
    case Reducer::min:
      return "MIN";
    case Reducer::max:
      return "MAX";
    case Reducer::which_min:
      return "WHICH_MIN";
    case Reducer::which_max:
      break;
  }
  return "WHICH_MAX";
}

Source team_source(Reducer reducer, Type type, const StreamTuning& tuning, Axis axis) {
  return accumulator_source(reducer, type)
      .define("GROUP", tuning.group_size)
      .define("SERIAL_ITEMS", static_cast<Index>(tuning.serial_items))
      .define("EACH_ROW", static_cast<Index>(axis == Axis::each_row))
      .include("teams.cl");
}

}  // namespace

Source accumulator_source(Reducer reducer, Type type) {
  return Source().define(macro_of(reducer), 1).use_type(type).include("accumulators.cl");
}

Type Reduction::result_type(Type element) const {
  if (reducer == Reducer::which_min || reducer == Reducer::which_max) return Type::index;
  return reducer == Reducer::sum && !is_real(element) ? Type::index : element;
}

Buffer reduce(Device& device, const Expression& expression, const Reduction& reduction) {
  const Index length = reduction.rows * reduction.columns;
  const Type type = expression.type();
  if (!expression.is_plain() && !is_worth_compiling(device, length)) {
    const Buffer stored = store(device, expression, length);
    return reduce(device, Expression::reading(stored, type), reduction);
  }
  const Naming naming([&] { return words_for(reduction, expression); });
  const Index outputs = reduction.outputs();
  const Index extent = reduction.extent();
  Buffer out = device.allocate(reduction.result_type(type), outputs);
  if (outputs == 0 || try_cpu_dots(device, expression, reduction, out)) return out;

  const Description& description = device.description();
  const StreamTuning tuning = team_tuning(description);
  const Index lanes = lanes_for(expression, tuning);
  const Plan plan = plan_for(description, tuning, reduction.axis, outputs, extent, lanes);
  const Buffer partials =
      plan.parts > 1 ? device.pool().take(largest_accumulator * plan.parts * outputs) : nullptr;
  const auto remove_missing = static_cast<cl_int>(reduction.remove_missing);

  // With one column the expression's own rows stand, and the kernel divides to find them.
  const Index rows = std::max<Index>(expression.rows(), 1);
  const Divisor by_rows(rows);
  const double group_work =
      expression.work() * static_cast<double>(std::min(outputs, plan.outputs_per_group) *
                                              std::min(extent, plan.part_length));
  FusedKernel(device, "reduce")
      .slot("X", expression, lanes)
      .launch(
          team_source(reduction.reducer, type, tuning, reduction.axis)
              .define("OWN_ROWS",
                      static_cast<Index>(expression.rows() != 0 && rows != reduction.rows))
              .include("reduce.cl"),
          {tuning.group_size, ceil_div(outputs, plan.outputs_per_group), plan.parts, 1, group_work},
          Arguments(out, partials, outputs, extent, static_cast<cl_uint>(plan.team),
                    plan.part_length, remove_missing, rows, by_rows.multiplier, by_rows.shift));
  if (plan.parts == 1) return out;

  const Index team = std::min({power_of_two_at_least(plan.parts), tuning.group_size,
                               power_of_two_at_least(ceil_div(Index{1} << 16, outputs))});
  Source merging = team_source(reduction.reducer, type, tuning, Axis::each_row);
  device.launch(merging.include("merge.cl").kernel(device, "merge"),
                {tuning.group_size, ceil_div(outputs, tuning.group_size / team)},
                Arguments(out, partials, outputs, extent, static_cast<cl_uint>(team), plan.parts,
                          remove_missing));
  return out;
}

}  // namespace clm::kernels
