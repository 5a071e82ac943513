#pragma once

#include "replay/schedule.h"

namespace clm::replay {

class Capture;

// Runs a recording on new inputs. At first it applies the primitives again, and tells the planner
// who will read each value. Then it captures the commands that this comes to, and from there on
// only queues those, with runs of short steps as scripts.
class Player {
 public:
  explicit Player(Recording recording);
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] bool has_schedule() const { return schedule_ != nullptr; }

  // The inputs must be like those that were recorded. The results are queued and not waited for.
  Outcome run(std::vector<Array> inputs);

 private:
  struct Use {
    int readers = 0;
    std::size_t last_step = 0;  // One past the end for a result.
  };

  Outcome apply_steps(const std::vector<Array>& inputs, Capture* capture) const;

  Recording recording_;
  std::vector<Use> uses_;
  std::shared_ptr<const Schedule> schedule_;
  bool is_schedule_final_ = false;
  Index runs_ = 0;
  Index next_capture_ = 2;
  Index launches_saved_ = 0;  // By scripts, in each replay.
};

}  // namespace clm::replay
