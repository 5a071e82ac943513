#include "replay/schedule.h"

#include <algorithm>

#include "kernels/tickets.h"

namespace clm::replay {
namespace {

// So that a driver which gathers commands does not leave the device idle.
constexpr int launches_between_flushes = 16;

class Run {
 public:
  Run(const Schedule& schedule, const std::vector<Array>& inputs)
      : schedule_(schedule), buffers_(schedule.slots.size()) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      buffers_[schedule.input_slots[i]] = inputs[i].buffer();
    }
  }

  Outcome to_end() {
    for (const Schedule::Command& command : schedule_.commands) {
      if (const auto* launch = std::get_if<Schedule::Launch>(&command.action)) {
        queue(*launch);
        release(command);
      } else if (!call(std::get<Schedule::Call>(command.action), command)) {
        return std::move(read_);
      }
    }
    return arrays_of(schedule_.results);
  }

 private:
  void queue(const Schedule::Launch& launch) {
    Device& device = *launch.device;
    Arguments arguments = launch.arguments;
    std::optional<kernels::Tickets> tickets;
    for (std::size_t i = 0; i < launch.slots.size(); ++i) {
      const Schedule::Slot& slot = schedule_.slots[launch.slots[i]];
      Buffer& buffer = buffers_[launch.slots[i]];
      if (slot.source == Schedule::Source::tickets) {
        arguments.replace_buffer(i, tickets.emplace(device).buffer());
        continue;
      }
      if (!buffer) buffer = slot.kept ? slot.kept : device.pool().take(slot.bytes);
      arguments.replace_buffer(i, buffer);
    }
    if (launch.may_warn) device.status_word();
    device.launch(launch.kernel, launch.grid, arguments);
    if (tickets) tickets->give_back();
    if (++launches_ % launches_between_flushes == 0) device.flush();
  }

  bool call(const Schedule::Call& call, const Schedule::Command& command) {
    const std::vector<Array> inputs = arrays_of(call.inputs);
    release(command);  // An assignment can then write in place.
    if (call.step->is_guard()) return holds(*call.step, inputs.front(), read_);
    const std::vector<Array> outputs =
        run_now(std::static_pointer_cast<const Immediate>(call.step->primitive), inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (const std::optional<int>& slot = call.output_slots[i]) {
        buffers_[*slot] = outputs[i].buffer();
      }
    }
    return true;
  }

  void release(const Schedule::Command& command) {
    for (const int slot : command.last_uses) buffers_[slot] = nullptr;
  }

  [[nodiscard]] std::vector<Array> arrays_of(const std::vector<Schedule::Operand>& operands) const {
    std::vector<Array> arrays;
    arrays.reserve(operands.size());
    for (const auto& [slot, device, type, shape, captured] : operands) {
      arrays.push_back(captured ? Array(captured, shape)
                                : Array::stored(*device, buffers_[slot], type, shape));
    }
    return arrays;
  }

  const Schedule& schedule_;
  std::vector<Buffer> buffers_;
  Miss read_;
  int launches_ = 0;
};

}  // namespace

bool holds(const Recording::Step& guard, const Array& found, Miss& read) {
  const std::size_t start = read.size();
  read.resize(start + guard.expected.size());
  found.download(&read[start], Layout::device);
  return std::equal(guard.expected.begin(), guard.expected.end(), &read[start]);
}

std::vector<int> Schedule::slots_of(const std::vector<Operand>& operands) {
  std::vector<int> slots;
  for (const Operand& operand : operands) {
    if (!operand.captured) slots.push_back(operand.slot);
  }
  return slots;
}

std::vector<int> Schedule::Command::slots_used() const {
  const auto* launch = std::get_if<Launch>(&action);
  return launch != nullptr ? launch->slots : slots_of(std::get<Call>(action).inputs);
}

bool Schedule::suits(const std::vector<Array>& inputs) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto first = std::find(input_slots.begin(), input_slots.end(), input_slots[i]);
    if (inputs[first - input_slots.begin()].buffer() != inputs[i].buffer()) return false;
  }
  return std::all_of(commands.begin(), commands.end(), [](const Command& command) {
    const auto* launch = std::get_if<Launch>(&command.action);
    return launch == nullptr || launch->generation == launch->device->programs().generation();
  });
}

Outcome Schedule::run(const std::vector<Array>& inputs) const {
  return Run(*this, inputs).to_end();
}

}  // namespace clm::replay
