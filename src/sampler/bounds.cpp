#include "sampler/bounds.h"

#include <cmath>

#include "graph/shorthand.h"
#include "sampler/arithmetic.h"

namespace clm::sampler {

Bounds::Bounds(const std::vector<double>& lower, const std::vector<double>& upper,
               const Array& model)
    : lower_(Array::uploaded(model.device(), lower.data(), model.type(), model.shape())),
      upper_(Array::uploaded(model.device(), upper.data(), model.type(), model.shape())) {
  std::vector<double> origins(lower.size());
  bool has_wide = false;
  for (std::size_t i = 0; i < lower.size(); ++i) {
    has_one_sided_ = has_one_sided_ || std::isfinite(lower[i]) != std::isfinite(upper[i]);
    has_two_sided_ = has_two_sided_ || (std::isfinite(lower[i]) && std::isfinite(upper[i]));
    if (lower[i] >= -1 || upper[i] <= 1 || (std::isinf(lower[i]) && std::isinf(upper[i]))) continue;
    has_wide = true;
    origins[i] = std::log(std::isinf(lower[i]) ? upper[i] : -lower[i]);
    if (std::isfinite(lower[i]) && std::isfinite(upper[i])) origins[i] -= std::log(upper[i]);
  }
  if (has_wide)
    origins_ = Array::uploaded(model.device(), origins.data(), model.type(), model.shape());
}

// A point near 0 would lose its digits if it were measured from a distant bound.
Bounds::Mapped Bounds::operator()(const Array& free) const {
  if (!origins_) return from_bounds(free);
  Mapped mapped = from_bounds((Blocks(free) + recycle(*origins_, free.shape())).whole());
  const Blocks lower = recycle(lower_, free.shape());
  const Blocks upper = recycle(upper_, free.shape());
  const Blocks growth = map("expm1", {where(is_finite(lower), free, map("-", {free}))});
  const Blocks is_near = (lower < -1.0) & (upper > 1.0) & (map("abs", {free}) < 1.0) &
                         map("|", {is_finite(lower), is_finite(upper)});
  mapped.points =
      where(is_near, growth / ((1.0 + growth) / upper - 1.0 / lower), mapped.points).whole();
  return mapped;
}

Bounds::Mapped Bounds::from_bounds(const Array& free) const {
  Mapped mapped{free, number_like(1, free), number_like(0, free), number_like(0, free)};
  const auto take = [&](const Blocks& is_chosen, const Blocks& points, const Blocks& slopes,
                        const Blocks& log_jacobians, const Blocks& log_jacobian_slopes) {
    mapped = {where(is_chosen, points, mapped.points).whole(),
              where(is_chosen, slopes, mapped.slopes).whole(),
              where(is_chosen, log_jacobians, mapped.log_jacobians).whole(),
              where(is_chosen, log_jacobian_slopes, mapped.log_jacobian_slopes).whole()};
  };
  const Array lower = recycle(lower_, free.shape());
  const Array upper = recycle(upper_, free.shape());
  if (has_one_sided_) {
    const Blocks distance = map("exp", {free});
    const Blocks offset = where(is_finite(lower), distance, map("-", {distance}));
    take(map("!=", {is_finite(lower), is_finite(upper)}),
         where(is_finite(lower), lower, upper) + offset, offset, free, number_like(1, free));
  }
  if (has_two_sided_) {
    // Measured from the nearer bound, so that no digits are lost there.
    const Blocks depth = map("-", {map("abs", {free})});
    const Blocks odds = map("exp", {depth});
    const Blocks share = odds / (1.0 + odds);
    const Blocks gap = (upper - lower) * share;
    take(is_finite(lower) & is_finite(upper), where(free < 0.0, lower + gap, upper - gap),
         gap * (1.0 - share), depth - 2.0 * map("log1p", {odds}),
         map("sign", {free}) * (2.0 * share - 1.0));
  }
  return mapped;
}

}  // namespace clm::sampler
