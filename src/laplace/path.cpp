#include "laplace/path.h"

#include <algorithm>
#include <climits>

#include "autodiff/derivatives.h"
#include "autodiff/tape.h"
#include "graph/assignment.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "laplace/sparsity.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::laplace {
namespace {

using autodiff::Tape;

// Third derivatives keep about a dozen arrays for each of the function's, for each colour, and may
// take a quarter of the memory.
constexpr double memory_factor = 48;
// Up to here, sweeps of their own fuse better than a batch.
constexpr Index most_seeds_in_turn = 2;

Array dot(const Array& first, const Array& second) {
  return reduce_all(apply("*", {flat(first), flat(second)}), Reducer::sum);
}

// To the caller this is a first derivative, with the usual slopes at kinks in the parameters. A
// kink that the effects meet has already made H unusable.
Array outer_gradient(Tape& tape, const Array& value) {
  tape.stop();
  tape.forget_inner_sweeps();
  return tape.vjp(value, number_like(1, value), Tape::Sweeps::one);
}

}  // namespace

Path::Path(Recording recording, Device& device)
    : player_(std::move(recording)),
      device_(device),
      type_(player_.recording().values[player_.recording().inputs[0].value].type),
      order_(static_cast<int>(player_.recording().inputs[0].shape.length())) {}

std::optional<double> Path::value(const Point& point) {
  const replay::Outcome outcome = player_.run({point.effects, point.parameters});
  const auto* results = std::get_if<Arrays>(&outcome);
  return results != nullptr ? std::optional(results->front().number()) : std::nullopt;
}

Index Path::round_width(Index colours) const {
  const Recording& recording = player_.recording();
  const std::vector<bool> carries = carriers_of_effects(recording);
  Index longest = order_;
  Index total = order_;
  for (const Recording::Step& step : recording.steps) {
    for (const auto& [value, shape] : step.outputs) {
      if (!carries[value]) continue;
      longest = std::max(longest, shape.length());
      total += shape.length();
    }
  }
  const Description& description = device_.description();
  const auto fitting =
      static_cast<Index>(static_cast<double>(device_.pool().limit()) / memory_factor /
                         static_cast<double>(bytes_of(type_, total)));
  const Index most =
      std::min({fitting, INT_MAX / longest,
                static_cast<Index>(description.max_buffer / bytes_of(Type::index, longest))});
  return even_piece(colours, description.tuned("laplace.colours", std::max<Index>(most, 1)), 1);
}

Path::Analysis& Path::analysis() {
  if (analysis_) return *analysis_;
  Neighbours neighbours = hessian_sparsity(player_.recording(), device_);
  const auto unmet = std::find_if(neighbours.begin(), neighbours.end(),
                                  [](const std::vector<int>& row) { return row.empty(); });
  std::optional<int> flat_effect;
  if (unmet != neighbours.end()) flat_effect = static_cast<int>(unmet - neighbours.begin());

  const Colouring colouring = coloured(std::move(neighbours), order_);
  const std::vector<Entry>& entries = colouring.entries;
  const Index width = round_width(colouring.count);
  std::vector<Round> rounds;
  for (auto first = entries.begin(); first != entries.end();) {
    const Index base = static_cast<Index>(rounds.size()) * width;
    const auto seed_of = [&](const Entry& entry) { return colouring.colours[entry.column] - base; };
    const auto last = std::partition_point(
        first, entries.end(), [&](const Entry& entry) { return seed_of(entry) < width; });
    rounds.push_back(
        {first - entries.begin(), uploaded_positions(device_, last - first, [&](Index i) {
           return first[i].row + seed_of(first[i]) * order_;
         })});
    first = last;
  }
  std::vector<Index> diagonal(order_);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].row == entries[i].column) diagonal[entries[i].row] = static_cast<Index>(i);
  }
  std::unique_ptr<Factor> factor = block_factor(entries, order_, type_, device_);
  if (!factor) factor = sparse_factor(entries, order_, type_, device_);
  const Sparsity sparsity{factor->form(), 2 * static_cast<Index>(entries.size()) - order_,
                          colouring.count};
  const Shape shape = Shape::vector(order_);
  return analysis_.emplace(
      Analysis{Array::uploaded(device_, colouring.colours.data(), Type::integer, shape), width,
               std::move(rounds), Array::uploaded(device_, diagonal.data(), Type::index, shape),
               std::move(factor), flat_effect, sparsity});
}

// A column for each colour of the round, with 1 in the rows of that colour.
Array Path::seeds(std::size_t round) {
  const Index width = analysis().width;
  const Array wanted = shifted(column_numbers(device_, Shape::matrix(order_, width)),
                               static_cast<double>(round) * static_cast<double>(width));
  return cast(apply("==", {analysis().colours, wanted}), type_);
}

Array Path::joint(const Point& point) const {
  Batch batch{device_, 1};
  const std::vector inputs{Slices::shared(point.effects), Slices::shared(point.parameters)};
  return apply_steps(player_.recording(), inputs, batch, Guards::known_to_hold).front().array();
}

