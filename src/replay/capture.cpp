#include "replay/capture.h"

#include <algorithm>

#include "kernels/compiling.h"
#include "kernels/tickets.h"

namespace clm::replay {

using Source = Schedule::Source;

Capture::Capture(const Recording& recording, const std::vector<Array>& inputs, bool expects_scripts)
    : recording_(recording), expects_scripts_(expects_scripts) {
  for (const Array& input : inputs) {
    const Buffer buffer = input.buffer();
    const auto known = slots_.find(buffer);
    schedule_.input_slots.push_back(known != slots_.end() ? known->second
                                                          : add_slot(buffer, Source::given));
  }
  // A kernel's argument would not tell which of the two it stands for.
  has_given_up_ = std::any_of(
      recording.values.begin(), recording.values.end(), [&](const Recording::Value& value) {
        return value.captured && slots_.count(value.captured->buffer()) != 0;
      });
  outer_queue_observer_ = std::exchange(QueueObserver::active, static_cast<QueueObserver*>(this));
  outer_task_observer_ = std::exchange(TaskObserver::active, static_cast<TaskObserver*>(this));
}

int Capture::add_slot(const Buffer& buffer, Source source, bool is_kept) {
  schedule_.slots.push_back({source, buffer->bytes, is_kept ? buffer : nullptr});
  return slots_[buffer] = static_cast<int>(schedule_.slots.size()) - 1;
}

// A buffer that is older than the capture belongs to a captured array.
int Capture::slot_of(const Buffer& buffer) {
  const auto known = slots_.find(buffer);
  if (known == slots_.end()) {
    const bool is_tickets = kernels::Tickets::are_in(buffer);
    return add_slot(buffer, is_tickets ? Source::tickets : Source::given, !is_tickets);
  }
  has_given_up_ = has_given_up_ || known->second == made_in_call;
  return known->second;
}

void Capture::note_allocation(const Buffer& buffer) {
  if (call_) {
    slots_[buffer] = made_in_call;
  } else {
    add_slot(buffer, Source::pool);
  }
}

void Capture::note_launch(Device& device, cl_kernel kernel, const Grid& grid,
                          const Arguments& arguments) {
  if (call_ || has_given_up_) return;
  Schedule::Launch launch{&device, device.programs().generation(), kernel, grid, arguments,
                          {},      device.status_may_be_set()};
  for (std::size_t i = 0; i < arguments.buffers().size(); ++i) {
    launch.slots.push_back(slot_of(arguments.buffers()[i].buffer));
    launch.arguments.replace_buffer(i, nullptr);
  }
  schedule_.commands.push_back({std::move(launch), {}});
}

void Capture::note_other_work() { has_given_up_ = has_given_up_ || !call_; }

std::vector<Schedule::Operand> Capture::operands_for(
    const std::vector<Recording::Operand>& recorded, const std::vector<Array>& arrays) {
  std::vector<Schedule::Operand> operands;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& array = arrays[i];
    const NodePtr& captured = recording_.values[recorded[i].value].captured;
    operands.push_back({captured ? 0 : slot_of(array.buffer()), &array.device(), array.type(),
                        array.shape(), captured});
  }
  return operands;
}

void Capture::begin_call(const Recording::Step& step, const std::vector<Array>& inputs) {
  std::vector<Schedule::Operand> operands = operands_for(step.inputs, inputs);
  // An array that is overwritten is afterwards read through its successor, which later runs of the
  // call need not arrange.
  for (const Array& input : inputs) {
    if (input.node().use_count() > 1) guarded_.push_back(input.node()->buffer());
  }
  call_ = {&step, std::move(operands), {}};
}

void Capture::end_call(const std::vector<std::optional<Array>>& outputs) {
  Schedule::Call& call = call_.value();
  for (const std::optional<Array>& output : outputs) {
    std::optional<int>& slot = call.output_slots.emplace_back();
    if (!output) continue;
    const Buffer buffer = output->buffer();
    has_given_up_ = has_given_up_ || std::count(guarded_.begin(), guarded_.end(), buffer) != 0;
    guarded_.push_back(buffer);
    slot = add_slot(buffer, Source::given);
  }
  schedule_.commands.push_back({std::move(call), {}});
  call_.reset();
  guarded_.clear();
}

void Capture::launch_in_place_of(Device& device, const std::vector<kernels::Task>& tasks,
                                 const std::function<void()>& launch) {
  if (!script_) script_.emplace(device);
  if (call_ || has_given_up_ || is_in_short_step_ || &script_->device() != &device) return launch();
  auto instructions =
      script_->instructions_for(tasks, [&](const Buffer& buffer) { return slot_of(buffer); });
  if (!instructions) return launch();
  // Its kernels should not be compiled only to be replaced.
  std::optional<kernels::Repeated> once;
  if (expects_scripts_) once.emplace(1);
  const std::size_t first = schedule_.commands.size();
  is_in_short_step_ = true;
  launch();
  is_in_short_step_ = false;
  if (schedule_.commands.size() > first) {
    short_steps_.push_back({first, schedule_.commands.size(), *std::move(instructions)});
  }
}

void Capture::find_last_uses() {
  std::vector<bool> is_used_later(schedule_.slots.size());
  for (const int slot : Schedule::slots_of(schedule_.results)) is_used_later[slot] = true;
  for (auto command = schedule_.commands.rbegin(); command != schedule_.commands.rend();
       ++command) {
    for (const int slot : command->slots_used()) {
      if (!is_used_later[slot]) command->last_uses.push_back(slot);
      is_used_later[slot] = true;
    }
  }
}

void Capture::stop_observing() {
  QueueObserver::active = outer_queue_observer_;
  TaskObserver::active = outer_task_observer_;
}

std::optional<Schedule> Capture::finish(const std::vector<Array>& results, bool uses_scripts) {
  schedule_.results = operands_for(recording_.results, results);
  stop_observing();
  if (has_given_up_) return std::nullopt;
  if (uses_scripts && !short_steps_.empty())
    merge_into_scripts(schedule_, script_.value(), short_steps_);
  find_last_uses();
  return std::move(schedule_);
}

}  // namespace clm::replay
