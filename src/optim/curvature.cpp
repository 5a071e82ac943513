#include "optim/curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clm::optim {
namespace {

constexpr int most_turns = 4;
constexpr double longest_step = 0.1;  // As a share of the parameters' sizes.

}  // namespace

Curvature::Curvature(Stencil stencil, HostVector gradient, HostVector size, Accuracy accuracy,
                     Purpose purpose, const std::optional<HostVector>& steps)
    : stencil_(std::move(stencil)),
      gradient_(std::move(gradient)),
      size_(std::move(size)),
      accuracy_(accuracy),
      purpose_(purpose),
      is_one_sided_(purpose == Purpose::verdict) {
  measure_axes(steps);
  analyse();
  if (steps || check()) return;
  turn_until_diagonal();
  if (check() || purpose_ != Purpose::verdict) return;
  // In a curved valley, steps may be too long for the function to be quadratic.
  const auto is_curved = [](const Step& step) { return step.is_doubtful && !step.is_flat; };
  if (std::none_of(steps_.begin(), steps_.end(), is_curved)) return;
  const double shorter = has_gradient()
                             ? wanted_bend_ / 100
                             : std::max(wanted_bend_ / 100, 40 * accuracy_.value_noise());
  if (shorter > wanted_bend_ / 2) return;
  wanted_bend_ = shorter;
  latitude_ = 4;
  turn_until_diagonal();
  check();
}

Square Curvature::basis() const {
  Square columns(size_.size(), size_.size());
  for (Index j = 0; j < size_.size(); ++j) columns.col(j) = steps_[j].along;
  return columns;
}

Square Curvature::matrix_at(double stretch) const {
  std::vector<Step> stretched;
  stretched.reserve(steps_.size());
  for (const Step& step : steps_) stretched.push_back(read(step.along * stretch));
  return matrix_of(stretched) / (stretch * stretch);
}

Square Curvature::matrix_of(const std::vector<Step>& steps) const {
  const Index size = size_.size();
  Square matrix(size, size);
  if (has_gradient()) {
    Square alongs(size, size);
    for (Index j = 0; j < size; ++j) {
      alongs.row(j) = steps[j].along;
      matrix.row(j) = steps[j].change;
    }
    matrix = times_transposed(alongs, matrix);
  }
  HostVector shares(size);
  for (Index j = 0; j < size; ++j) {
    matrix(j, j) = steps[j].bend;
    shares[j] = share_of(steps[j].along);
    for (Index i = 0; i < j; ++i) {
      // Of a pair, the one from the shorter step has less truncation error.
      const double cross = !has_gradient()         ? stencil_.across(steps[i].along, steps[j].along)
                           : shares[i] < shares[j] ? matrix(j, i)
                                                   : matrix(i, j);
      matrix(i, j) = matrix(j, i) = cross;
    }
  }
  return matrix;
}

void Curvature::analyse() {
  matrix_ = matrix_of(steps_);
  const Index size = size_.size();
  Square scaled = matrix_.array().isFinite().select(matrix_, 0);
  const double unit = wanted_bend_ > 0 ? wanted_bend_ : scaled.cwiseAbs().maxCoeff();
  norms_.resize(size);
  for (Index j = 0; j < size; ++j) {
    const bool is_known = !steps_[j].is_flat && std::isnormal(scaled(j, j));
    if (!is_known) scaled(j, j) = unit > 0 ? unit : 1;
    norms_[j] = 1 / std::sqrt(std::abs(scaled(j, j)));
  }
  scaled = norms_.matrix().asDiagonal() * scaled * norms_.matrix().asDiagonal();
  is_nearly_diagonal_ = (scaled.colwise().squaredNorm().array() < 1.05).all();
  spectrum_ = spectrum_of(std::move(scaled));
  const HostVector stretch = spectrum_.values.abs().max(accuracy_.epsilon).sqrt().inverse();
  whitening_ = norms_.matrix().asDiagonal() * spectrum_.vectors * stretch.matrix().asDiagonal();
}

// Whether the matrix predicts the curvature along a longer step that mixes all directions equally.
// Noise, a kink and truncation all show here.
bool Curvature::check() {
  const Index size = size_.size();
  const Square columns = basis();
  HostVector mixture = scattered_like(size_, 1).sign() * (scattered_like(size_, 2) * 0.5 + 2.5);
  for (Index j = 0; j < size; ++j) mixture[j] *= steps_[j].is_flat ? 0 : 1;
  // Turned back, the whitened directions are near the steps once those are nearly conjugate.
  const Square whitening = times_transposed(whitening_, spectrum_.vectors);
  const double unit = 1 / norms_.maxCoeff();
  HostVector weights = whitening * (mixture * unit).matrix();
  if (is_nearly_diagonal_) weights = mixture;
  HostVector along = columns * weights.matrix();
  const double shrink = std::max({1.0, share_of(along) / (3 * longest_step),
                                  (along.abs() / stencil_.longest_steps()).maxCoeff()});
  weights /= shrink;
  along /= shrink;

  HostVector found(size);
  if (has_gradient()) {
    // The axes were measured downhill, so uphill is the other side of a kink.
    const double uphill = (gradient_ * along).sum() < 0 ? -1 : 1;
    const HostVector end = stencil_.x + along * uphill;
    const bool takes_one_side = is_one_sided_ && stencil_.box.contains(end);
    const HostVector change = takes_one_side
                                  ? HostVector((stencil_.gradient_at(end) - gradient_) * uphill)
                                  : stencil_.turn_along(along).change;
    found = columns.transpose() * change.matrix();
  } else {
    for (Index j = 0; j < size; ++j) found[j] = stencil_.across(steps_[j].along, along);
  }
  const HostVector miss = found - (matrix_ * weights.matrix()).array();
  const HostVector errors = is_nearly_diagonal_
                                ? HostVector(miss * norms_.square())
                                : HostVector(whitening.transpose() * miss.matrix() / unit);
  const double allowed =
      purpose_ == Purpose::verdict ? 0.5 : std::pow(accuracy_.relative_noise(), 0.4);
  bool is_good = spectrum_.values[0] > 0;
  for (Index j = 0; j < size; ++j) {
    steps_[j].is_doubtful = steps_[j].is_flat || !(std::abs(errors[j]) * shrink <= allowed);
    is_good = is_good && !steps_[j].is_doubtful;
  }
  return is_good;
}

void Curvature::turn_until_diagonal() {
  is_one_sided_ = false;
  has_turned_ = true;
  for (int turns = 0; turns < most_turns; ++turns) {
    turn();
    analyse();
    if (is_nearly_diagonal_) return;
  }
}

void Curvature::turn() {
  const Square turned =
      is_nearly_diagonal_ ? basis() : times_transposed(basis(), whitening_.transpose());
  const double length = is_nearly_diagonal_ ? 1
                        : wanted_bend_ > 0  ? std::sqrt(wanted_bend_)
                                            : 1 / norms_.minCoeff();
  for (Index j = 0; j < size_.size(); ++j) {
    HostVector along = turned.col(j) * length;
    along /= std::max(
        {1.0, share_of(along) / longest_step, (along.abs() / stencil_.longest_steps()).maxCoeff()});
    const bool stays_flat = is_nearly_diagonal_ && steps_[j].is_flat;
    steps_[j] = read(exact(along));
    if (stays_flat) {
      steps_[j].is_flat = true;
    } else {
      steps_[j] = calibrated(steps_[j], longest_step);
    }
  }
}

}  // namespace clm::optim
