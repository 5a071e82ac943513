#include "sampler/sampler.h"

#include <algorithm>

#include "graph/binding.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "runtime/session.h"
#include "sampler/arithmetic.h"

namespace clm::sampler {
namespace {

// A dense metric costs two products with it at each step.
constexpr Index most_dense_parameters = 512;
// Draws for each parameter: in the last window, which is kept, and in those that it corrects.
constexpr Index least_final_draws = 20;
constexpr Index least_window_draws = 3;
// Early on the chains may cover little of the target.
constexpr double widest_early_scale = 1000;
constexpr double widest_scale = 3;

constexpr int most_shortenings = 30;
constexpr Index most_pending_elements = Index{1} << 21;
constexpr std::size_t most_pending_draws = 64;

Covariances covariances_of(const Chains::State& state, bool is_dense) {
  return {covariance_of(state.positions, is_dense), covariance_of(state.gradients, is_dense)};
}

// The fields of Observation, one after another, and the sums of covariances with the new state's.
Arrays observed(const Arrays& inputs) {
  const Array& before = inputs[0];
  const Array& momenta = inputs[2];
  const Array& energy_errors = inputs[3];
  const Array mean = row_means(before);
  const Blocks offsets = inputs[1] - mean;
  const Array squared_distances = column_sums(square(before - mean));
  const Blocks slopes =
      (column_sums(square(offsets)) - squared_distances) * column_sums(offsets * momenta);
  const bool is_dense = inputs[6].shape().is_matrix();
  return {concatenate({energy_errors, squared_distances, slopes.whole()}),
          (inputs[6] + covariance_of(inputs[4], is_dense)).whole(),
          (inputs[7] + covariance_of(inputs[5], is_dense)).whole()};
}

}  // namespace

Sampler::Sampler(Target& target, Bounds bounds, Metric metric, const Array& offsets, Stream stream,
                 const Settings& settings, double* store)
    : settings_(settings),
      metric_(std::move(metric)),
      chains_(target, std::move(bounds), std::move(stream)),
      tuning_(offsets.rows(), offsets.columns(), settings.warmup, settings.acceptance),
      learns_correlations_(offsets.rows() > 1 && offsets.rows() <= most_dense_parameters &&
                           (offsets.columns() - 1) * tuning_.longest_window() >=
                               least_final_draws * offsets.rows()),
      observe_(observed),
      state_(dispersed(offsets)),
      tally_{number_like(0, state_.potentials),
             cast(number_like(0, state_.potentials), Type::integer)},
      step_sizes_(for_each_chain(tuning_.step_sizes())),
      sums_{number_like(0, metric_.root), number_like(0, metric_.root)},
      store_(store) {}

Array Sampler::for_each_chain(const std::vector<double>& values) const {
  return Array::uploaded(metric_.root.device(), values.data(), metric_.root.type(),
                         Shape::vector(static_cast<Index>(values.size())));
}

Chains::State Sampler::dispersed(const Array& offsets) {
  const Index size = offsets.rows();
  if (learns_correlations_ && !metric_.is_dense()) {
    const Array identity = linalg::identity(offsets.device(), offsets.type(), size, size);
    metric_.root = (identity * metric_.root).whole();
  }
  const auto potentials = [](const Chains::State& state) {
    return linalg::on_host(state.potentials);
  };
  Chains::State centre = chains_.state_at(number_like(0, offsets), metric_);
  // Well above the potentials of draws from a normal target, if the centre is its mode.
  const double highest = potentials(centre)[0] + 50 + 5 * static_cast<double>(size);
  std::vector<double> lengths(offsets.columns(), 1);
  for (int turn = 0; turn < most_shortenings; ++turn) {
    const Blocks positions = offsets * by_column(for_each_chain(lengths), offsets);
    Chains::State state = chains_.state_at(positions.whole(), metric_);
    const std::vector<double> found = potentials(state);
    if (*std::max_element(found.begin(), found.end()) < highest) return state;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] >= highest) lengths[i] /= 4;
    }
  }
  return centre;
}

void Sampler::advance_to(Index iteration) {
  while (iterations_ < iteration) {
    session().check_interrupt();
    iterations_ < settings_.warmup ? warm_up() : sample();
  }
}

void Sampler::warm_up() {
  if (iterations_ == 0 && settings_.guesses_metric) {
    sums_ = covariances_of(state_, metric_.is_dense());
    window_ = 1;
    end_window({false, widest_early_scale});
  }
  const Chains::Transition made =
      chains_.transition(state_, tally_, metric_, step_sizes_, tuning_.steps(iterations_));
  const Arrays seen =
      observe_({state_.positions, made.proposals, made.momenta, made.energy_errors,
                made.state.positions, made.state.gradients, sums_.positions, sums_.gradients});
  const std::vector<double> fields = linalg::on_host(seen[0]);
  const Index count = made.energy_errors.length();
  std::vector<Observation> observations(count);
  for (Index i = 0; i < count; ++i) {
    observations[i] = {fields[i], fields[count + i], fields[2 * count + i]};
  }
  tuning_.learn(iterations_, observations);
  state_ = made.state;
  sums_ = {seen[1], seen[2]};
  ++window_;
  step_sizes_ = for_each_chain(tuning_.step_sizes());
  if (tuning_.ends_window(iterations_ + 1)) {
    const bool has_enough = (count - 1) * window_ >= least_window_draws * made.proposals.rows();
    end_window({learns_correlations_ && has_enough,
                tuning_.is_early(iterations_ + 1) ? widest_early_scale : widest_scale});
  }
  ++iterations_;
}

void Sampler::end_window(const Refinement& refinement) {
  const auto mean = [&](const Array& sum) { return (sum / static_cast<double>(window_)).whole(); };
  Metric metric = metric_;
  const Array positions =
      refine(metric, state_.positions, {mean(sums_.positions), mean(sums_.gradients)}, refinement);
  state_ = chains_.state_at(positions, metric);
  metric_ = metric;
  sums_ = {number_like(0, metric.root), number_like(0, metric.root)};
  window_ = 0;
}

void Sampler::sample() {
  const Index steps = tuning_.steps(iterations_);
  const Chains::Transition made = chains_.transition(state_, tally_, metric_, step_sizes_, steps);
  if ((iterations_ + 1 - settings_.warmup) % settings_.thin == 0) {
    pending_.push_back(flat(chains_.draw(made.state, metric_)));
  }
  state_ = made.state;
  tally_ = made.tally;
  steps_ += steps;
  ++iterations_;
  if (pending_.size() >= most_pending_draws ||
      static_cast<Index>(pending_.size()) * state_.positions.length() >= most_pending_elements) {
    flush();
  }
}

void Sampler::flush() {
  if (pending_.empty()) return;
  const auto count = static_cast<Index>(pending_.size());
  const std::vector<double> values = linalg::on_host(transpose(bound(pending_, Binding::columns)));
  for (Index series = 0; series < state_.positions.length(); ++series) {
    std::copy_n(&values[series * count], count, store_ + series * settings_.draws + stored_);
  }
  stored_ += count;
  pending_.clear();
}

}  // namespace clm::sampler
