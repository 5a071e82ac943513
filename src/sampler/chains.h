#pragma once

#include "graph/random.h"
#include "sampler/bounds.h"
#include "sampler/metric.h"
#include "sampler/stage.h"
#include "sampler/target.h"

namespace clm::sampler {

// Chains of Hamiltonian Monte Carlo, which all take the same number of leapfrog steps.
class Chains {
 public:
  // Whitened, with a column for each chain.
  struct State {
    Array positions;
    Array potentials;  // Inf where there is no density.
    Array gradients;
  };

  // Each has an element for each chain.
  struct Tally {
    Array acceptance;
    Array divergences;
  };

  struct Transition {
    State state;
    Tally tally;
    Array proposals;
    Array momenta;  // At the proposals.
    Array energy_errors;
  };

  Chains(Target& target, Bounds bounds, Stream stream);
  Chains(const Chains&) = delete;
  Chains& operator=(const Chains&) = delete;

  State state_at(const Array& positions, const Metric& metric);
  // Adds to the tally. With a target that has one path, nothing is waited for.
  Transition transition(const State& from, const Tally& tally, const Metric& metric,
                        const Array& step_sizes, Index steps);
  // The user's parameters, with a row for each chain.
  Array draw(const State& state, const Metric& metric);

 private:
  State evaluated(const Array& positions, const Metric& metric);
  [[nodiscard]] Arrays start(const Arrays& inputs) const;
  Arrays leap(const Arrays& inputs);
  [[nodiscard]] Arrays finish(const Arrays& inputs) const;

  Target& target_;
  Bounds bounds_;
  Stream stream_;
  Stage evaluate_;
  Stage start_;
  Stage leap_;
  Stage finish_;
  Stage draw_;
};

}  // namespace clm::sampler
