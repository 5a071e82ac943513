#include <algorithm>
#include <cmath>
#include <utility>

#include "optim/survey.h"

namespace clm::optim {
namespace {

// It works in units of `steps_`, along each of which the function bends about equally, and divides
// values by that bend. The Hessian then has rows of about unit length, in any type's range.
template <typename Vector>
class KrylovSurvey final : public Survey<Vector> {
 public:
  using typename Survey<Vector>::Newton;
  using typename Survey<Vector>::Lesson;

  explicit KrylovSurvey(const Site<Vector>& site) : site_(site), accuracy_(site.accuracy) {
    const double noise = accuracy_.relative_noise();
    gradient_noise_ = site.evaluator.is_differenced() ? std::pow(noise, 2.0 / 3) : noise;
    const Vector shape = site.diagonal.sqrt();
    const double length = std::exp(mean_of((site.size / shape).log()));
    set_steps(shape * (length * std::sqrt(gradient_noise_)));
    for (int round = 0; round < most_rounds && !equilibrate(round); ++round) continue;
  }

  Newton newton_from(const Point<Vector>& point) override {
    const Vector slopes = free(site_.evaluator.whole_gradient(point) * steps_ / unit_);
    const double largest = slopes.abs().maxCoeff();
    if (largest == 0) return {slopes, 0, true};
    const Index most_steps = std::min<Index>(20 + site_.evaluator.evaluations() / 10, 200);
    // A residual this small could not hide a decrease that matters, up to a condition of 1e6.
    const double harmless = 1e-6 * Accuracy::negligible_share(accuracy_.epsilon) * accuracy_.span /
                            (largest * largest * unit_);
    const Solution solution = solve(slopes / -largest, most_steps, 1e-8, harmless);
    const double decrease = solution.gain * largest * largest * unit_;
    const bool is_level =
        (slopes.abs() * site_.size / steps_).sum() * unit_ <= accuracy_.negligible_slope();
    Vector step = solution.step * steps_ * largest;
    if (solution.gain == 0) step = slopes * steps_ / -largest;
    return {std::move(step), decrease,
            is_level || is_quadratic_along(slopes / -largest, solution.first_bend)};
  }

  std::vector<Vector> leads() override {
    // On a saddle the gradient may have no part along the way down.
    if (!falling_) solve(free(scattered_like(steps_, 2 * most_rounds).sign()), 8, 1e-4);
    const Vector lead = falling_.value_or(free(scattered_like(steps_, 0) * steps_));
    return {lead, -lead};
  }

  [[nodiscard]] bool holds_at(const Point<Vector>& /*point*/) const override { return false; }

  Lesson lesson() override { return {steps_ * (steps_ / unit_), std::nullopt}; }

  [[nodiscard]] const Accuracy& accuracy() const override { return accuracy_; }
  [[nodiscard]] bool is_complete() const override { return false; }

 private:
  static constexpr int most_rounds = 6;
  static constexpr double longest_probe = 3;  // In steps.

  [[nodiscard]] Vector free(const Vector& vector) const {
    return (site_.is_free != 0.0).select(vector, 0.0);
  }
  [[nodiscard]] double mean_of(const Vector& vector) const {
    return vector.sum() / static_cast<double>(vector.size());
  }

  // Probes start from a point with room for them on both sides.
  void set_steps(const Vector& steps) {
    const Vector& x = site_.point.x;
    steps_ = steps.max(x.abs() * (64 * accuracy_.epsilon));
    base_ = x;
    base_gradient_ = site_.evaluator.whole_gradient(site_.point);
    if (const auto& bounds = site_.evaluator.problem().bounds) {
      const Vector widths = bounds->upper - bounds->lower;
      steps_ = (widths > 0.0).select(steps_.min(widths / (8 * longest_probe)), steps_);
      const Vector room = free(steps_ * (3 * longest_probe));
      base_ = x.max(bounds->lower + room).min(bounds->upper - room);
      if ((base_ != x).any()) base_gradient_ = site_.evaluator.probe_gradient(base_);
    }
    settle(steps_);
  }

  // The Hessian times `direction`, from a probe of this many steps.
  Vector times(const Vector& direction, double probe) {
    const double stretch = probe / direction.abs().maxCoeff();
    const Vector there = site_.evaluator.probe_gradient(base_ + direction * steps_ * stretch);
    Vector product = free((there - base_gradient_) * steps_ / unit_ / stretch);
    settle(product);
    return product;
  }

