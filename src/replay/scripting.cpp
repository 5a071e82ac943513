#include "replay/scripting.h"

#include <algorithm>
#include <map>

#include "runtime/transfer.h"

namespace clm::replay {
namespace {

using kernels::Instruction;
using kernels::Script;

constexpr std::size_t alignment = 64;
constexpr std::size_t largest_in_arena = kernels::longest_task * sizeof(double);
constexpr std::size_t buffers_at_a_time = 4;  // So that like schedules share a kernel.

// The slots that only instructions use, at offsets in one buffer. They share room in turn.
class Arena {
 public:
  Arena(const Schedule& schedule, const std::vector<ShortStep>& steps) {
    std::vector<bool> is_replaced(schedule.commands.size());
    std::map<int, const Instruction*> last_uses;
    for (const ShortStep& step : steps) {
      for (std::size_t i = step.first_command; i < step.end_command; ++i) is_replaced[i] = true;
      for (const Instruction& instruction : step.instructions) {
        for (const int slot : instruction.operands) last_uses[slot] = &instruction;
      }
    }
    for (std::size_t i = 0; i < is_replaced.size(); ++i) {
      if (is_replaced[i]) continue;
      for (const int slot : schedule.commands[i].slots_used()) last_uses.erase(slot);
    }
    for (const int slot : Schedule::slots_of(schedule.results)) last_uses.erase(slot);

    for (const ShortStep& step : steps) {
      for (const Instruction& instruction : step.instructions) {
        for (const int slot : instruction.operands) {
          if (last_uses.count(slot) != 0) place(slot, schedule.slots[slot]);
        }
        for (const int slot : instruction.operands) {
          const auto last = last_uses.find(slot);
          if (last == last_uses.end() || last->second != &instruction) continue;
          last_uses.erase(last);
          if (const auto offset = offset_of(slot)) {
            vacant_[schedule.slots[slot].bytes].push_back(*offset);
          }
        }
      }
    }
  }

  [[nodiscard]] std::size_t bytes() const { return std::max(bytes_, alignment); }

  [[nodiscard]] std::optional<std::size_t> offset_of(int slot) const {
    const auto found = offsets_.find(slot);
    return found == offsets_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void place(int number, const Schedule::Slot& slot) {
    if (slot.source != Schedule::Source::pool || slot.bytes > largest_in_arena ||
        offsets_.count(number) != 0) {
      return;
    }
    std::vector<std::size_t>& vacant = vacant_[slot.bytes];
    if (vacant.empty()) {
      vacant.push_back(bytes_);
      bytes_ += (slot.bytes + alignment - 1) / alignment * alignment;
    }
    offsets_[number] = vacant.back();
    vacant.pop_back();
  }

  std::map<int, std::size_t> offsets_;
  std::map<std::size_t, std::vector<std::size_t>> vacant_;  // By size.
  std::size_t bytes_ = 0;
};

// One launch of the script's kernel.
struct Passage {
  std::size_t command;  // The launch goes in front of this one.
  Index first_word;
  Index end_word;
  std::vector<int> writable;  // Slots, of which the arena's is the first.
  std::vector<int> read_only = {};
  Index rounds = 0;

  [[nodiscard]] bool has_room_for(const Instruction& instruction) const {
    const std::size_t buffers = std::max(writable.size(), read_only.size());
    return buffers + instruction.operands.size() <= Script::most_buffers &&
           rounds + instruction.rounds <= Script::most_rounds;
  }

