#include "kernels/script.h"

#include <algorithm>
#include <cmath>

#include "kernels/fused.h"

namespace clm::kernels {
namespace {

// Of all routines together, which bounds the time to compile.
constexpr std::size_t most_steps = 4096;
constexpr std::size_t steps_of_reduction = 32;

constexpr Index longest_serial_extent = 16;  // A longer one is reduced in parts.
constexpr Index rounds_of_special_function = 16;

std::vector<std::uint64_t> as_words(std::initializer_list<Index> numbers) {
  return {numbers.begin(), numbers.end()};
}

// The arguments of a routine of script.cl, from the operands and then the numbers.
std::string store_arguments(const Expression& expression) {
  const std::size_t operands = 1 + expression.side_outputs().size() + expression.inputs().size();
  std::size_t number = operands;
  std::string list = "BUFFER(0)";
  for (int i = 0; i < 4; ++i) list += text(", WORD(", number++, ")");
  for (std::size_t i = 1; i < operands; ++i) list += text(", BUFFER(", i, ")");
  for (const Expression::Scalar& scalar : expression.scalars()) {
    list += text(", AS_", register_type(scalar.type), "(WORD(", number++, "))");
  }
  return list;
}

}  // namespace

Index Script::group_size() const { return team_tuning(device_.description()).group_size; }

std::optional<int> Script::routine_for(const Task& task) {
  const auto reducer = task.reduction ? std::optional(task.reduction->reducer) : std::nullopt;
  const std::string key = text(reducer ? macro_of(*reducer) : "", " ", task.expression.structure());
  if (const auto known = routine_numbers_.find(key); known != routine_numbers_.end()) {
    return known->second;
  }
  const std::size_t steps = reducer ? steps_of_reduction : task.expression.steps().size();
  if (steps_ + steps > most_steps) return std::nullopt;
  steps_ += steps;
  routines_.push_back({task.expression.without_buffers(), reducer});
  return routine_numbers_[key] = static_cast<int>(routines_.size()) - 1;
}

std::optional<std::vector<Instruction>> Script::instructions_for(
    const std::vector<Task>& tasks, const std::function<int(const Buffer&)>& number) {
  const Index group = group_size();
  std::vector<Instruction> instructions;
  for (const Task& task : tasks) {
    const auto& [expression, length, out, reduction] = task;
    const std::optional<int> routine = routine_for(task);
    if (!routine) return std::nullopt;
    std::vector operands{number(out)};
    for (const auto& output : expression.side_outputs()) operands.push_back(number(output.buffer));
    for (const auto& input : expression.inputs()) operands.push_back(number(input.buffer));

    if (!reduction) {
      const Index rows = std::max<Index>(expression.rows(), 1);
      const Divisor by_rows(rows);
      std::vector numbers = as_words({length, rows});
      numbers.insert(numbers.end(), {by_rows.multiplier, by_rows.shift});
      for (const Expression::Scalar& scalar : expression.scalars()) numbers.push_back(scalar.bits);
      const Index weight = expression.cost() == Cost::special ? rounds_of_special_function : 1;
      instructions.push_back({*routine, std::move(operands), std::move(numbers),
                              2 + weight * ceil_div(length, group)});
      continue;
    }
    const Index outputs = reduction->outputs();
    const Index extent = reduction->extent();
    const auto root = static_cast<Index>(std::sqrt(static_cast<double>(extent)));
    const Index parts =
        extent <= longest_serial_extent ? 1 : std::clamp<Index>(group / outputs, 1, root);
    operands.push_back(parts == 1
                           ? operands.front()
                           : number(device_.pool().take(largest_accumulator * parts * outputs)));
    const auto each_row = static_cast<Index>(reduction->axis == Axis::each_row);
    const Index rounds = 2 + ceil_div(outputs * parts, group) * (2 + ceil_div(extent, parts));
    for (Index merges = 0; merges < std::min<Index>(parts, 2); ++merges) {
      instructions.push_back(
          {*routine, operands,
           as_words({outputs, extent, parts, each_row, reduction->options(), merges}), rounds});
    }
  }
  return instructions;
}

// A word with the routine and the count of words, then one for each operand, then the numbers.
void Script::encode(const Instruction& instruction, const std::vector<Place>& places,
                    std::vector<std::uint64_t>& words) {
  const std::uint64_t size = 1 + places.size() + instruction.numbers.size();
  words.push_back(size << 32U | static_cast<std::uint64_t>(instruction.routine));
  for (const auto& [argument, offset] : places) {
    words.push_back(std::uint64_t{offset} << 8U | static_cast<std::uint8_t>(argument));
  }
  words.insert(words.end(), instruction.numbers.begin(), instruction.numbers.end());
}

cl_kernel Script::kernel(std::size_t read_only, std::size_t writable) const {
  FusedKernel fused(device_, "script");
  Source body;
  body.define("GROUP", group_size()).include("script_store.cl");
  std::string cases;
  for (std::size_t i = 0; i < routines_.size(); ++i) {
    const auto& [expression, reducer] = routines_[i];
    const std::string name = text("R", i);
    if (reducer) {
      body.define("ROUTINE", name)
          .define(macro_of(*reducer), 1)
          .use_type(expression.type())
          .include("script_reduce.cl")
          .line("#undef ", macro_of(*reducer));
    } else {
      fused.slot(name, expression, 1);
      body.line("DEFINE_STORE(", name, ")");
    }
    if (i > 0 && i % cases_per_switch == 0) cases += "} switch (routine) { ";
    cases += text("case ", i, ": status |= ", name, "(item, ",
                  reducer ? "REDUCE_ARGUMENTS" : store_arguments(expression), "); break; ");
  }
  std::string parameters;
  std::string names;
  for (std::size_t i = 0; i < read_only + writable; ++i) {
    parameters += text(", global ", i < read_only ? "const " : "", "char* buffer", i);
    names += text("(global char*)buffer", i, ", ");
  }
  return fused.kernel(body.define("ROUTINE_SWITCHES", text("switch (routine) { ", cases, "}"))
                          .define("BUFFER_PARAMETERS", parameters)
                          .define("BUFFERS", names)
                          .define("READ_ONLY", static_cast<Index>(read_only))
                          .include("script.cl"));
}

// The group has its unit to itself, and waits for memory in every round.
Grid Script::grid(Index rounds) const {
  constexpr double work_of_round = 256;
  return {group_size(), 1, 1, 1, work_of_round * static_cast<double>(rounds * group_size())};
}

bool Script::may_warn() const {
  return std::any_of(routines_.begin(), routines_.end(),
                     [](const Routine& routine) { return routine.expression.may_warn(); });
}

}  // namespace clm::kernels
