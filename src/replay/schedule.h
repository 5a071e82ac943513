#pragma once

#include <optional>
#include <variant>

#include "graph/recording.h"

namespace clm::replay {

// The elements that the guards read, one after another, up to and including one that did not hold.
using Miss = std::vector<char>;
using Outcome = std::variant<std::vector<Array>, Miss>;

// Reads `found` for a guard and adds it to `read`. Gives whether it is what was expected.
bool holds(const Recording::Step& guard, const Array& found, Miss& read);

// The commands that a replay came to, which can be queued again without planning. Buffers go by
// numbered slots, and are taken from the pool at their first use and given back after their last.
struct Schedule {
  enum class Source : std::uint8_t { pool, tickets, given };

  struct Slot {
    Source source;
    std::size_t bytes;
    Buffer kept;  // If it holds the same in every replay.
  };

  // An array in a slot, or else a captured one.
  struct Operand {
    int slot;
    Device* device;
    Type type;
    Shape shape;
    NodePtr captured;
  };

  struct Launch {
    Device* device;
    int generation;  // Of the device's programs.
    cl_kernel kernel;
    Grid grid;
    Arguments arguments;
    std::vector<int> slots;  // For each buffer of the arguments.
    bool may_warn;
  };

  // A guard or an immediate primitive, which may wait for the device and decide what to do.
  struct Call {
    const Recording::Step* step;
    std::vector<Operand> inputs;
    std::vector<std::optional<int>> output_slots;  // None for an output that is not used.
  };

  struct Command {
    std::variant<Launch, Call> action;
    std::vector<int> last_uses;

    [[nodiscard]] std::vector<int> slots_used() const;  // But for a call's outputs.
  };

  std::vector<Slot> slots;
  std::vector<int> input_slots;
  std::vector<Command> commands;
  std::vector<Operand> results;

  static std::vector<int> slots_of(const std::vector<Operand>& operands);

  // False if its kernels are gone, or if inputs that shared a buffer no longer do.
  [[nodiscard]] bool suits(const std::vector<Array>& inputs) const;
  [[nodiscard]] Outcome run(const std::vector<Array>& inputs) const;
};

}  // namespace clm::replay
