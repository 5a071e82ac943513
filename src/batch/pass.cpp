#include "batch/pass.h"

#include <algorithm>
#include <climits>

#include "graph/batch.h"
#include "graph/binding.h"
#include "graph/evaluate.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "runtime/session.h"

namespace clm::batch {
namespace {

using Step = Recording::Step;

// An exit is twice the number of its step, plus the verdict there.
enum Verdict : std::int32_t { stays, branches, fails };

// The values of a piece may take this part of the free memory. Kernels need room of their own, and
// pending work keeps some values past their last use.
constexpr std::size_t memory_share = 6;

// The most slices to take at once.
Index piece_size(const Recording& recording, Device& device) {
  const std::vector<std::size_t> last = last_uses(recording);
  std::vector<std::size_t> freed(recording.steps.size() + 1);
  std::size_t live = 0;
  std::size_t peak = 1;
  Index longest = 1;
  const auto add = [&](const Recording::Operand& operand, bool is_stored) {
    const Recording::Value& value = recording.values[operand.value];
    longest = std::max(longest, value.length);
    const std::size_t bytes = is_stored ? bytes_of(value.type, value.length) : 0;
    live += bytes;
    freed[last[operand.value]] += bytes;
    peak = std::max(peak, live);
  };
  for (const auto& input : recording.inputs) add(input, true);
  for (std::size_t i = 0; i < recording.steps.size(); ++i) {
    const Step& step = recording.steps[i];
    const bool is_view = dynamic_cast<const View*>(step.primitive.get()) != nullptr;
    for (const auto& output : step.outputs) add(output, !is_view);
    live -= freed[i];
  }
  // Much of what is in use may be garbage.
  const std::size_t limit = device.pool().limit();
  const std::size_t free = limit - std::min(device.pool().bytes_in_use(), limit / 4 * 3);
  const Description& description = device.description();
  const auto fitting = static_cast<Index>(std::min(
      free / memory_share / peak, description.max_buffer / bytes_of(Type::index, longest)));
  // Sorting and the sides of matrices count in integers.
  return description.tuned("batch.piece", std::max<Index>(1, std::min(fitting, INT_MAX / longest)));
}

// For each column, whether its bits are other than those expected.
Array differs(const Array& columns, const std::vector<char>& expected) {
  const Type type = columns.type() == Type::float64   ? Type::index
                    : columns.type() == Type::float32 ? Type::integer
                                                      : columns.type();
  const Array bits = type == columns.type()
                         ? columns
                         : Array::stored(columns.device(), columns.buffer(), type, columns.shape());
  const Array wanted =
      Array::on_host(expected.data(), Layout::device, type, Shape::vector(columns.rows()));
  wanted.node()->place(columns.device());
  const Array one_is_missing = apply("!=", {apply("is.na", {bits}), apply("is.na", {wanted})});
  const Array unequal = apply("or_else", {apply("!=", {bits, wanted}), one_is_missing});
  return columns.rows() == 1 ? flat(unequal) : reduce(unequal, Reducer::max, Axis::each_column);
}

// One run through the steps. Slices that leave the path are dropped from every value.
class Run {
 public:
  Run(const Recording& recording, const std::vector<Array>& stacks)
      : recording_(recording),
        values_(recording.values.size()),
        batch_{stacks.front().device(), stacks.front().columns()},
        first_count_(batch_.count) {
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      values_[recording.inputs[i].value] = Slices(stacks[i], recording.inputs[i].shape);
    }
  }

