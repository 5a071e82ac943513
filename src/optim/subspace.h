#pragma once

#include <vector>

#include "optim/evaluator.h"
#include "optim/stencil.h"

namespace clm::optim {

// Some of the parameters, on the host, with the others held at a point.
template <typename Vector>
class Subspace {
 public:
  Subspace(Evaluator<Vector>& evaluator, const Vector& x, const HostVector& is_chosen)
      : evaluator_(evaluator), model_(x), whole_(on_host(x)) {
    for (Index i = 0; i < is_chosen.size(); ++i) {
      if (is_chosen[i] != 0) positions_.push_back(i);
    }
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(positions_.size()); }
  [[nodiscard]] Index position(Index i) const { return positions_[i]; }

  [[nodiscard]] HostVector part_of(const Vector& vector) const {
    const HostVector& all = on_host(vector);
    HostVector part(size());
    for (Index i = 0; i < size(); ++i) part[i] = all[positions_[i]];
    return part;
  }

  [[nodiscard]] HostVector within(HostVector all, const HostVector& part) const {
    for (Index i = 0; i < size(); ++i) all[positions_[i]] = part[i];
    return all;
  }

  [[nodiscard]] Vector step_of(const HostVector& part) const {
    return placed_like(model_, within(filled_like(whole_, 0), part));
  }

  // It must not outlive the subspace.
  [[nodiscard]] Stencil stencil_at(const Point<Vector>& point) const {
    std::optional<Bounds<HostVector>> bounds;
    if (const auto& all = evaluator_.problem().bounds) {
      bounds = {part_of(all->lower), part_of(all->upper)};
    }
    Stencil stencil{[this](const HostVector& x) { return evaluator_.probe_value(point_of(x)); },
                    {},
                    box_of(bounds, size()),
                    part_of(point.x),
                    point.value};
    if (evaluator_.is_differenced()) return stencil;
    stencil.gradient_at = [this](const HostVector& x) {
      return part_of(evaluator_.probe_gradient(point_of(x)));
    };
    return stencil;
  }

 private:
  [[nodiscard]] Vector point_of(const HostVector& part) const {
    return placed_like(model_, within(whole_, part));
  }

  Evaluator<Vector>& evaluator_;
  Vector model_;
  HostVector whole_;
  std::vector<Index> positions_;
};

}  // namespace clm::optim
