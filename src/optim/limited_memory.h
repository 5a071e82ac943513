#pragma once

#include <deque>
#include <vector>

#include "optim/model.h"
#include "optim/settings.h"
#include "optim/vectors.h"

namespace clm::optim {

// BFGS over the latest steps only, applied by the two-loop recursion.
template <typename Vector>
class LimitedMemory final : public Model<Vector> {
 public:
  explicit LimitedMemory(const Settings& settings)
      : capacity_(static_cast<std::size_t>(settings.remembered_steps)),
        scaling_(settings.scaling) {}

  void restart(const Vector& diagonal) override {
    diagonal_ = diagonal;
    scale_ = 1;
    secants_.clear();
  }

  Vector times(const Vector& gradient) override {
    Vector result = gradient;
    std::vector<decltype(inner(result, result))> weights;
    for (auto secant = secants_.rbegin(); secant != secants_.rend(); ++secant) {
      weights.push_back(inner(secant->step, result) / secant->curvature);
      result = result - secant->change * weights.back();
      settle(result);
    }
    result = result * diagonal_ * scale_;
    for (const auto& [step, change, curvature] : secants_) {
      result = result + step * (weights.back() - inner(change, result) / curvature);
      settle(result);
      weights.pop_back();
    }
    return result;
  }

  Vector updated_times(const Secant<Vector>& secant, const Vector& gradient) override {
    if (secants_.size() == capacity_) secants_.pop_front();
    secants_.push_back(secant);
    if (scaling_ == Scaling::adaptive) {
      scale_ = scale_to_fit(secant, diagonal_);
    }
    return times(gradient);
  }

  [[nodiscard]] bool is_young() const override { return true; }

 private:
  std::size_t capacity_;
  Scaling scaling_;
  Vector diagonal_;
  double scale_ = 1;
  std::deque<Secant<Vector>> secants_;
};

// The same on a device, for parameters that are on the host.
class RemoteLimitedMemory final : public Model<HostVector> {
 public:
  RemoteLimitedMemory(Device& device, const Settings& settings)
      : device_(device), type_(settings.type), model_(settings) {}

  void restart(const HostVector& diagonal) override { model_.restart(sent(diagonal)); }

  HostVector times(const HostVector& gradient) override {
    return to_host(model_.times(sent(gradient)).array());
  }

  HostVector updated_times(const Secant<HostVector>& secant, const HostVector& gradient) override {
    const Secant<DeviceVector> remote{sent(secant.step), sent(secant.change), secant.curvature};
    return to_host(model_.updated_times(remote, sent(gradient)).array());
  }

  [[nodiscard]] bool is_young() const override { return model_.is_young(); }

 private:
  DeviceVector sent(const HostVector& vector) { return to_device(vector, device_, type_); }

  Device& device_;
  Type type_;
  LimitedMemory<DeviceVector> model_;
};

}  // namespace clm::optim