  Outcome finish() {
    const std::vector<std::size_t> last = last_uses(recording_);
    for (std::size_t i = 0; i < recording_.steps.size() && batch_.count > 0; ++i) {
      session().check_interrupt();
      const Step& step = recording_.steps[i];
      take(step, i);
      for (const auto* operands : {&step.inputs, &step.outputs}) {
        for (const auto& operand : *operands) {
          if (last[operand.value] == i) values_[operand.value].reset();
        }
      }
    }
    if (!batch_.failures.empty())
      drop_leavers(Array::constant(0, Type::logical), recording_.steps.size());
    Outcome outcome{std::move(exits_), {}};
    if (batch_.count == 0) return outcome;
    for (const auto& result : recording_.results) {
      outcome.results.push_back(value_of(result).columns(batch_.count));
    }
    return outcome;
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  [[nodiscard]] Slices value_of(const Recording::Operand& operand) const {
    const NodePtr& captured = recording_.values[operand.value].captured;
    if (captured) return Slices::shared(Array(captured, operand.shape));
    return values_[operand.value].value().reshaped(operand.shape);
  }

  void take(const Step& step, std::size_t number) {
    std::vector<Slices> inputs;
    inputs.reserve(step.inputs.size());
    for (const auto& input : step.inputs) inputs.push_back(value_of(input));
    if (step.is_guard()) {
      return drop_leavers(differs(inputs[0].columns(batch_.count), step.expected), number);
    }
    const std::vector<Slices> outputs = apply_batched(step.primitive, inputs, batch_);
    for (std::size_t i = 0; i < outputs.size(); ++i) values_[step.outputs[i].value] = outputs[i];
  }

  // This is the one place that waits.
  void drop_leavers(const Array& leaves, std::size_t step) {
    Array verdicts = leaves;
    for (const Array& failed : std::exchange(batch_.failures, {})) {
      verdicts = apply("ifelse", {failed, Array::constant(fails, Type::integer), verdicts});
    }
    verdicts = cast(verdicts, Type::integer);
    if (reduce_all(verdicts, Reducer::max).number() == double{stays}) return;
    std::vector<std::int32_t> known(batch_.count);
    verdicts.download(known.data());
    exits_.resize(first_count_);
    std::vector<Index> kept;
    Index place = 0;
    for (int& exit : exits_) {
      if (exit != 0) continue;
      if (known[place] == stays) kept.push_back(place);
      if (known[place] != stays) exit = 2 * static_cast<int>(step) + known[place];
      has_failed_ = has_failed_ || known[place] == fails;
      ++place;
    }
    batch_.count = static_cast<Index>(kept.size());
    if (!kept.empty()) keep(kept);
  }

  void keep(const std::vector<Index>& kept) {
    const Array numbers =
        Array::uploaded(batch_.device, kept.data(), Type::index, Shape::vector(batch_.count));
    for (std::optional<Slices>& value : values_) {
      if (value && !value->is_shared()) value = value->chosen(numbers);
    }
  }

  const Recording& recording_;
  std::vector<std::optional<Slices>> values_;
  Batch batch_;
  Index first_count_;
  std::vector<int> exits_;
  bool has_failed_ = false;
};

void compute(const std::vector<Array>& arrays) {
  std::vector<NodePtr> nodes;
  for (const Array& array : arrays) {
    if (array.length() > 0) nodes.push_back(array.node());
  }
  if (!nodes.empty()) evaluate(nodes);
}

// A slice that failed has gone on with values that mean nothing. If there were warnings, they may
// be its own, and so the other slices are run again without it.
Outcome run_piece(const Recording& recording, std::vector<Array> stacks) {
  Device& device = stacks.front().device();
  std::vector<std::string>& warnings = session().warnings;
  device.finish();
  const std::size_t earlier = warnings.size();
  Run first(recording, stacks);
  Outcome outcome = first.finish();
  if (!first.has_failed()) return outcome;
  compute(outcome.results);
  device.finish();
  if (warnings.size() == earlier) return outcome;
  warnings.resize(earlier);
  std::vector<Index> kept;
  for (std::size_t i = 0; i < outcome.exits.size(); ++i) {
    if (outcome.exits[i] == 0) kept.push_back(static_cast<Index>(i));
  }
  if (kept.empty()) return outcome;
  for (Array& stack : stacks) stack = linalg::chosen_columns(stack, kept);
  Outcome again = run_piece(recording, std::move(stacks));
  // Rounding depends on the size of the batch, so more may have left.
  for (std::size_t i = 0; i < again.exits.size(); ++i) outcome.exits[kept[i]] = again.exits[i];
  return {std::move(outcome.exits), std::move(again.results)};
}

}  // namespace

std::vector<std::size_t> last_uses(const Recording& recording) {
  std::vector<std::size_t> last(recording.values.size());
  for (std::size_t i = 0; i < recording.steps.size(); ++i) {
    for (const auto& input : recording.steps[i].inputs) last[input.value] = i;
    for (const auto& output : recording.steps[i].outputs) last[output.value] = i;
  }
  for (const auto& result : recording.results) last[result.value] = recording.steps.size();
  return last;
}

bool is_failure(int exit) { return exit != 0 && exit % 2 == fails % 2; }

Outcome run(const Recording& recording, const std::vector<Array>& stacks) {
  const Index count = stacks.front().columns();
  const Index size = even_piece(count, piece_size(recording, stacks.front().device()), 1);
  if (size == count) return run_piece(recording, stacks);

  Outcome whole;
  std::vector<std::vector<Array>> parts;
  for (Index first = 0; first < count; first += size) {
    std::vector<Array> piece;
    piece.reserve(stacks.size());
    for (const Array& stack : stacks) {
      piece.push_back(
          linalg::submatrix(stack, 0, first, stack.rows(), std::min(size, count - first)));
    }
    const auto [exits, results] = run_piece(recording, std::move(piece));
    compute(results);
    if (!exits.empty()) {
      whole.exits.resize(count);
      std::copy(exits.begin(), exits.end(), whole.exits.begin() + first);
    }
    parts.resize(std::max(parts.size(), results.size()));
    for (std::size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
  }
  for (const std::vector<Array>& part : parts)
    whole.results.push_back(bound(part, Binding::columns));
  return whole;
}

}  // namespace clm::batch
