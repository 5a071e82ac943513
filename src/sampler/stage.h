#pragma once

#include "replay/player.h"

namespace clm::sampler {

using Arrays = std::vector<Array>;

// A function that is called again and again on arrays of the same shapes. It is replayed whenever
// a recording of it holds, and otherwise runs as written.
class Stage {
 public:
  explicit Stage(std::function<Arrays(const Arrays&)> body) : body_(std::move(body)) {}

  // The results are queued and not waited for.
  Arrays operator()(const Arrays& inputs);

 private:
  std::function<Arrays(const Arrays&)> body_;
  std::optional<replay::Player> player_;
  Index calls_ = 0;
  Index next_recording_ = 1;
  Index credit_ = 0;
};

}  // namespace clm::sampler
