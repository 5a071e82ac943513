#include <algorithm>
#include <cmath>

#include "optim/curvature.h"
#include "optim/subspace.h"
#include "optim/survey.h"

namespace clm::optim {
namespace {

template <typename Vector>
class DenseSurvey final : public Survey<Vector> {
 public:
  using typename Survey<Vector>::Newton;
  using typename Survey<Vector>::Lesson;

  explicit DenseSurvey(const Site<Vector>& site)
      : site_(site),
        free_(site.evaluator, site.point.x, on_host(site.is_free)),
        gradient_(free_.part_of(site.evaluator.whole_gradient(site.point))),
        curvature_(free_.stencil_at(site.point), gradient_, free_.part_of(site.size), site.accuracy,
                   Curvature::Purpose::verdict),
        basis_(curvature_.basis()) {
    site.evaluator.problem().objective.suggest_steps(
        free_.within(HostVector::Zero(site.size.size()), axis_lengths()));
  }

  Newton newton_from(const Point<Vector>& point) override {
    HostVector slopes = slopes_at(point);
    bool is_sure = true;
    for (Index j = 0; j < slopes.size(); ++j) {
      const Curvature::Step& step = curvature_.steps()[j];
      if (!step.is_doubtful) continue;
      const double share = curvature_.share_of(step.along);
      double level = accuracy().negligible_slope() * share;
      // A slope that is lost in the noise of a short step could still add up over a long way.
      if (site_.evaluator.is_differenced()) {
        level += 2 * accuracy().value_noise() * (step.is_flat ? 1 : std::min(1.0, 10 * share));
      }
      const bool is_level = std::abs(slopes[j]) <= level;
      is_sure = is_sure && is_level;
      if ((is_level && step.is_flat) || !std::isfinite(slopes[j])) slopes[j] = 0;
    }
    const Eigen::VectorXd whitened = curvature_.whitening().transpose() * slopes.matrix();
    const Eigen::VectorXd weights = curvature_.whitening() * whitened;
    HostVector step = -(basis_ * weights);
    step /= std::max(1.0, curvature_.share_of(step) / 10);
    return {free_.step_of(step), whitened.squaredNorm() / 2, is_sure};
  }

  [[nodiscard]] bool holds_at(const Point<Vector>& point) const override {
    const HostVector& x = curvature_.stencil().x;
    const HostVector reach =
        (x.abs() * 1e-3).max(axis_lengths() * std::pow(accuracy().epsilon, -1.0 / 6));
    return ((free_.part_of(point.x) - x).abs() <= reach).all();
  }

  std::vector<Vector> leads() override {
    std::vector<Vector> leads;
    const auto add_both_ways = [&](const HostVector& along) {
      leads.push_back(free_.step_of(along));
      leads.push_back(free_.step_of(-along));
    };
    for (const Curvature::Step& step : curvature_.steps()) {
      if (step.falls) add_both_ways(step.along);
    }
    HostVector flat = HostVector::Zero(free_.size());
    for (Index i = 0; i < free_.size(); ++i) {
      const Curvature::Step& axis = curvature_.axes()[i];
      if (axis.is_flat) flat[i] = curvature_.size()[i];
      if (!axis.is_flat && !axis.is_doubtful) continue;
      // A parameter that has saturated the function comes back to life nearer to 0.
      HostVector inward = HostVector::Zero(free_.size());
      for (const double share : {0.5, 0.9, 0.99, 0.999}) {
        inward[i] = -share * curvature_.stencil().x[i];
        if (has_effect(inward)) leads.push_back(free_.step_of(inward));
      }
    }
    // Parameters that multiply each other may only have an effect together.
    flat *= scattered_like(flat, 3) * 0.02 + 0.08;
    if (has_effect(flat)) add_both_ways(flat);
    if (const std::optional<HostVector> step = surprising_step()) add_both_ways(*step);
    return leads;
  }

