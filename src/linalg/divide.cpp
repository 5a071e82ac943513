#include "linalg/divide.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/secular.h"
#include "linalg/lapack.h"
#include "runtime/session.h"

namespace clm::linalg {
namespace {

using kernels::Arrow;
using kernels::Side;

constexpr Index largest_part = 48;
constexpr double deflated_roundings = 4;

template <typename Place, typename Before>
std::vector<Place> sorted_places(std::size_t count, const Before& before) {
  std::vector<Place> places(count);
  std::iota(places.begin(), places.end(), 0);
  std::stable_sort(places.begin(), places.end(), before);
  return places;
}

// The matrix has `poles` on its diagonal and `weights` in row `middle`, whose pole is 0. There may
// be one more weight than poles. A pole is set aside, as a singular value already, if its weight is
// negligible or can be rotated into that of an equal pole.
Arrow deflated(const std::vector<double>& poles, std::vector<double> weights, int middle,
               double tolerance) {
  Arrow arrow;
  const auto rotate = [&](int emptied, int kept) {
    const double length = std::hypot(weights[emptied], weights[kept]);
    arrow.rotations.push_back({emptied, kept, length == 0 ? 1 : weights[kept] / length,
                               length == 0 ? 0 : weights[emptied] / length});
    weights[kept] = length;
  };
  const auto extra = static_cast<int>(poles.size());
  arrow.has_extra_column = weights.size() > poles.size();
  if (arrow.has_extra_column) rotate(extra, middle);
  if (std::abs(weights[middle]) < tolerance) weights[middle] = tolerance;

  std::vector<int>& kept = arrow.places = {middle};
  std::vector<int> aside;
  for (const int place :
       sorted_places<int>(poles.size(), [&](int a, int b) { return poles[a] < poles[b]; })) {
    if (place == middle) continue;
    if (std::abs(weights[place]) <= tolerance) {
      aside.push_back(place);
    } else if (kept.size() > 1 && poles[place] - poles[kept.back()] <= tolerance) {
      rotate(kept.back(), place);
      aside.push_back(std::exchange(kept.back(), place));
    } else {
      kept.push_back(place);
    }
  }
  for (const int place : kept) {
    arrow.poles.push_back(place == middle ? 0 : std::max(poles[place], tolerance / 2));
    arrow.weights.push_back(weights[place]);
  }
  if (arrow.has_extra_column) aside.push_back(extra);
  arrow.places.insert(arrow.places.end(), aside.begin(), aside.end());
  return arrow;
}

// Solves runs of the rows of a bidiagonal matrix. All but the last run have one more column than
// rows, and so a last right vector with no value. Their values are in no order.
struct Divider {
  Device& device;
  Type type;
  const Band& band;
  bool wants_left;

  [[nodiscard]] Spectrum solve(Index first, Index count) const {
    if (count <= std::max<Index>(2, device.description().tuned("divide.part", largest_part))) {
      return lapack::bidiagonal_part(device, type, band, first, count, wants_left);
    }
    session().check_interrupt();
    const Index middle = first + count / 2;
    const Spectrum upper = solve(first, count / 2);
    const Spectrum lower = solve(middle + 1, count - count / 2 - 1);
    return merged(upper, band.diagonal[middle], band.beside[middle], lower);
  }

  // The two numbers are the row between the parts.
  [[nodiscard]] Spectrum merged(const Spectrum& upper, double on_diagonal, double beside,
                                const Spectrum& lower) const {
    std::vector<double> poles = upper.values;
    const auto middle = static_cast<int>(poles.size());
    poles.push_back(0);
    poles.insert(poles.end(), lower.values.begin(), lower.values.end());
    const double size = std::max(
        {std::abs(on_diagonal), std::abs(beside), *std::max_element(poles.begin(), poles.end())});
    const double scale = size == 0 ? 0 : std::ldexp(1, std::ilogb(size));
    const auto scaled = [&](double value) { return size == 0 ? 0 : value / scale; };
    std::transform(poles.begin(), poles.end(), poles.begin(), scaled);

    std::vector<double> weights = facing_rows(*upper.right, *lower.right);
    for (int place = 0; place < static_cast<int>(weights.size()); ++place) {
      weights[place] *= scaled(place <= middle ? on_diagonal : beside);
    }
    const Arrow arrow = deflated(poles, weights, middle, deflated_roundings * epsilon_of(type));
    const kernels::SecularSolution solution(device, type, arrow);

    Spectrum result{solution.values()};
    while (result.values.size() < poles.size()) {
      result.values.push_back(poles[arrow.places[result.values.size()]]);
    }
    for (double& value : result.values) value *= scale;
    result.right = mixed(*upper.right, *lower.right, solution.vectors(Side::right));
    if (wants_left) result.left = mixed(*upper.left, *lower.left, solution.vectors(Side::left));
    return result;
  }

  // The last row of one matrix and the first of the other.
  [[nodiscard]] std::vector<double> facing_rows(const Block& upper, const Block& lower) const {
    const Block both = Block::uninitialised(device, type, 1, upper.columns + lower.columns);
    copy(both.some_columns(0, upper.columns), upper.from(upper.rows - 1, 0));
    copy(both.from(0, upper.columns), lower.some_rows(0, 1));
    return both.downloaded();
  }

  // The block diagonal matrix of the two parts, with an identity between them, times `mixing`.
  [[nodiscard]] Block mixed(const Block& upper, const Block& lower, const Block& mixing) const {
    Block result = Block::uninitialised(device, type, mixing.rows, mixing.columns);
    const Index start = mixing.rows - lower.rows;
    copy(result.some_rows(0, upper.rows), product_of(upper, mixing.some_rows(0, upper.rows)));
    copy(result.some_rows(upper.rows, start - upper.rows),
         mixing.some_rows(upper.rows, start - upper.rows));
    copy(result.from(start, 0), product_of(lower, mixing.from(start, 0)));
    return result;
  }
};

}  // namespace

Spectrum divide_and_conquer(Device& device, Type type, const Band& bidiagonal, bool wants_left) {
  Spectrum result = Divider{device, type, bidiagonal, wants_left}.solve(0, bidiagonal.order());
  std::vector<double>& values = result.values;
  const std::vector<Index> order =
      sorted_places<Index>(values.size(), [&](Index a, Index b) { return values[a] > values[b]; });
  std::sort(values.rbegin(), values.rend());
  result.right = writable_copy(chosen_columns(array_of(*result.right), order));
  if (wants_left) result.left = writable_copy(chosen_columns(array_of(*result.left), order));
  return result;
}

}  // namespace clm::linalg
