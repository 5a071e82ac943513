#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "graph/primitive.h"
#include "graph/tracing.h"

namespace clm {

// What a function did to its inputs, as a straight list of steps over numbered values. On other
// inputs of the same shapes and types it would do the same, as long as every guard holds.
struct Recording {
  // An input, the output of a step, or an array that the function had from elsewhere.
  struct Value {
    Type type;
    Index length;
    NodePtr captured;  // Null for the first two.
  };

  struct Operand {
    int value;
    Shape shape;
  };

  // A primitive that was applied or, with none, a guard: the function read the elements of the one
  // input, so the steps that follow are right only for the same elements.
  struct Step {
    std::shared_ptr<const Primitive> primitive;
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;
    std::vector<char> expected;  // In the device's layout.

    [[nodiscard]] bool is_guard() const { return primitive == nullptr; }
  };

  std::vector<Value> values;
  std::vector<Operand> inputs;
  std::vector<Step> steps;  // Only those that a guard, a result or a possible error depends on.
  std::vector<Operand> results;
  // If not empty, the steps do not stand for the function. It completes "The function ...".
  std::string obstacle;
};

// Records for as long as it lives, while the work is done as ever. Work that depends on no input is
// not recorded: its results are captured. An outer recorder or tape sees nothing meanwhile, and
// work on its arrays is recorded too, so that it sees that work when the recording is replayed.
class Recorder {
 public:
  static inline Recorder* active = nullptr;

  Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { active = outer_; }

  // Gives the array that the function is to use in place of `x`.
  Array add_input(const Array& x);
  Recording finish(const std::vector<Array>& results);

  // Whether it may have another value in a replay.
  [[nodiscard]] bool varies(const NodePtr& node) const;
  [[nodiscard]] bool any_varies(const std::vector<Array>& arrays) const;

  // The graph calls these.
  void note(const std::shared_ptr<const Primitive>& primitive, const std::vector<Array>& inputs,
            const std::vector<Array>& outputs);
  void note_copy(const Array& original, const Array& copy);
  void note_download(const Array& array);
  void note_obstacle(std::string obstacle);

 private:
  Recording::Operand operand_for(const Array& array);
  Recording::Operand add_value(const Array& array, NodePtr captured);

  Recorder* outer_;
  bool is_under_tape_;
  Untraced untraced_;
  Recording recording_;
  // Ordered by owner, so a node that dies is not mistaken for a later one at its address.
  std::map<std::weak_ptr<Node>, int, std::owner_less<>> numbers_;
};

// `function` is called once, with stand-ins for the inputs.
Recording record(const std::vector<Array>& inputs,
                 const std::function<std::vector<Array>(const std::vector<Array>&)>& function);

// How many of the steps that were ever recorded may warn of their data.
std::uint64_t recorded_warnings();

inline bool is_recorded(const Array& array) {
  return Recorder::active != nullptr && Recorder::active->varies(array.node());
}

// A single number that a tape or a recorder follows must stay on the device.
inline bool is_followed(const Array& array) { return is_traced(array) || is_recorded(array); }

// While one exists, nothing is recorded. For the insides of primitives.
class Unrecorded {
 public:
  Unrecorded() : paused_(std::exchange(Recorder::active, nullptr)) {}
  // For code that is no primitive and takes the elements of `node`.
  explicit Unrecorded(const NodePtr& node);
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;
  ~Unrecorded() { Recorder::active = paused_; }

  [[nodiscard]] Recorder* paused() const { return paused_; }

 private:
  Recorder* paused_;
};

}  // namespace clm
