#include "kernels/reduce.h"

#include <algorithm>

#include "kernels/compiling.h"
#include "kernels/cpu_dots.h"
#include "kernels/fused.h"
#include "kernels/naming.h"
#include "kernels/task.h"
#include "kernels/tickets.h"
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

constexpr Index most_parts_for_one_item = 16;  // Of the last group, which merges them alone.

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

// Four bits apart.
cl_uint options_of(const std::vector<ReductionJob>& jobs) {
  cl_uint options = 0;
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    options = options << 4U | job->reduction.options();
  }
  return options;
}

// One compiled kernel both reduces the parts and merges them.
class ReduceKernel {
 public:
  ReduceKernel(Device& device, const Expression& expression, const std::vector<ReductionJob>& jobs,
               const Epilogue* epilogue)
      : device_(device),
        expression_(expression),
        jobs_(jobs),
        epilogue_(epilogue),
        reduction_(jobs.front().reduction),
        tuning_(team_tuning(device.description())),
        plan_(plan_for(device.description(), tuning_, reduction_.axis, reduction_.outputs(),
                       reduction_.extent(), lanes_for(expression, tuning_))) {}

  void run() const {
    if (jobs_.size() == 1 && expression_.side_outputs().empty() && epilogue_ == nullptr &&
        try_cpu_dots(device_, expression_, reduction_, jobs_.front().out)) {
      return;
    }
    const Naming naming([&] { return words_for(reduction_, expression_); });
    const Index outputs = reduction_.outputs();
    const Index groups = ceil_div(outputs, plan_.outputs_per_group);
    Parts parts{plan_.parts};
    std::optional<Tickets> tickets;
    if (plan_.parts > 1) {
      parts.states =
          device_.pool().take(largest_accumulator * plan_.parts * outputs * jobs_.size());
      if (Tickets::are_usable(device_.description()) && groups <= Tickets::count &&
          plan_.parts <= plan_.team * most_parts_for_one_item) {
        parts.tickets = tickets.emplace(device_).buffer();
      }
    }
    const double group_work =
        expression_.work() * static_cast<double>(std::min(outputs, plan_.outputs_per_group) *
                                                 std::min(reduction_.extent(), plan_.part_length));
    launch({tuning_.group_size, groups, plan_.parts, 1, group_work}, parts, plan_.team, false);
    if (tickets) {
      tickets->give_back();
    } else if (plan_.parts > 1) {
      merge(parts.states, plan_.parts);
    }
  }

  void merge(const Buffer& states, Index parts) const {
    const Index outputs = reduction_.outputs();
    const Index team = std::min({power_of_two_at_least(parts), tuning_.group_size,
                                 power_of_two_at_least(ceil_div(Index{1} << 16, outputs))});
    launch({tuning_.group_size, ceil_div(outputs * team, plan_.outputs_per_group * plan_.team)},
           {parts, states}, team, true);
  }

 private:
  struct Parts {
    Index count;
    Buffer states = nullptr;
    Buffer tickets = nullptr;
  };

  [[nodiscard]] Source body() const {
    // With one column the expression's own rows stand, and the kernel divides to find them.
    const bool has_own_rows = expression_.rows() != 0 && expression_.rows() != reduction_.rows;
    Source source = accumulator_source(reduction_.reducer, expression_.type());
    source.define("GROUP", tuning_.group_size)
        .define("SERIAL_ITEMS", static_cast<Index>(tuning_.serial_items))
        .define("EACH_ROW", static_cast<Index>(reduction_.axis == Axis::each_row))
        .define("OWN_ROWS", static_cast<Index>(has_own_rows))
        .define("REDUCTIONS", static_cast<Index>(jobs_.size()))
        .define("LAST_GROUP_MERGES", static_cast<Index>(Tickets::are_usable(device_.description())))
        .define("HAS_EPILOGUE", static_cast<Index>(epilogue_ != nullptr))
        .include("teams.cl")
        .include("reduce.cl");
    return source;
  }

  void launch(const Grid& grid, const Parts& parts, Index team, bool only_merges) const {
    Arguments arguments;
    const auto add = [&](const auto&... values) { (arguments.add(values), ...); };
    const auto add_rows_of = [&](const Expression& expression) {
      const Index rows = std::max<Index>(expression.rows(), 1);
      const Divisor divisor(rows);
      add(rows, divisor.multiplier, divisor.shift);
    };
    for (std::size_t k = 0; k < most_reductions_in_a_pass; ++k) {
      add(k < jobs_.size() ? jobs_[k].out : nullptr);
    }
    add(parts.states, parts.tickets, reduction_.outputs(), reduction_.extent(), plan_.part_length,
        parts.count, options_of(jobs_));
    add_rows_of(expression_);
    add(static_cast<cl_uint>(team), static_cast<cl_int>(only_merges));
    FusedKernel kernel(device_, "reduce");
    kernel.slot("X", expression_, plan_.lanes);
    if (epilogue_ != nullptr) {
      kernel.slot("Y", epilogue_->expression, 1);
      add(epilogue_->out);
      add_rows_of(epilogue_->expression);
    }
    kernel.launch(body(), grid, std::move(arguments));
  }

