#pragma once

#include <map>
#include <string>

#include "kernels/task.h"

// A script is a list of instructions that one work-group carries out in turn, in one launch. Each
// calls a routine of the kernel, so the turns of a loop share their code.
namespace clm::kernels {

struct Instruction {
  int routine;
  std::vector<int> operands;  // Buffers, by the caller's numbers.
  std::vector<std::uint64_t> numbers;
  Index rounds;  // About how often a work-item loops.
};

// Where an operand lies in one launch.
struct Place {
  int argument;        // From 0 up among the writable buffers, or from -1 down among the others.
  std::size_t offset;  // In bytes.
};

// The routines of one kernel.
class Script {
 public:
  // Of each kind. With the other arguments, they fit the 1,024 bytes that every device allows.
  static constexpr std::size_t most_buffers = 60;
  // For one launch. Mesa's CPU driver ends a work-item's loops after 65,535 rounds in all.
  static constexpr Index most_rounds = 50000;

  explicit Script(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }

  // Nothing if the kernel would then take too long to compile. `number` numbers each buffer.
  std::optional<std::vector<Instruction>> instructions_for(
      const std::vector<Task>& tasks, const std::function<int(const Buffer&)>& number);

  static void encode(const Instruction& instruction, const std::vector<Place>& places,
                     std::vector<std::uint64_t>& words);

  // Its arguments are the words, the range of them to carry out, the status word, and the buffers
  // in the order of their numbers. If a launch fails, the writable ones count as lost.
  [[nodiscard]] cl_kernel kernel(std::size_t read_only, std::size_t writable) const;
  [[nodiscard]] Grid grid(Index rounds) const;
  [[nodiscard]] bool may_warn() const;

 private:
  struct Routine {
    Expression expression;  // Without buffers.
    std::optional<Reducer> reducer;
  };

  [[nodiscard]] Index group_size() const;
  std::optional<int> routine_for(const Task& task);

  Device& device_;
  std::vector<Routine> routines_;
  std::map<std::string, int> routine_numbers_;
  std::size_t steps_ = 0;
};

}  // namespace clm::kernels