Array Path::effects_gradient(const Point& point) const {
  const auto of_effects = [&](const Array& effects) { return joint({effects, point.parameters}); };
  return autodiff::pending_gradient(point.effects, of_effects);
}

Path::Expansion Path::products_in_turn(const Point& point, const Array& seeds) const {
  Tape tape(point.effects);
  const Array gradient = effects_gradient({tape.parameters(), point.parameters});
  tape.stop();
  Arrays columns;
  for (Index j = 0; j < seeds.columns(); ++j) {
    session().check_interrupt();
    columns.push_back(tape.vjp(gradient, slice(seeds, j * order_, order_), Tape::Sweeps::many));
  }
  return {gradient, bound(columns, Binding::columns)};
}

// In a batch, the steps that no seed reaches are taken once, and the rest once for all the seeds.
Path::Expansion Path::products(const Point& point, const Array& seeds, bool batches) const {
  if (!batches || seeds.columns() <= most_seeds_in_turn) return products_in_turn(point, seeds);
  const Recording one = record(
      {point.effects, point.parameters, number_like(1, point.effects)}, [&](const Arrays& given) {
        // Under a tape, rules take the forms that can be differentiated again.
        const Tape outer(given[1]);
        const auto [gradient, product] = products_in_turn({given[0], outer.parameters()}, given[2]);
        return Arrays{gradient, product};
      });
  if (!one.obstacle.empty()) fail(ErrorKind::unsupported, "gpuOptim", "`fn` ", one.obstacle);
  Batch batch{device_, seeds.columns()};
  const std::vector inputs{Slices::shared(point.effects), Slices::shared(point.parameters),
                           Slices(seeds, point.effects.shape())};
  const std::vector<Slices> results = apply_steps(one, inputs, batch, Guards::checked);
  if (!batch.failures.empty())
    fail(ErrorKind::unsupported, "gpuOptim", "a step of a batch may fail");
  return {results[0].array(), results[1].columns(batch.count)};
}

Path::Arrays Path::run(SeededProgram& seeded, const Arrays& inputs,
                       const std::function<Arrays(const Arrays&)>& body) {
  try {
    return seeded.program.run(inputs, body);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported || !std::exchange(seeded.batches, false)) throw;
  }
  return seeded.program.run(inputs, body);
}

Path::Expansion Path::expansion(const Point& point) {
  const auto body = [&](const Arrays& given) {
    const auto [gradient, columns] = products({given[0], given[1]}, given[2], expanding_.batches);
    return Arrays{gradient, columns};
  };
  const std::vector<Round>& rounds = analysis().rounds;
  Arrays results;
  Arrays parts;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    session().check_interrupt();
    results = run(expanding_, {point.effects, point.parameters, seeds(i)}, body);
    parts.push_back(gather(results[1], rounds[i].places));
    parts.back().compute();
  }
  return {results[0], concatenate(parts)};
}

Point Path::trace_gradient(const Point& point, const Array& weights) {
  const Index parameters = point.parameters.length();
  const auto parts_of = [&](const Array& x) {
    return Point{slice(x, 0, order_), slice(x, order_, parameters)};
  };
  const auto body = [&](const Arrays& given) {
    Tape tape(given[0]);
    const Array columns = products(parts_of(tape.parameters()), given[1], tracing_.batches).hessian;
    return Arrays{outer_gradient(tape, dot(columns, given[2]))};
  };
  // An entry off the diagonal counts twice in the trace.
  const Array on_diagonal = gather(weights, diagonal());
  const Array counted = assign(weights, Selection::listed(diagonal(), false),
                               apply("*", {on_diagonal, number_like(0.5, on_diagonal)}));
  const Array x = concatenate({point.effects, point.parameters});
  const std::vector<Round>& rounds = analysis().rounds;
  Array total = number_like(0, x);
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    session().check_interrupt();
    const auto& [first_entry, places] = rounds[i];
    const Array own_seeds = seeds(i);
    const Array spread = assign(number_like(0, own_seeds), Selection::listed(places, false),
                                slice(counted, first_entry, places.length()));
    total = apply("+", {total, run(tracing_, {x, own_seeds, spread}, body).front()});
    total.compute();
  }
  return parts_of(total);
}

Array Path::shifted_gradient(const Point& point, const Array& shift) {
  const auto body = [&](const Arrays& given) {
    Tape tape(given[1]);
    const Point traced{given[0], tape.parameters()};
    const Array value = joint(traced).reshaped({});
    return Arrays{
        outer_gradient(tape, apply("-", {value, dot(effects_gradient(traced), given[2])}))};
  };
  return shifting_.run({point.effects, point.parameters, shift}, body).front();
}

Array Path::cross_derivative(const Point& point, const Array& direction) {
  const auto body = [&](const Arrays& given) {
    Tape tape(given[0]);
    const Array slopes = autodiff::pending_gradient(given[1], [&](const Array& parameters) {
      return joint({tape.parameters(), parameters});
    });
    tape.stop();
    return Arrays{tape.vjp(slopes, given[2], Tape::Sweeps::one)};
  };
  return crossing_.run({point.effects, point.parameters, direction}, body).front();
}

}  // namespace clm::laplace
