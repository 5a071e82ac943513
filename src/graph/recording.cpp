#include "graph/recording.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm {
namespace {

// A function that reads more is working on the host, and would seldom read the same again.
constexpr Index longest_guard = 1024;
// These take about 50 MB.
constexpr std::size_t most_steps = 200'000;

std::uint64_t steps_that_may_warn = 0;

// Running totals of integers may overflow.
bool may_warn(const Primitive& primitive, const std::vector<Array>& inputs) {
  const Type type = inputs.back().type();
  const auto* elementwise = dynamic_cast<const Elementwise*>(&primitive);
  return elementwise != nullptr ? elementwise->operation().may_warn(type)
                                : primitive.name() == "cumsum" && type == Type::integer;
}

// An immediate primitive stays even if its outputs are not used, since it may fail.
void drop_dead_steps(Recording& recording) {
  std::vector<bool> is_live(recording.values.size());
  for (const Recording::Operand& result : recording.results) is_live[result.value] = true;
  std::vector<Recording::Step> kept;
  for (auto step = recording.steps.rbegin(); step != recording.steps.rend(); ++step) {
    const bool is_lazy = dynamic_cast<const Lazy*>(step->primitive.get()) != nullptr;
    if (is_lazy && !is_live[step->outputs.front().value]) continue;
    for (const Recording::Operand& input : step->inputs) is_live[input.value] = true;
    kept.push_back(std::move(*step));
  }
  std::reverse(kept.begin(), kept.end());
  recording.steps = std::move(kept);
  for (std::size_t i = 0; i < is_live.size(); ++i) {
    if (!is_live[i]) recording.values[i].captured = nullptr;
  }
}

}  // namespace

Recorder::Recorder()
    : outer_(std::exchange(active, this)), is_under_tape_(untraced_.has_paused()) {}

Array Recorder::add_input(const Array& x) {
  const Unrecorded unrecorded;
  Array stand_in = untraced([&] { return detached(x); });
  recording_.inputs.push_back(add_value(stand_in, nullptr));
  return stand_in;
}

Recording Recorder::finish(const std::vector<Array>& results) {
  for (const Array& result : results) recording_.results.push_back(operand_for(result));
  drop_dead_steps(recording_);
  numbers_.clear();
  return std::exchange(recording_, {});
}

bool Recorder::varies(const NodePtr& node) const {
  const auto known = numbers_.find(node);
  if (known != numbers_.end() && !recording_.values[known->second].captured) return true;
  return (is_under_tape_ && node->trace() != 0) || (outer_ != nullptr && outer_->varies(node));
}

bool Recorder::any_varies(const std::vector<Array>& arrays) const {
  return std::any_of(arrays.begin(), arrays.end(),
                     [&](const Array& array) { return varies(array.node()); });
}

Recording::Operand Recorder::add_value(const Array& array, NodePtr captured) {
  const int number = static_cast<int>(recording_.values.size());
  recording_.values.push_back({array.type(), array.length(), std::move(captured)});
  numbers_[array.node()] = number;
  return {number, array.shape()};
}

Recording::Operand Recorder::operand_for(const Array& array) {
  const auto known = numbers_.find(array.node());
  if (known == numbers_.end()) return add_value(array, array.node());
  return {known->second, array.shape()};
}

void Recorder::note(const std::shared_ptr<const Primitive>& primitive,
                    const std::vector<Array>& inputs, const std::vector<Array>& outputs) {
  if (recording_.steps.size() >= most_steps) {
    note_obstacle(text("takes more than ", most_steps, " steps"));
  }
  if (!recording_.obstacle.empty() || !any_varies(inputs)) return;
  if (may_warn(*primitive, inputs)) ++steps_that_may_warn;
  Recording::Step step{primitive, {}, {}, {}};
  for (const Array& input : inputs) step.inputs.push_back(operand_for(input));
  for (const Array& output : outputs) step.outputs.push_back(add_value(output, nullptr));
  recording_.steps.push_back(std::move(step));
}

void Recorder::note_copy(const Array& original, const Array& copy) {
  if (varies(original.node())) numbers_[copy.node()] = operand_for(original).value;
}

void Recorder::note_download(const Array& array) {
  if (!recording_.obstacle.empty() || !varies(array.node())) return;
  if (array.length() > longest_guard) {
    return note_obstacle(text("downloads ", array.shape(), " that depends on its arguments"));
  }
  Recording::Step guard{
      nullptr, {operand_for(array)}, {}, std::vector<char>(array.node()->bytes())};
  const Unrecorded unrecorded;
  array.download(guard.expected.data(), Layout::device);
  recording_.steps.push_back(std::move(guard));
}

void Recorder::note_obstacle(std::string obstacle) {
  if (recording_.obstacle.empty()) recording_.obstacle = std::move(obstacle);
}

Recording record(const std::vector<Array>& inputs,
                 const std::function<std::vector<Array>(const std::vector<Array>&)>& function) {
  Recorder recorder;
  std::vector<Array> stand_ins;
  stand_ins.reserve(inputs.size());
  for (const Array& input : inputs) stand_ins.push_back(recorder.add_input(input));
  return recorder.finish(function(stand_ins));
}

std::uint64_t recorded_warnings() { return steps_that_may_warn; }

Unrecorded::Unrecorded(const NodePtr& node) : Unrecorded() {
  if (paused_ != nullptr && paused_->varies(node)) {
    paused_->note_obstacle("uses an operation that cannot be recorded, such as a search");
  }
}

}  // namespace clm
