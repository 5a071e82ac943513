#pragma once

#include <list>
#include <string>

#include "laplace/path.h"

namespace clm::laplace {

// Gives one element, from traced vectors.
using Joint = std::function<Array(const Point&)>;

// Laplace's approximation to -log of the integral of exp(-joint) over the effects, as a function of
// the parameters. `joint` is called only at a point that no earlier recording of it covers.
class Approximation {
 public:
  // The search for the first mode starts at these effects, and later ones at the best so far.
  explicit Approximation(const Array& effects);

  [[nodiscard]] Type type() const { return start_.type(); }
  [[nodiscard]] Device& device() const { return start_.device(); }

  // NaN if there is no mode, and then failure() says why.
  double value(const Joint& joint, const Array& parameters);
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // The rest are at the parameters of the last value(), which must have been a number.
  Array gradient();
  [[nodiscard]] Array modes() const { return mode().point.effects; }
  [[nodiscard]] Sparsity sparsity() const { return mode().path->sparsity(); }
  // The diagonal of the inverse Hessian in the effects, and that inverse times a matrix.
  Array variances();
  Array covariances_times(const Array& matrix);
  // The derivatives of the modes, with a column for each parameter.
  Array sensitivities();

 private:
  struct Place {
    Point point;
    std::shared_ptr<Path> path;  // Null only if the value is NaN.
    double value;
  };

  Place place_at(const Joint& joint, const Point& point);
  std::optional<Place> descended(const Joint& joint, const Place& from, const Array& step,
                                 double expected_fall, bool is_near);
  double search(const Joint& joint, const Array& parameters);
  double failed(std::string reason);
  [[nodiscard]] const Place& mode() const { return mode_.value(); }

  Array start_;
  double best_value_;
  std::list<std::shared_ptr<Path>> paths_;  // The latest first.
  std::optional<Place> mode_;
  std::string failure_;
};

}  // namespace clm::laplace