  int argument_for(int slot, Schedule::Source source) {
    const bool is_read_only = source == Schedule::Source::given;
    std::vector<int>& slots = is_read_only ? read_only : writable;
    const auto place =
        static_cast<int>(std::find(slots.begin(), slots.end(), slot) - slots.begin());
    if (slots.begin() + place == slots.end()) slots.push_back(slot);
    return is_read_only ? -1 - place : place;
  }
};

// Encodes the instructions into `words`, and cuts them into launches.
std::vector<Passage> passages_for(const Schedule& schedule, const std::vector<ShortStep>& steps,
                                  const Arena& arena, int arena_slot,
                                  std::vector<std::uint64_t>& words) {
  std::vector<Passage> passages;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    bool continues = i > 0 && steps[i - 1].end_command == steps[i].first_command;
    for (const Instruction& instruction : steps[i].instructions) {
      if (!std::exchange(continues, true) || !passages.back().has_room_for(instruction)) {
        passages.push_back(
            {steps[i].first_command, static_cast<Index>(words.size()), 0, {arena_slot}});
      }
      Passage& passage = passages.back();
      std::vector<kernels::Place> places;
      for (const int slot : instruction.operands) {
        const std::optional<std::size_t> offset = arena.offset_of(slot);
        places.push_back({offset ? 0 : passage.argument_for(slot, schedule.slots[slot].source),
                          offset.value_or(0)});
      }
      Script::encode(instruction, places, words);
      passage.end_word = static_cast<Index>(words.size());
      passage.rounds += instruction.rounds;
    }
  }
  return passages;
}

int add_slot(Schedule& schedule, Schedule::Slot slot) {
  schedule.slots.push_back(std::move(slot));
  return static_cast<int>(schedule.slots.size()) - 1;
}

}  // namespace

Index launches_saved(const std::vector<ShortStep>& steps) {
  std::size_t saved = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const bool continues = i > 0 && steps[i - 1].end_command == steps[i].first_command;
    saved += steps[i].end_command - steps[i].first_command - (continues ? 0 : 1);
  }
  return static_cast<Index>(saved);
}

void merge_into_scripts(Schedule& schedule, const Script& script,
                        const std::vector<ShortStep>& steps) {
  Device& device = script.device();
  const Arena arena(schedule, steps);
  const int arena_slot = add_slot(schedule, {Schedule::Source::pool, arena.bytes(), nullptr});
  std::vector<std::uint64_t> words;
  const std::vector<Passage> passages = passages_for(schedule, steps, arena, arena_slot, words);

  const auto length = static_cast<Index>(words.size());
  const Buffer stored = device.allocate(Type::index, length);
  upload(device, {stored, Type::index, length}, words.data(), Layout::device);
  const int words_slot = add_slot(schedule, {Schedule::Source::given, stored->bytes, stored});
  std::size_t read_only = 0;
  std::size_t writable = 0;
  for (const Passage& passage : passages) {
    while (read_only < passage.read_only.size()) read_only += buffers_at_a_time;
    while (writable < passage.writable.size()) writable += buffers_at_a_time;
  }
  cl_kernel kernel = script.kernel(read_only, writable);

  const auto launch_of = [&](const Passage& passage) {
    Arguments arguments(stored, passage.first_word, passage.end_word,
                        script.may_warn() ? device.status_word() : nullptr);
    std::vector slots{words_slot};
    const auto add = [&](const std::vector<int>& used, std::size_t place) {
      // Each replay puts in the slot's own buffer.
      arguments.add(place < used.size() ? stored : nullptr);
      if (place < used.size()) slots.push_back(used[place]);
    };
    for (std::size_t place = read_only; place-- > 0;) add(passage.read_only, place);
    for (std::size_t place = 0; place < writable; ++place) add(passage.writable, place);
    return Schedule::Launch{&device,          device.programs().generation(),
                            kernel,           script.grid(passage.rounds),
                            arguments,        slots,
                            script.may_warn()};
  };
  std::vector<Schedule::Command> commands;
  auto passage = passages.begin();
  auto step = steps.begin();
  for (std::size_t i = 0; i < schedule.commands.size(); ++i) {
    for (; passage != passages.end() && passage->command == i; ++passage) {
      commands.push_back({launch_of(*passage), {}});
    }
    if (step != steps.end() && step->end_command == i) ++step;
    if (step == steps.end() || i < step->first_command) {
      commands.push_back(std::move(schedule.commands[i]));
    }
  }
  schedule.commands = std::move(commands);
}

}  // namespace clm::replay