  Lesson lesson() override {
    const double span = accuracy().span > 0 ? accuracy().span : accuracy().stiffness;
    HostVector diagonal = on_host(site_.size).square() / (span > 0 ? span : 1);
    Square matrix = diagonal.matrix().asDiagonal();
    const Square root = times_transposed(basis_, curvature_.whitening().transpose());
    const Square inverse = times_transposed(root, root);
    for (Index i = 0; i < free_.size(); ++i) {
      const Curvature::Step& axis = curvature_.axes()[i];
      const double own = axis.along[i] * axis.along[i] / std::abs(axis.bend);
      if (!axis.is_flat && std::isnormal(own)) diagonal[free_.position(i)] = own;
      for (Index j = 0; j < free_.size(); ++j) {
        matrix(free_.position(i), free_.position(j)) = inverse(i, j);
      }
    }
    Lesson lesson{placed_like(site_.size, diagonal), std::nullopt};
    // The inverse would send a flat direction anywhere.
    const auto is_flat = [](const Curvature::Step& step) { return step.is_flat; };
    const std::vector<Curvature::Step>& steps = curvature_.steps();
    if (matrix.allFinite() && std::none_of(steps.begin(), steps.end(), is_flat)) {
      lesson.matrix = std::move(matrix);
    }
    return lesson;
  }

  [[nodiscard]] const Accuracy& accuracy() const override { return curvature_.accuracy(); }
  [[nodiscard]] bool is_complete() const override { return true; }

 private:
  [[nodiscard]] HostVector axis_lengths() const {
    HostVector lengths(free_.size());
    for (Index i = 0; i < free_.size(); ++i) lengths[i] = curvature_.axes()[i].along[i];
    return lengths;
  }

  // False if the function is known to be level at the end of the step.
  [[nodiscard]] bool has_effect(const HostVector& step) const {
    const Stencil& stencil = curvature_.stencil();
    if ((step == 0).all()) return false;
    return !stencil.gradient_at || (stencil.gradient_at(stencil.x + step) * step != 0).any();
  }

  // A survey by gradients alone would believe a wrong one, so one value is compared with it.
  [[nodiscard]] std::optional<HostVector> surprising_step() const {
    const Stencil& stencil = curvature_.stencil();
    if (!stencil.gradient_at) return std::nullopt;
    const Eigen::VectorXd weights = scattered_like(stencil.x, 4) * 0.25 + 0.75;
    const double bend = weights.dot(curvature_.matrix() * weights);
    const double noise = accuracy().value_noise() + accuracy().slope_noise();
    HostVector step = basis_ * weights;
    const double stretch = std::min(std::max(1.0, std::sqrt(1e3 * noise / std::abs(bend))),
                                    0.1 / curvature_.share_of(step));
    step *= stretch;
    if (!stencil.box.contains(stencil.x + step)) return step;
    const double rise = bend * stretch * stretch / 2;
    const double expected = stencil.value + (gradient_ * step).sum() + rise;
    if (std::abs(stencil.value_at(stencil.x + step) - expected) <= std::abs(rise) / 2 + noise)
      return std::nullopt;
    const Stencil::Line line = stencil.along(step);
    return line.bend > std::abs(line.slope) ? HostVector(step * (line.slope / line.bend)) : step;
  }

  // Along each step. Differences along those keep the digits that the gradient's own lose.
  [[nodiscard]] HostVector slopes_at(const Point<Vector>& point) const {
    if (!site_.evaluator.is_differenced()) {
      return basis_.transpose() * free_.part_of(site_.evaluator.whole_gradient(point)).matrix();
    }
    const Stencil stencil = free_.stencil_at(point);
    HostVector slopes(free_.size());
    for (Index j = 0; j < slopes.size(); ++j) {
      const HostVector step = basis_.col(j);
      slopes[j] = (8 * stencil.along(step / 2).slope - stencil.along(step).slope) / 3;
    }
    return slopes;
  }

  Site<Vector> site_;
  Subspace<Vector> free_;
  HostVector gradient_;
  Curvature curvature_;
  Square basis_;
};

}  // namespace

template <typename Vector>
std::unique_ptr<Survey<Vector>> dense_survey(const Site<Vector>& site) {
  return std::make_unique<DenseSurvey<Vector>>(site);
}

template std::unique_ptr<Survey<HostVector>> dense_survey(const Site<HostVector>&);
template std::unique_ptr<Survey<DeviceVector>> dense_survey(const Site<DeviceVector>&);

}  // namespace clm::optim
