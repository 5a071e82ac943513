#pragma once

#include <vector>

#include "runtime/element.h"

namespace clm::sampler {

// What one transition of the warm-up showed of one chain.
struct Observation {
  double energy_error;
  double squared_distance;  // From the mean of the chains, whitened.
  // The slope, in the trajectory's duration, of the squared change in that: the ChEES criterion.
  double criterion_slope;
};

// The step sizes and the trajectory's length. At first the chains are far apart, and each finds its
// own step size over short trajectories. Then they share one, and the length follows the ChEES
// criterion of Hoffman, Radul and Sountsov (2021). In the end both are fixed at their averages.
class Tuning {
 public:
  Tuning(Index parameters, Index chains, Index warmup, double acceptance);

  [[nodiscard]] std::vector<double> step_sizes() const;
  [[nodiscard]] double shared_step_size() const { return step_size_; }
  // Lengths vary from one iteration to the next, since a fixed one can resonate with the target.
  [[nodiscard]] Index steps(Index iteration) const;

  void learn(Index iteration, const std::vector<Observation>& observations);

  // The metric is refined after these numbers of iterations.
  [[nodiscard]] bool ends_window(Index iterations) const;
  [[nodiscard]] bool is_early(Index iteration) const { return iteration < early_end_; }
  [[nodiscard]] Index longest_window() const { return last_window_end_ - middle_; }

 private:
  void learn_shared_step(Index iteration, const std::vector<Observation>& observations);
  void learn_duration(Index iteration, const std::vector<Observation>& observations);

  Index warmup_;
  Index early_end_;
  Index middle_;
  Index last_window_end_;
  double acceptance_;
  double step_size_;
  double duration_ = 2;          // The longest. About this is best for a standard normal.
  std::vector<double> factors_;  // Each chain's step size over the shared one.
  std::vector<int> rejections_;  // In a row.
  double mean_squared_slope_ = 0;
  Index averaged_ = 0;
  double log_step_sum_ = 0;
  double log_duration_sum_ = 0;
};

}  // namespace clm::sampler
