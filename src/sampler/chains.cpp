#include "sampler/chains.h"

#include <limits>

#include "graph/shorthand.h"
#include "runtime/session.h"
#include "sampler/arithmetic.h"

namespace clm::sampler {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double divergent_error = 1000;

Array kinetic_energies(const Blocks& momenta) { return column_sums(0.5 * square(momenta)); }

// Standard draws like `model`, and the counter after them.
std::pair<Array, Array> drawn_like(const Array& model, Distribution distribution,
                                   const Stream& stream) {
  const Array count = Array::constant(static_cast<double>(model.length()), Type::index);
  return {draws(distribution, stream, model.type(), model.length(), model.device())
              .reshaped(model.shape()),
          apply("offset", {stream.first_counter, count})};
}

}  // namespace

Chains::Chains(Target& target, Bounds bounds, Stream stream)
    : target_(target),
      bounds_(std::move(bounds)),
      stream_(std::move(stream)),
      evaluate_([this](const Arrays& inputs) -> Arrays {
        const State state = evaluated(inputs[0], {inputs[1], inputs[2]});
        return {state.potentials, state.gradients};
      }),
      start_([this](const Arrays& inputs) { return start(inputs); }),
      leap_([this](const Arrays& inputs) { return leap(inputs); }),
      finish_([this](const Arrays& inputs) { return finish(inputs); }),
      draw_([this](const Arrays& inputs) -> Arrays {
        return {transpose(bounds_(Metric{inputs[1], inputs[2]}.points(inputs[0])).points)};
      }) {}

// Leapfrog steps are reversible and keep volumes under any force that depends only on the position.
// So one that is not finite can be taken for 0, and only the last step needs the potential.
Chains::State Chains::evaluated(const Array& positions, const Metric& metric) {
  const Bounds::Mapped mapped = bounds_(metric.points(positions));
  auto [potentials, gradients] = target_(mapped.points);
  // A lone parameter is traced as R's single numbers are, in double.
  potentials = cast(potentials, positions.type());
  gradients = cast(gradients, positions.type());
  if (!bounds_.is_empty()) {
    potentials = (potentials - column_sums(mapped.log_jacobians)).whole();
    gradients = (chain(gradients, mapped.slopes) - mapped.log_jacobian_slopes).whole();
  }
  gradients = metric.whitened_gradients(gradients);
  return {positions, where(is_finite(potentials), potentials, infinity).whole(),
          where(is_finite(gradients), gradients, 0.0).whole()};
}

Chains::State Chains::state_at(const Array& positions, const Metric& metric) {
  const Arrays found = evaluate_({positions, metric.centre, metric.root});
  return {positions, found[0], found[1]};
}

// Fresh momenta, half a kick and the first move.
Arrays Chains::start(const Arrays& inputs) const {
  const Array& positions = inputs[0];
  const Array& gradients = inputs[1];
  const Array sizes = by_column(inputs[2], positions);
  const auto [fresh, counter] =
      drawn_like(positions, Distribution::normal, {stream_.key, inputs[3]});
  const Blocks momenta = fresh - 0.5 * sizes * gradients;
  return {(positions + sizes * momenta).whole(), momenta.whole(), kinetic_energies(fresh), counter};
}

Arrays Chains::leap(const Arrays& inputs) {
  const Array& positions = inputs[0];
  const Array sizes = by_column(inputs[2], positions);
  const Blocks momenta = inputs[1] - sizes * evaluated(positions, {inputs[3], inputs[4]}).gradients;
  return {(positions + sizes * momenta).whole(), momenta.whole()};
}

// The last half kick, and the Metropolis choice.
Arrays Chains::finish(const Arrays& inputs) const {
  const State from{inputs[0], inputs[1], inputs[2]};
  const State to{inputs[3], inputs[4], inputs[5]};
  const Tally tally{inputs[6], inputs[7]};
  const Array& first_kinetic = inputs[8];
  const Blocks momenta = inputs[9] - 0.5 * by_column(inputs[10], to.positions) * to.gradients;
  const auto [uniform, counter] =
      drawn_like(from.potentials, Distribution::uniform, {stream_.key, inputs[11]});

  const Blocks errors = map(
      "or_else",
      {(to.potentials - from.potentials) + (kinetic_energies(momenta) - first_kinetic), infinity});
  const Blocks chances = map("exp", {0.0 - map("pmax", {errors, 0.0})});
  const Blocks is_accepted = uniform < chances;
  const Array moves = by_column(is_accepted, to.positions);
  return {where(moves, to.positions, from.positions).whole(),
          where(is_accepted, to.potentials, from.potentials).whole(),
          where(moves, to.gradients, from.gradients).whole(),
          (tally.acceptance + chances).whole(),
          (tally.divergences + (errors > divergent_error)).whole(),
          momenta.whole(),
          errors.whole(),
          counter};
}

Chains::Transition Chains::transition(const State& from, const Tally& tally, const Metric& metric,
                                      const Array& step_sizes, Index steps) {
  const Arrays first = start_({from.positions, from.gradients, step_sizes, stream_.first_counter});
  Arrays moving{first[0], first[1]};
  for (Index step = 1; step < steps; ++step) {
    session().check_interrupt();
    moving = leap_({moving[0], moving[1], step_sizes, metric.centre, metric.root});
  }
  const State to = state_at(moving[0], metric);
  const Arrays last = finish_({from.positions, from.potentials, from.gradients, to.positions,
                               to.potentials, to.gradients, tally.acceptance, tally.divergences,
                               first[2], moving[1], step_sizes, first[3]});
  stream_.first_counter = last[7];
  return {{last[0], last[1], last[2]}, {last[3], last[4]}, to.positions, last[5], last[6]};
}

Array Chains::draw(const State& state, const Metric& metric) {
  return draw_({state.positions, metric.centre, metric.root})[0];
}

}  // namespace clm::sampler
