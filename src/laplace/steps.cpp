#include "laplace/steps.h"

#include "batch/pass.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::laplace {
namespace {

constexpr std::size_t most_players = 4;
constexpr std::size_t steps_between_interrupts = 64;

void check(const Recording::Step& guard, const Slices& found) {
  replay::Miss read;
  if (found.is_shared() && untraced([&] { return replay::holds(guard, found.array(), read); })) {
    return;
  }
  fail(ErrorKind::unsupported, "gpuOptim", "the slices of a batch take different steps");
}

}  // namespace

std::vector<Slices> apply_steps(const Recording& recording, const std::vector<Slices>& inputs,
                                Batch& batch, Guards guards) {
  std::vector<std::optional<Slices>> values(recording.values.size());
  const auto values_of = [&](const std::vector<Recording::Operand>& operands) {
    std::vector<Slices> found;
    found.reserve(operands.size());
    for (const auto& [value, shape] : operands) {
      const NodePtr& captured = recording.values[value].captured;
      found.push_back(captured ? Slices::shared(Array(captured, shape))
                               : values[value].value().reshaped(shape));
    }
    return found;
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) values[recording.inputs[i].value] = inputs[i];
  const std::vector<std::size_t> last = batch::last_uses(recording);
  for (std::size_t i = 0; i < recording.steps.size(); ++i) {
    if (i % steps_between_interrupts == 0) session().check_interrupt();
    const Recording::Step& step = recording.steps[i];
    if (!step.is_guard()) {
      const auto outputs = apply_batched(step.primitive, values_of(step.inputs), batch);
      for (std::size_t k = 0; k < outputs.size(); ++k) values[step.outputs[k].value] = outputs[k];
    } else if (guards == Guards::checked) {
      check(step, values_of(step.inputs).front());
    }
    for (const Recording::Operand& input : step.inputs) {
      if (last[input.value] == i) values[input.value].reset();
    }
  }
  return values_of(recording.results);
}

Program::Arrays Program::run(const Arrays& inputs,
                             const std::function<Arrays(const Arrays&)>& body) {
  for (const auto& player : players_) {
    replay::Outcome outcome = player->run(inputs);
    if (auto* results = std::get_if<Arrays>(&outcome)) return std::move(*results);
  }
  if (!is_recordable_ || players_.size() == most_players) return body(inputs);

  Arrays direct;
  Recording recording = record(inputs, [&](const Arrays& given) { return direct = body(given); });
  is_recordable_ = recording.obstacle.empty();
  if (!is_recordable_) return direct;
  players_.push_back(std::make_unique<replay::Player>(std::move(recording)));
  // The work is still pending, and the player's kernels are the ones that will be needed again.
  replay::Outcome outcome = players_.back()->run(inputs);
  auto* results = std::get_if<Arrays>(&outcome);
  return std::move(results != nullptr ? *results : direct);
}

}  // namespace clm::laplace
