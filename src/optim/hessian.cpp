#include "optim/hessian.h"

#include <algorithm>
#include <cmath>

#include "optim/curvature.h"
#include "optim/subspace.h"

namespace clm::optim {
namespace {

// `middle` in the basis of the columns of `outer`.
Square in_basis(const Square& middle, const Square& outer) {
  const Square rows = outer.transpose();
  return times_transposed(times_transposed(rows, middle), rows);
}

// The largest relative difference in curvature along any direction.
double gap_between(const Square& first, const Square& second, const Curvature& curvature) {
  const Square whitened = in_basis(second, curvature.whitening());
  const Square gap = in_basis(first, curvature.whitening()) - whitened;
  if (!gap.allFinite()) return INFINITY;
  const Spectrum own = spectrum_of(whitened);
  const Eigen::VectorXd stretch = own.values.abs().max(1e-8).sqrt().inverse();
  return spectrum_of(in_basis(gap, own.vectors * stretch.asDiagonal())).values.abs().maxCoeff();
}

// Two lengths of step give an estimate of the error. Where they
// disagree, longer steps are tried against noise, and then shorter ones against truncation.
Hessian refined(const Curvature& curvature, bool may_change_steps) {
  const double goal = std::pow(curvature.accuracy().relative_noise(), 0.4);
  const Square half = curvature.matrix_at(0.5);
  Hessian best{curvature.matrix(), gap_between(half, curvature.matrix(), curvature)};
  if (!may_change_steps) return best;
  const double room =
      (curvature.stencil().longest_steps() / curvature.basis().array().abs().rowwise().maxCoeff())
          .minCoeff();
  for (const double factor : {2.0, 0.5}) {
    const double first_error = best.error;
    double stretch = factor > 1 ? 1 : 0.5;
    Square last = factor > 1 ? curvature.matrix() : half;
    for (int tries = 0, misses = 0; tries < 8 && misses < 2 && best.error > goal; ++tries) {
      stretch *= factor;
      if (stretch > room) break;
      Square next = curvature.matrix_at(stretch);
      const double error = gap_between(next, last, curvature);
      // Values too close to differ would agree perfectly.
      if (error < best.error && next.diagonal().cwiseAbs().sum() > 0) {
        best = {factor > 1 ? last : next, error};
      } else {
        ++misses;
      }
      last = std::move(next);
    }
    if (best.error < first_error / 2) break;
  }
  return best;
}

// Whether a direction that mixes parameters has no curvature that could be measured.
bool is_singular(const Curvature& curvature) {
  const auto count_flat = [](const std::vector<Curvature::Step>& steps) {
    return std::count_if(steps.begin(), steps.end(), [](const auto& step) { return step.is_flat; });
  };
  const std::vector<Curvature::Step>& steps = curvature.steps();
  if (count_flat(steps) > count_flat(curvature.axes())) return true;
  if (!curvature.has_turned()) return false;
  // Along a level valley that curves, the only curvature comes from being just off its floor.
  const HostVector beside = curvature.stencil().x + curvature.basis().rowwise().sum().array();
  return std::any_of(steps.begin(), steps.end(), [&](const Curvature::Step& step) {
    return !step.is_flat &&
           !(std::abs(curvature.bend_at(beside, step.along) / step.bend - 1) < 0.5);
  });
}

}  // namespace

template <typename Vector>
Hessian hessian_of(const Problem<Vector>& problem, const Settings& settings,
                   const std::optional<HostVector>& steps) {
  const Index size = problem.start.size();
  Hessian whole{Square::Constant(size, size, NAN), 0};
  Evaluator<Vector> evaluator(problem, settings);
  Point<Vector> point = evaluator.point_at(problem.start);
  const Vector widths =
      problem.bounds ? Vector(problem.bounds->upper - problem.bounds->lower) : problem.scale;
  const Subspace<Vector> free(evaluator, point.x, on_host(widths));
  if (free.size() == 0) return whole;

  HostVector gradient;
  if (!evaluator.is_differenced()) {
    evaluator.add_gradient(point);
    gradient = free.part_of(evaluator.whole_gradient(point));
  }
  // A parameter that is 0 but for rounding has no size of its own.
  const Vector sizes = point.x.abs().max(problem.scale * 1e-3);
  const Accuracy accuracy{settings.epsilon(), std::abs(point.value), 0,
                          evaluator.noise_at(point, sizes)};
  std::optional<HostVector> free_steps;
  if (steps) free_steps = free.part_of(placed_like(point.x, *steps));
  const Curvature curvature(free.stencil_at(point), gradient, free.part_of(sizes), accuracy,
                            Curvature::Purpose::standard_errors, free_steps);

  const Hessian found = refined(curvature, !steps);
  // Rows are scaled first, so that the parameters' units do not steer the pivots.
  const Square basis = curvature.basis();
  const Eigen::VectorXd scales = basis.cwiseAbs().rowwise().maxCoeff().cwiseInverse();
  const Square inverse = inverse_of(scales.asDiagonal() * basis) * scales.asDiagonal();
  const Square part = in_basis(found.matrix, inverse) * settings.value_scale;
  for (Index j = 0; j < free.size(); ++j) {
    for (Index i = 0; i < free.size(); ++i) {
      whole.matrix(free.position(i), free.position(j)) = (part(i, j) + part(j, i)) / 2;
    }
  }
  whole.error = is_singular(curvature) || !part.allFinite() ? INFINITY : found.error;
  return whole;
}

template Hessian hessian_of(const Problem<HostVector>&, const Settings&,
                            const std::optional<HostVector>&);
template Hessian hessian_of(const Problem<DeviceVector>&, const Settings&,
                            const std::optional<HostVector>&);

}  // namespace clm::optim
