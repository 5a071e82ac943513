#pragma once

#include <optional>
#include <vector>

#include "optim/accuracy.h"
#include "optim/dense.h"
#include "optim/stencil.h"

namespace clm::optim {

// The Hessian at a point, measured along steps over each of which the function bends equally.
//
// Differences along the axes lose as many digits as the Hessian's condition has. So where they are
// not good enough, the steps are turned to the eigenvectors found and measured again, until the
// matrix in their basis is nearly diagonal.
class Curvature {
 public:
  // A verdict needs few digits, and may take one-sided differences. Standard errors need many.
  enum class Purpose { verdict, standard_errors };

  // `gradient` is the one at the stencil's point, if it has gradients. `size` is positive, and a
  // guess at how far each parameter can move. Steps that are given are used as they are.
  Curvature(Stencil stencil, HostVector gradient, HostVector size, Accuracy accuracy,
            Purpose purpose, const std::optional<HostVector>& steps = std::nullopt);

  [[nodiscard]] const Accuracy& accuracy() const { return accuracy_; }
  [[nodiscard]] const Stencil& stencil() const { return stencil_; }
  [[nodiscard]] const HostVector& size() const { return size_; }

  struct Step {
    HostVector along;
    HostVector change = {};  // Of the gradient, if there is one.
    double bend = 0;
    bool falls = false;        // Whether the slope gets steeper towards either end.
    bool is_flat = false;      // Whether no step that was tried showed any curvature.
    bool is_doubtful = false;  // Whether the function is not quadratic along it.
  };
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<Step>& axes() const { return axes_; }
  // The steps as columns.
  [[nodiscard]] Square basis() const;

  // The Hessian in that basis, with every step this many times as long.
  [[nodiscard]] const Square& matrix() const { return matrix_; }
  [[nodiscard]] Square matrix_at(double stretch) const;

  // A matrix W for which W' matrix() W is diagonal, with elements of size 1.
  [[nodiscard]] const Square& whitening() const { return whitening_; }

  // Whether the steps had to leave the axes.
  [[nodiscard]] bool has_turned() const { return has_turned_; }
  // The bend along a step, from another point nearby.
  [[nodiscard]] double bend_at(const HostVector& x, const HostVector& along) const;

  // The length of a step as a share of the parameters' sizes.
  [[nodiscard]] double share_of(const HostVector& step) const {
    return (step / size_).abs().maxCoeff();
  }

 private:
  [[nodiscard]] bool has_gradient() const { return static_cast<bool>(stencil_.gradient_at); }
  [[nodiscard]] HostVector exact(const HostVector& step) const;
  [[nodiscard]] double least_bend(const HostVector& along) const;
  [[nodiscard]] Step read(const HostVector& along) const;
  [[nodiscard]] Step calibrated(Step step, double longest_share) const;
  [[nodiscard]] Square matrix_of(const std::vector<Step>& steps) const;

  void measure_axes(const std::optional<HostVector>& steps);
  void find_sizes();
  void aim();
  void turn_until_diagonal();
  void analyse();
  bool check();
  void turn();

  Stencil stencil_;
  HostVector gradient_;
  HostVector size_;
  Accuracy accuracy_;
  Purpose purpose_;
  bool is_one_sided_;
  double wanted_bend_ = 0;
  double latitude_ = 1;  // The factor by which a bend may miss that.
  std::vector<Step> axes_;
  std::vector<Step> steps_;
  Square matrix_;
  HostVector norms_;   // They scale the matrix to a diagonal of about 1,
  Spectrum spectrum_;  // and this is its spectrum then.
  Square whitening_;
  bool is_nearly_diagonal_ = false;
  bool has_turned_ = false;
};

}  // namespace clm::optim
