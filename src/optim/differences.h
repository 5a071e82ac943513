#pragma once

#include <optional>

#include "optim/objective.h"
#include "optim/stencil.h"

namespace clm::optim {

// Gives an objective a gradient, by central differences. Unless the steps are given, each follows
// its parameter's curvature, so as to balance truncation against the noise of the values.
class Differences final : public Objective<HostVector> {
 public:
  Differences(Objective<HostVector>& inner, Bounds<HostVector> box, HostVector scale,
              const std::optional<HostVector>& steps, double epsilon);

  double value(const HostVector& x, Call call) override;
  // NaN for a fixed parameter.
  HostVector gradient(const HostVector& x, Call call) override;
  [[nodiscard]] GradientSource gradient_source() const override {
    return GradientSource::differences;
  }

  void set_relative_noise(double share) override;
  void suggest_steps(const HostVector& steps) override;

  void observe(const Progress& progress) override { inner_.observe(progress); }
  bool absorb_interrupt(const std::exception_ptr& exception) override {
    return inner_.absorb_interrupt(exception);
  }

  // The gradient, with a generous bound on the error of each component.
  struct Estimate {
    HostVector gradient;
    HostVector error;
  };
  Estimate estimate_at(const HostVector& x);

 private:
  void use(Call call);
  [[nodiscard]] double usable(Index i, double step) const;
  [[nodiscard]] Stencil::Line along_axis(Index i, double step) const;
  double adapted_slope(Index i);

  Objective<HostVector>& inner_;
  Stencil stencil_;  // At the point of the latest value.
  HostVector scale_;
  HostVector steps_;  // 0 until there is one.
  bool adapts_;
  double epsilon_;
  double relative_noise_;
};

}  // namespace clm::optim
