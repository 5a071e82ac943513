#pragma once

#include "sampler/chains.h"
#include "sampler/tuning.h"

namespace clm::sampler {

struct Settings {
  Index warmup;
  Index draws;  // That each chain keeps.
  Index thin;
  double acceptance;
  bool guesses_metric;  // If so, it is first refined from the starting points.
};

// One run: the warm-up, and then the draws. It can be left between any two iterations.
class Sampler {
 public:
  // The chains start at these whitened offsets, which are shortened where the density is far lower
  // there. `store` has room for an array of draws by chains by parameters.
  Sampler(Target& target, Bounds bounds, Metric metric, const Array& offsets, Stream stream,
          const Settings& settings, double* store);

  void advance_to(Index iteration);
  // Brings the draws that are still on the device into the store.
  void flush();

  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] Index stored_draws() const { return stored_; }
  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] double step_size() const { return tuning_.shared_step_size(); }
  // These two leave out the warm-up.
  [[nodiscard]] Index steps() const { return steps_; }
  [[nodiscard]] const Chains::Tally& tally() const { return tally_; }

 private:
  Chains::State dispersed(const Array& offsets);
  [[nodiscard]] Array for_each_chain(const std::vector<double>& values) const;
  void warm_up();
  void end_window(const Refinement& refinement);
  void sample();

  Settings settings_;
  Metric metric_;
  Chains chains_;
  Tuning tuning_;
  bool learns_correlations_;
  Stage observe_;
  Chains::State state_;
  Chains::Tally tally_;
  Array step_sizes_;
  Covariances sums_;  // Over the iterations of the window.
  Index window_ = 0;
  Index iterations_ = 0;
  Index steps_ = 0;
  Arrays pending_;
  double* store_;
  Index stored_ = 0;
};

}  // namespace clm::sampler
