#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "optim/bounds.h"

namespace clm::optim {

// Values at equal steps along a line.
using Transect = std::array<double, 7>;

// Their scatter about a smooth curve, from a table of differences as in More and Wild, "Estimating
// computational noise" (2011).
struct Scatter {
  double deviation = 0;
  bool is_level = false;  // Whether high orders agree on it, as they do only for noise.
};

inline Scatter scatter_of(Transect values) {
  double least = INFINITY;
  double most = 0;
  double gain = 1;  // Of the variance, by differencing.
  for (std::size_t order = 1; order < values.size() - 1; ++order) {
    const std::size_t count = values.size() - order;
    double length = 0;
    for (std::size_t i = 0; i < count; ++i) {
      values[i] = values[i + 1] - values[i];
      length = std::hypot(length, values[i]);
    }
    gain *= 4 - 2 / static_cast<double>(order);
    const double deviation = length / std::sqrt(gain * static_cast<double>(count));
    if (!std::isfinite(deviation)) return {};
    if (order < 3) continue;
    least = std::min(least, deviation);
    most = std::max(most, deviation);
  }
  return {most, most <= 8 * least};
}

// How far values near `x` can differ by rounding alone. They are taken on one side, so that a kink
// at `x` is not among them.
template <typename Vector, typename Function>
double noise_near(const Function& value_at, const Vector& x, double value, const Vector& size,
                  const std::optional<Bounds<Vector>>& bounds, double epsilon) {
  const Vector own_size = (x != 0.0).select(x.abs(), size);
  const auto scatter_at = [&](const Vector& reach, double spacing) -> std::optional<Scatter> {
    Vector step = reach * (scattered_like(x, 0) * 0.25 + 0.75) * spacing;
    if (bounds) {
      const Vector behind = (x - step * 8.0 >= bounds->lower).select(-step, 0.0);
      step = (x + step * 8.0 <= bounds->upper).select(step, behind);
    }
    Transect values{};
    int repeats = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = value_at(Vector(x + step * static_cast<double>(i + 1)));
      if (i > 0 && values[i] == values[i - 1] && ++repeats > 3) return std::nullopt;
    }
    return scatter_of(values);
  };
  constexpr double float_spacing = 2e-6;
  const std::optional<Scatter> fine = scatter_at(own_size, 16 * epsilon);
  double deviation = fine ? fine->deviation : 0;
  // Steps of a few units in the last place do not stir a function that rounds more coarsely than
  // its parameters, as one does that computes in float.
  if (!fine || 32 * epsilon < float_spacing) {
    std::optional<Scatter> coarse;
    for (const Vector* reach : {&own_size, &size}) {
      for (double spacing = float_spacing; !coarse && spacing < 0.01; spacing *= 30) {
        coarse = scatter_at(*reach, spacing);
      }
    }
    if (coarse && coarse->is_level && (!fine || coarse->deviation <= 1e-4 * std::abs(value))) {
      deviation = std::max(deviation, coarse->deviation);
    }
  }
  return std::max(4 * deviation, 2 * epsilon * std::abs(value));
}

}  // namespace clm::optim
