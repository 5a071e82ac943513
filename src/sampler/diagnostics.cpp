#include "sampler/diagnostics.h"

#include <algorithm>
#include <cmath>

#include "graph/binding.h"
#include "graph/shorthand.h"
#include "graph/sorting.h"
#include "linalg/matrices.h"
#include "runtime/session.h"
#include "sampler/arithmetic.h"
#include "statistics/ranks.h"

namespace clm::sampler {
namespace {

using Numbers = std::vector<double>;

constexpr Index shortest_half = 3;
constexpr Index first_lags = 8;
// Ranking takes this much room.
constexpr Index bytes_per_element = 256;
constexpr Index largest_block = Index{1} << 24;

Array in_columns(const Array& x, Index rows) {
  return x.reshaped(Shape::matrix(rows, x.length() / rows));
}

Array centred(const Array& x) { return (x - by_column(column_means(x), x)).whole(); }

Array column_variances(const Array& x) {
  return (column_sums(square(centred(x))) / static_cast<double>(x.rows() - 1)).whole();
}

Array quantiles(const Array& sorted, double probability) {
  const double place = probability * static_cast<double>(sorted.rows() - 1);
  const auto row = [&](double number) {
    return view(sorted, {static_cast<Index>(number), sorted.rows()},
                Shape::vector(sorted.columns()));
  };
  const Array below = row(std::floor(place));
  return (below + (place - std::floor(place)) * (row(std::ceil(place)) - below)).whole();
}

Array normal_scores(const Array& x) {
  const auto count = static_cast<double>(x.rows());
  const Array ranks = statistics::column_ranks(x).reshaped(x.shape());
  const Blocks shares =
      map("pmin", {(ranks - 0.375) / (count + 0.25), 1 - linalg::epsilon_of(x.type())});
  return statistics::evaluated(map("qnorm", {shares, 0.0, 1.0, 1.0, 0.0})).whole();
}

// For each column, whose `groups` equal stretches are compared.
Numbers rhats(const Array& x, Index groups) {
  const Array stretches = in_columns(x, x.rows() / groups);
  const Array between = column_variances(in_columns(column_means(stretches), groups));
  const Array within = column_means(in_columns(column_variances(stretches), groups));
  const double share = 1 - 1 / static_cast<double>(stretches.rows());
  return linalg::on_host(map("sqrt", {share + between / within}).whole());
}

// Geyer's initial monotone sequence. There is no answer if it needs more lags.
std::optional<double> autocorrelation_time(const Numbers& correlations, Index length) {
  double sum = 0;
  double least = INFINITY;
  for (Index lag = 0; lag + 1 < static_cast<Index>(correlations.size()); lag += 2) {
    const double pair = correlations[lag] + correlations[lag + 1];
    if (std::isnan(pair)) return pair;
    if (pair <= 0 || lag + 5 >= length) {
      return 2 * sum - 1 + (pair >= 0 ? correlations[lag] : std::max(correlations[lag], 0.0));
    }
    least = std::min(least, pair);
    sum += least;
  }
  return std::nullopt;
}

// For each column, which is chains of `length` one after another. Lags are taken in ever larger
// rounds, since chains that mix need only the first few.
Numbers effective_sizes(const Array& x, Index length) {
  const Array chains = in_columns(x, length);
  const Index count = x.rows() / length;
  const Index size = x.columns();
  const Numbers between =
      linalg::on_host(column_variances(in_columns(column_means(chains), count)));
  const Array offsets = centred(chains);
  offsets.compute();
  const auto autocovariances = [&](Index lag) {
    const auto rows = [&](Index first) {
      return linalg::submatrix(offsets, first, 0, length - lag, offsets.columns());
    };
    Array sums = column_sums(in_columns((rows(0) * rows(lag)).whole(), (length - lag) * count));
    sums.compute();
    return sums;
  };

  const auto total = static_cast<double>(x.rows());
  Numbers variances;
  std::vector<Numbers> correlations(size, {1.0});
  Numbers sizes(size);
  for (Index first = 0, end = 0; first < length; first = end) {
    session().check_interrupt();
    end = std::min(length, std::max(first_lags, 2 * first));
    std::vector<Array> round;
    for (Index lag = first; lag < end; ++lag) round.push_back(autocovariances(lag));
    const Numbers sums = linalg::on_host(concatenate(round));
    if (first == 0) variances.assign(sums.begin(), sums.begin() + size);
    bool is_done = true;
    for (Index j = 0; j < size; ++j) {
      const double within = variances[j] / (total - static_cast<double>(count));
      const double pooled = variances[j] / total + between[j];
      for (Index lag = std::max<Index>(first, 1); lag < end; ++lag) {
        correlations[j].push_back(1 - (within - sums[(lag - first) * size + j] / total) / pooled);
      }
      const std::optional<double> time = autocorrelation_time(correlations[j], length);
      is_done = is_done && time;
      sizes[j] = total / std::max(time.value_or(NAN), 1 / std::log10(total));
    }
    if (is_done) break;
  }
  return sizes;
}

// The first halves of all the chains and then the second, without the middle draw of an odd number.
Array split_chains(const Array& x, Index length) {
  const Index half = length / 2;
  const Shape shape = Shape::matrix(x.rows() / length * half, x.columns());
  return bound({view(x, Mapping::block(0, half, length), shape),
                view(x, Mapping::block(length - half, half, length), shape)},
               Binding::rows);
}

void summarise_block(const Array& x, const Draws& draws, Summary* summaries) {
  const auto set = [&](double Summary::*field, const Numbers& values) {
    for (Index j = 0; j < x.columns(); ++j) summaries[j].*field = values[j];
  };
  const Array sorted = gather(x, shifted(order_in_columns(x, {}), -1)).reshaped(x.shape());
  const Array lower = quantiles(sorted, 0.05);
  const Array median = quantiles(sorted, 0.5);
  const Array upper = quantiles(sorted, 0.95);
  set(&Summary::lower, linalg::on_host(lower));
  set(&Summary::median, linalg::on_host(median));
  set(&Summary::upper, linalg::on_host(upper));
  // About the median, so that a constant has itself for its mean.
  const Array offsets = (x - by_column(median, x)).whole();
  set(&Summary::mean, linalg::on_host((median + column_means(offsets)).whole()));
  set(&Summary::deviation, linalg::on_host(map("sqrt", {column_variances(offsets)}).whole()));

  const Index half = draws.length / 2;
  if (half < shortest_half) return;
  const Array halves = split_chains(x, draws.length);
  const Array scores = normal_scores(halves);
  const Array folded = map("abs", {halves - by_column(median, halves)}).whole();
  const Numbers of_location = rhats(scores, 2 * draws.superchains);
  const Numbers of_scale = rhats(normal_scores(folded), 2 * draws.superchains);
  const auto tail_sizes = [&](const Array& quantile) {
    const Blocks is_below = map("<=", {halves, by_column(quantile, halves)});
    return effective_sizes(cast(is_below.whole(), x.type()), half);
  };
  const Numbers below = tail_sizes(lower);
  const Numbers above = tail_sizes(upper);
  set(&Summary::bulk_size, effective_sizes(scores, half));
  for (Index j = 0; j < x.columns(); ++j) {
    summaries[j].rhat = std::fmax(of_location[j], of_scale[j]);
    summaries[j].tail_size = std::fmin(below[j], above[j]);
  }
}

}  // namespace

std::vector<Summary> summarise(const Draws& draws, Device& device, Type type) {
  const Index rows = draws.length * draws.chains;
  const Index room =
      std::min(largest_block, static_cast<Index>(device.pool().limit()) / bytes_per_element);
  const Index block = std::max<Index>(1, room / rows);
  std::vector<Summary> summaries(draws.parameters, {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN});
  for (Index first = 0; first < draws.parameters; first += block) {
    const Shape shape = Shape::matrix(rows, std::min(block, draws.parameters - first));
    summarise_block(Array::uploaded(device, draws.values + first * rows, type, shape), draws,
                    &summaries[first]);
  }
  return summaries;
}

}  // namespace clm::sampler
