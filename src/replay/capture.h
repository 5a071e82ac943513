#pragma once

#include <map>

#include "replay/scripting.h"
#include "runtime/queue_observer.h"

namespace clm::replay {

// Makes a schedule of the commands that are queued in its lifetime. It gives up if anything but our
// own launches happens outside a call, as when a CPU device hands a product to the host's BLAS.
class Capture final : private QueueObserver, private kernels::TaskObserver {
 public:
  Capture(const Recording& recording, const std::vector<Array>& inputs, bool expects_scripts);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { stop_observing(); }

  // A guard or an immediate primitive comes between these two. The second takes the outputs that
  // are used.
  void begin_call(const Recording::Step& step, const std::vector<Array>& inputs);
  void end_call(const std::vector<std::optional<Array>>& outputs);

  [[nodiscard]] Index launches_that_scripts_save() const { return launches_saved(short_steps_); }
  std::optional<Schedule> finish(const std::vector<Array>& results, bool uses_scripts);

 private:
  static constexpr int made_in_call = -1;

  void note_allocation(const Buffer& buffer) override;
  void note_launch(Device& device, cl_kernel kernel, const Grid& grid,
                   const Arguments& arguments) override;
  void note_other_work() override;
  void launch_in_place_of(Device& device, const std::vector<kernels::Task>& tasks,
                          const std::function<void()>& launch) override;
  void stop_observing();

  int add_slot(const Buffer& buffer, Schedule::Source source, bool is_kept = false);
  int slot_of(const Buffer& buffer);
  std::vector<Schedule::Operand> operands_for(const std::vector<Recording::Operand>& recorded,
                                              const std::vector<Array>& arrays);
  void find_last_uses();

  const Recording& recording_;
  QueueObserver* outer_queue_observer_ = nullptr;
  TaskObserver* outer_task_observer_ = nullptr;
  Schedule schedule_;
  std::map<std::weak_ptr<const Allocation>, int, std::owner_less<>> slots_;
  std::optional<Schedule::Call> call_;
  std::vector<Buffer> guarded_;  // Inputs of the call that it must not overwrite.
  std::optional<kernels::Script> script_;
  std::vector<ShortStep> short_steps_;
  bool expects_scripts_;
  bool is_in_short_step_ = false;
  bool has_given_up_ = false;
};

}  // namespace clm::replay
