#pragma once

#include <algorithm>
#include <cmath>

#include "optim/model.h"
#include "optim/settings.h"
#include "optim/vectors.h"

namespace clm::optim {

// Full BFGS. The matrix is a number times a Matrix (HostMatrix or DeviceMatrix), which holds a base
// plus one term s z' + z s' for each step since the last fold.
template <typename Vector, typename Matrix>
class Bfgs final : public Model<Vector> {
 public:
  Bfgs(Matrix matrix, const Settings& settings)
      : matrix_(std::move(matrix)), scaling_(settings.scaling) {
    if (!settings.inverse_hessian) return;
    matrix_.set(*settings.inverse_hessian);
    scale_ = settings.inverse_hessian->scale * settings.value_scale;
    steps_ = matrix_.size();
  }

  void restart(const Vector& diagonal) override {
    matrix_.set_diagonal(diagonal);
    scale_ = 1;
    steps_ = 0;
  }

  void adopt(const Square& matrix) override {
    matrix_.set(matrix);
    scale_ = 1;
    steps_ = matrix_.size();
  }

  Vector times(const Vector& gradient) override {
    matrix_.start_times(gradient, gradient);
    return matrix_.times(gradient, gradient).first * scale_;
  }

  void anticipate(const Vector& change, const Vector& gradient) override {
    if (matrix_.terms() < terms_before_fold()) matrix_.start_times(change, gradient);
  }

  Vector updated_times(const Secant<Vector>& secant, const Vector& gradient) override {
    const auto& [step, change, curvature] = secant;
    if (matrix_.terms() >= terms_before_fold()) {
      matrix_.fold(scale_);
      scale_ = 1;
    }
    auto [of_change, of_gradient] = matrix_.times(change, gradient);
    const double ratio = (change * of_change).sum() / curvature;
    // BFGS soon mends a matrix that is too large, but not one that is too small. Growing it by
    // the whole shortfall overreacts to one step, so it grows by the root.
    const double expected = scale_ * ratio;
    if (scaling_ == Scaling::adaptive && expected > 0 && expected < 1) {
      scale_ /= std::sqrt(expected);
    }
    Vector& partner = of_change;
    partner = (step * ((1 / scale_ + ratio) / 2) - of_change) * (1 / curvature);
    matrix_.add(step, partner);
    ++steps_;
    of_gradient =
        (of_gradient + step * inner(partner, gradient) + partner * inner(step, gradient)) * scale_;
    return std::move(of_gradient);
  }

  [[nodiscard]] bool is_young() const override { return 2 * steps_ < matrix_.size(); }

  [[nodiscard]] bool is_full() const override {
    return !matrix_.has_room(matrix_.terms() >= terms_before_fold());
  }

  std::optional<InverseHessian> release(double factor) override {
    return matrix_.release(scale_ * factor);
  }

 private:
  // A term is two columns, each read twice, so size / 8 of them cost as much as the triangle of a
  // dense base. After that, a block is long enough for its fold to cost little for each step.
  [[nodiscard]] Index terms_before_fold() const {
    constexpr Index block = 32;
    return matrix_.is_dense() ? block : std::max(block, matrix_.size() / 8);
  }

  Matrix matrix_;
  Scaling scaling_;
  double scale_ = 1;
  Index steps_ = 0;
};

}  // namespace clm::optim