  Device& device_;
  const Expression& expression_;
  const std::vector<ReductionJob>& jobs_;
  const Epilogue* epilogue_;
  const Reduction& reduction_;
  StreamTuning tuning_;
  Plan plan_;
};

// One task stores the results of the expression, unless it is plain, and one for each reduces it.
std::vector<Task> in_pieces(Device& device, const Expression& expression,
                            const std::vector<ReductionJob>& jobs, Index length) {
  if (expression.is_plain()) return {{expression, length, jobs[0].out, jobs[0].reduction}};
  const Type type = expression.type();
  std::vector<Task> tasks{{expression, length, device.allocate(type, length)}};
  tasks.front().expression.set_result(expression.result());
  for (std::size_t k = 0; k < jobs.size(); ++k) {
    const Buffer operand = k == 0 ? tasks.front().out : device.allocate(type, length);
    if (k > 0) tasks.front().expression.add_side_output(expression.results()[k], operand);
    tasks.push_back({Expression::reading(operand, type), length, jobs[k].out, jobs[k].reduction});
  }
  return tasks;
}

// This needs only kernels that are already compiled.
void reduce_in_pieces(Device& device, const Expression& expression,
                      const std::vector<ReductionJob>& jobs, Index length,
                      const Epilogue* epilogue) {
  const std::vector<Task> tasks = in_pieces(device, expression, jobs, length);
  store(device, tasks.front().expression, length, tasks.front().out);
  for (std::size_t k = 0; k < jobs.size(); ++k) {
    ReduceKernel(device, tasks[k + 1].expression, {jobs[k]},
                 k + 1 == jobs.size() ? epilogue : nullptr)
        .run();
  }
}

void launch_reductions(Device& device, const Expression& expression,
                       const std::vector<ReductionJob>& jobs, const Epilogue* epilogue) {
  const Reduction& reduction = jobs.front().reduction;
  const Index outputs = reduction.outputs();
  // A CPU's kernel for stores is vectorised, and this one's epilogue is not.
  const bool is_fused =
      epilogue != nullptr && !stream_tuning(device.description()).serial_items &&
      should_compile(device, Host::epilogue_of_reduce, epilogue->expression, outputs);
  const Index length = reduction.rows * reduction.columns;
  // Without a kernel of its own the operands are stored, for which there may be no room.
  const auto are_operands_large = [&] {
    return is_worth_compiling(device, length) &&
           bytes_of(expression.type(), length) * jobs.size() > device.pool().limit() / 16;
  };
  if (expression.is_plain() || are_operands_large() ||
      should_compile(device, Host::reduce, expression, length)) {
    ReduceKernel(device, expression, jobs, is_fused ? epilogue : nullptr).run();
  } else {
    reduce_in_pieces(device, expression, jobs, length, is_fused ? epilogue : nullptr);
  }
  if (epilogue != nullptr && !is_fused) store(device, epilogue->expression, outputs, epilogue->out);
}

}  // namespace

const char* macro_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum:
    case Reducer::mean:
      return "SUM";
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

Source accumulator_source(Reducer reducer, Type type) {
  return Source().define(macro_of(reducer), 1).use_type(type).include("accumulators.cl");
}

Type Reduction::result_type(Type element) const {
  if (reducer == Reducer::which_min || reducer == Reducer::which_max) return Type::index;
  return reducer == Reducer::sum && !is_real(element) ? Type::index : element;
}

bool Reduction::shares_pass_with(const Reduction& other) const {
  return std::string_view(macro_of(reducer)) == macro_of(other.reducer) && axis == other.axis &&
         rows == other.rows && columns == other.columns;
}

void reduce(Device& device, const Expression& expression, const std::vector<ReductionJob>& jobs,
            const Epilogue* epilogue) {
  const Reduction& reduction = jobs.front().reduction;
  const Index outputs = reduction.outputs();
  if (outputs == 0) return;
  const Index length = reduction.rows * reduction.columns;
  const auto launch = [&] { launch_reductions(device, expression, jobs, epilogue); };
  if (!TaskObserver::wants(expression, length) ||
      (epilogue != nullptr && !TaskObserver::wants(epilogue->expression, outputs))) {
    return launch();
  }
  std::vector<Task> tasks = in_pieces(device, expression, jobs, length);
  if (epilogue != nullptr) tasks.push_back({epilogue->expression, outputs, epilogue->out});
  TaskObserver::active->launch_in_place_of(device, tasks, launch);
}

void merge_parts(Device& device, Type element, const Buffer& partials, Index parts,
                 const ReductionJob& job) {
  ReduceKernel(device, Expression::reading(nullptr, element), {job}, nullptr)
      .merge(partials, parts);
}

Buffer reduce(Device& device, const Expression& expression, const Reduction& reduction) {
  Buffer out = device.allocate(reduction.result_type(expression.type()), reduction.outputs());
  reduce(device, expression, {{reduction, out}}, nullptr);
  return out;
}

}  // namespace clm::kernels