  // Products with random signs give the length of each row (Bradley and Murray, "Matrix-free
  // approximate equilibration", 2011). They are rough, so only large errors are corrected. Says
  // whether the steps were good enough.
  bool equilibrate(int round) {
    const auto sample = [&](int seed) {
      return Vector(times(free(scattered_like(steps_, seed).sign()), 1).abs());
    };
    const Vector rows = sample(2 * round).max(sample(2 * round + 1));
    if (!is_finite(rows)) {
      set_steps(steps_ / 1e3);
      return false;
    }
    const double known = (rows > 0.0).count();
    if (known == 0) {
      set_steps(steps_ * 1e3);
      return false;
    }
    const auto stiffness_for = [&](const Vector& sizes) {
      return (rows * (sizes / steps_) * (sizes / steps_)).sum() * unit_;
    };
    accuracy_ = site_.accuracy;
    accuracy_.set_stiffness(stiffness_for(site_.point.x), stiffness_for(site_.size));
    const double middle = (rows > 0.0).select(rows.log(), 0.0).sum() / known;
    const Vector excess = (rows > 0.0).select(rows.log() - middle, 0.0);
    const Vector correction = (excess.abs() > std::log(100)).select(excess, 0.0);
    // A parameter that shows no curvature may have taken too short a step.
    const Vector growth =
        (rows == 0.0 && site_.point.gradient != 0.0).select(filled_like(rows, 12), 0.0);
    const Vector change = growth - correction / 2;

    unit_ *= std::exp(middle);
    const double wanted = gradient_noise_ * (accuracy_.span + 0.01 * accuracy_.stiffness) / known;
    const double shortfall = wanted > 0 ? wanted / unit_ : 1;
    const bool is_balanced = !(change != 0.0).any();
    if (is_balanced && shortfall < 10 && shortfall > 1e-3) return true;
    unit_ *= shortfall;
    set_steps(steps_ * change.exp() * std::sqrt(shortfall));
    // Steps that were clear of the noise need not be measured again.
    return is_balanced && shortfall > 1e-6 && shortfall * std::sqrt(gradient_noise_) < 1e-2;
  }

  struct Solution {
    Vector step;
    double gain = 0;
    double first_bend = 0;
  };

  // Conjugate gradients, until the squared residual has shrunk by `reduction` or is `harmless`.
  Solution solve(Vector residual, Index most_steps, double reduction, double harmless = 0) {
    Solution solution{filled_like(residual, 0)};
    Vector direction = residual;
    double squared = (residual * residual).sum();
    const double enough = std::max(squared * reduction, harmless);
    for (Index k = 0; k == 0 || (k < most_steps && squared > enough); ++k) {
      const Vector product = times(direction, longest_probe);
      const double bend = (direction * product).sum();
      if (k == 0) solution.first_bend = bend;
      if (bend <= 0) falling_ = direction * steps_ * (longest_probe / direction.abs().maxCoeff());
      if (!(bend > 0 && std::isfinite(bend))) break;
      const double length = squared / bend;
      solution.gain += length * squared / 2;
      solution.step = solution.step + direction * length;
      residual = residual - product * length;
      const double before = std::exchange(squared, (residual * residual).sum());
      direction = residual + direction * (squared / before);
      settle(solution.step);
      settle(direction);
    }
    return solution;
  }

  // A kink bends on one side only, and no more over a longer probe.
  bool is_quadratic_along(const Vector& direction, double bend) {
    const double behind = (direction * times(direction, -3 * longest_probe)).sum();
    return bend > 0 && std::abs(behind - bend) <= bend / 2;
  }

  Site<Vector> site_;
  Accuracy accuracy_;
  double gradient_noise_;  // As a share of its terms.
  Vector steps_;
  double unit_ = 1;
  Vector base_;
  Vector base_gradient_;
  std::optional<Vector> falling_;  // A direction of negative curvature.
};

}  // namespace

template <typename Vector>
std::unique_ptr<Survey<Vector>> krylov_survey(const Site<Vector>& site) {
  return std::make_unique<KrylovSurvey<Vector>>(site);
}

template std::unique_ptr<Survey<HostVector>> krylov_survey(const Site<HostVector>&);
template std::unique_ptr<Survey<DeviceVector>> krylov_survey(const Site<DeviceVector>&);

}  // namespace clm::optim
