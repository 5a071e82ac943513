#pragma once

#include "graph/recording.h"

namespace clm::sampler {

// The user's function and its gradient, for all chains. A recording of one point is taken by all
// the chains that follow its path. Those that branch off get recordings of their own, and any that
// are left are evaluated one at a time.
class Target {
 public:
  // Both take points on the host, one after another.
  struct Function {
    // With one input, and the value and the gradient for results. There may be none.
    std::function<std::optional<Recording>(const std::vector<double>& point)> record;
    // For each point, its value and then its gradient.
    std::function<std::vector<double>(const std::vector<double>& points)> evaluate;
  };

  struct Evaluation {
    Array values;
    Array gradients;
  };

  Target(Function function, const Array& start);

  // `points` has a column for each chain. Under a recorder this takes only the first path, and is
  // an obstacle unless all the chains stay on it.
  Evaluation operator()(const Array& points);

  // A power of two that keeps the device busy and within its memory.
  [[nodiscard]] Index suited_chains(const Device& device) const;

 private:
  bool add_path(const Array& point);

  Function function_;
  std::vector<Recording> paths_;
  int attempts_ = 0;
};

}  // namespace clm::sampler
