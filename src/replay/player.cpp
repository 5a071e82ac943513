#include "replay/player.h"

#include "graph/evaluate.h"
#include "graph/shorthand.h"
#include "kernels/compiling.h"
#include "replay/capture.h"
#include "replay/common_steps.h"
#include "runtime/profile.h"

namespace clm::replay {
namespace {

// The first run stores the captured arrays that are worth storing, so the second is captured. That
// is done again, ever more seldom, while there are kernels that may yet be compiled.
constexpr Index capture_spacing = 8;

bool is_view(const Recording::Step& step) {
  return dynamic_cast<const View*>(step.primitive.get()) != nullptr;
}

}  // namespace

Player::Player(Recording recording)
    : recording_(std::move(recording)), uses_(recording_.values.size()) {
  merge_common_steps(recording_);
  const auto add_use = [&](const Recording::Operand& operand, std::size_t step, int readers) {
    Use& use = uses_[operand.value];
    if (use.readers == 0) use.last_step = step;
    use.readers += readers;
  };
  const std::vector<Recording::Step>& steps = recording_.steps;
  for (const Recording::Operand& result : recording_.results) add_use(result, steps.size(), 1);
  for (std::size_t i = steps.size(); i-- > 0;) {
    const int readers = is_view(steps[i]) ? uses_[steps[i].outputs.front().value].readers : 1;
    for (const Recording::Operand& input : steps[i].inputs) add_use(input, i, readers);
  }
}

Outcome Player::run(std::vector<Array> inputs) {
  // No step may then look into an input, or overwrite it.
  std::vector<NodePtr> pending;
  for (const Array& input : inputs) {
    if (!input.node()->is_stored()) pending.push_back(input.node());
  }
  if (!pending.empty()) evaluate(pending);
  for (Array& input : inputs) input = detached(input);

  // A profile names kernels as they are planned.
  if (Profile::active != nullptr) return apply_steps(inputs, nullptr);
  ++runs_;
  const std::shared_ptr<const Schedule> schedule = schedule_;
  const bool is_suited = schedule && schedule->suits(inputs);
  if (runs_ < next_capture_ || (is_suited && is_schedule_final_)) {
    return is_suited ? schedule->run(inputs) : apply_steps(inputs, nullptr);
  }

  const kernels::Repeated repeated(schedule ? runs_ : 1);
  Capture capture(recording_, inputs);
  Outcome outcome = apply_steps(inputs, &capture);
  if (const auto* results = std::get_if<std::vector<Array>>(&outcome)) {
    std::optional<Schedule> made = capture.finish(*results);
    schedule_ = made ? std::make_shared<const Schedule>(*std::move(made)) : nullptr;
    is_schedule_final_ = !repeated.may_compile_later();
    next_capture_ = runs_ * capture_spacing;
  }
  return outcome;
}

Outcome Player::apply_steps(const std::vector<Array>& inputs, Capture* capture) const {
  std::vector<NodePtr> nodes(recording_.values.size());
  const auto keep = [&](const Recording::Operand& operand, const Array& array) {
    const int readers = uses_[operand.value].readers;
    array.node()->expect_readers(readers);
    if (readers > 0) nodes[operand.value] = array.node();
    return readers > 0;
  };
  const auto take = [&](const std::vector<Recording::Operand>& operands, std::size_t step) {
    std::vector<Array> arrays;
    arrays.reserve(operands.size());
    for (const auto& [value, shape] : operands) {
      const NodePtr& captured = recording_.values[value].captured;
      arrays.emplace_back(captured ? captured : nodes[value], shape);
    }
    for (const Recording::Operand& operand : operands) {
      if (uses_[operand.value].last_step == step) nodes[operand.value] = nullptr;
    }
    return arrays;
  };

  for (std::size_t i = 0; i < inputs.size(); ++i) keep(recording_.inputs[i], inputs[i]);
  Miss read;
  for (std::size_t i = 0; i < recording_.steps.size(); ++i) {
    const Recording::Step& step = recording_.steps[i];
    const std::vector<Array> operands = take(step.inputs, i);
    if (const auto lazy = std::dynamic_pointer_cast<const Lazy>(step.primitive)) {
      keep(step.outputs.front(), Array::lazy(lazy, operands));
      continue;
    }
    if (capture != nullptr) capture->begin_call(step, operands);
    std::vector<std::optional<Array>> used;
    if (step.is_guard()) {
      if (!holds(step, operands.front(), read)) return read;
    } else {
      const auto immediate = std::static_pointer_cast<const Immediate>(step.primitive);
      for (const Array& output : run_now(immediate, operands)) {
        const bool is_used = keep(step.outputs[used.size()], output);
        used.push_back(is_used ? std::optional(output) : std::nullopt);
      }
    }
    if (capture != nullptr) capture->end_call(used);
  }

  std::vector<Array> results = take(recording_.results, recording_.steps.size());
  std::vector<NodePtr> roots;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!recording_.values[recording_.results[i].value].captured)
      roots.push_back(results[i].node());
  }
  if (!roots.empty()) evaluate(roots);
  return results;
}

}  // namespace clm::replay
