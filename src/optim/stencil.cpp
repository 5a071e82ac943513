#include "optim/stencil.h"

#include <cmath>

namespace clm::optim {
namespace {

// `measure` at the stencil's point, if all within `reach` of it is in the box.
template <typename Measure>
HostVector centred(const Stencil& stencil, const HostVector& reach, const Measure& measure) {
  const HostVector centre = stencil.x.max(stencil.box.lower + reach).min(stencil.box.upper - reach);
  if ((centre == stencil.x).all()) return measure(centre, true);
  return 2 * measure(centre, false) - measure(2 * centre - stencil.x, false);
}

}  // namespace

Stencil::Line Stencil::along(const HostVector& step) const {
  const HostVector both = centred(*this, step.abs(), [&](const HostVector& centre, bool is_x) {
    const double middle = is_x ? value : value_at(box.nearest_to(centre));
    const double ahead = value_at(box.nearest_to(centre + step)) - middle;
    const double behind = value_at(box.nearest_to(centre - step)) - middle;
    return HostVector(Eigen::Array2d((ahead - behind) / 2, ahead + behind));
  });
  return {both[0], both[1]};
}

double Stencil::across(const HostVector& first, const HostVector& second) const {
  return centred(*this, first.abs() + second.abs(), [&](const HostVector& centre, bool /*is_x*/) {
    const auto rise_at = [&](const HostVector& middle) {
      return value_at(box.nearest_to(middle + second)) - value_at(box.nearest_to(middle - second));
    };
    return HostVector(
        HostVector::Constant(1, (rise_at(centre + first) - rise_at(centre - first)) / 4));
  })[0];
}

Stencil::Turn Stencil::turn_along(const HostVector& step) const {
  const Index size = x.size();
  const HostVector both = centred(*this, step.abs(), [&](const HostVector& centre, bool /*is_x*/) {
    HostVector ends(2 * size);
    ends.head(size) = gradient_at(box.nearest_to(centre + step));
    ends.tail(size) = gradient_at(box.nearest_to(centre - step));
    return ends;
  });
  return {(both.head(size) - both.tail(size)) / 2, (both.head(size) * step).sum(),
          (both.tail(size) * step).sum()};
}

Bounds<HostVector> box_of(const std::optional<Bounds<HostVector>>& bounds, Index size) {
  if (bounds) return *bounds;
  return {HostVector::Constant(size, -INFINITY), HostVector::Constant(size, INFINITY)};
}

}  // namespace clm::optim
