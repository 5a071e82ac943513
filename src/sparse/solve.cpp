#include "sparse/solve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/products.h"
#include "graph/views.h"
#include "runtime/error.h"
#include "runtime/session.h"
#include "sparse/krylov_vector.h"

namespace clm::sparse {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Iterations of "cg" with no gain, after which the matrix is tested for symmetry.
constexpr Index patience = 100;
// A run, or a cycle of "gmres", that leaves more than this share of the residual is the last.
constexpr double stalled_run = 0.9;
constexpr double stalled_cycle = 0.99999;

template <typename Limit>
auto limit_of(Type type, const Limit& limit) {
  return type == Type::float32 ? limit(std::numeric_limits<float>())
                               : limit(std::numeric_limits<double>());
}

double epsilon_of(Type type) {
  return limit_of(type, [](auto limits) -> double { return limits.epsilon(); });
}

int largest_exponent(Type type) {
  return limit_of(type, [](auto limits) { return limits.max_exponent; });
}

Array number_like(double value, const Array& x) { return Array::constant(value, x.type()); }

// Exact unless it leaves the range of the type. The factor itself may be out of that range.
Array times_power_of_two(Array x, int exponent) {
  const int most = largest_exponent(x.type()) - 2;
  while (exponent != 0) {
    const int step = std::clamp(exponent, -most, most);
    x = apply("*", {x, number_like(std::ldexp(1.0, step), x)});
    exponent -= step;
  }
  return x;
}

double largest_size(const Array& x) {
  x.compute();
  return x.length() == 0 ? 0 : reduce_all(apply("abs", {x}), Reducer::max).number();
}

int exponent_of(double size) { return size > 0 && std::isfinite(size) ? std::ilogb(size) : 0; }

int exponent_of_input(const Array& x, const char* name) {
  const double size = largest_size(x);
  if (!std::isfinite(size)) {
    fail(ErrorKind::argument, "gpuSolve", "`", name, "` has missing or infinite values");
  }
  return exponent_of(size);
}

// A vector as one of about unit size times a power of two.
struct Scaled {
  explicit Scaled(const Array& x)
      : exponent(exponent_of(largest_size(x))),
        unit(stored(times_power_of_two(x, -exponent))),
        norm(std::ldexp(std::sqrt(dot(unit, unit)), exponent)) {}

  int exponent;
  Array unit;
  double norm;
};

// The matrix, divided by a power of two if its squares could leave the range of the type.
class System {
 public:
  explicit System(std::variant<Matrix, Array> a) : a_(std::move(a)) {
    if (const auto* matrix = std::get_if<Matrix>(&a_)) {
      const Array values = in_range(matrix->values());
      if (exponent_ != 0) a_ = matrix->with_values(values);
    } else {
      a_ = in_range(std::get<Array>(a_));
    }
  }

  [[nodiscard]] int exponent() const { return exponent_; }

  [[nodiscard]] Array times(const Array& x) const {
    session().check_interrupt();
    const auto* matrix = std::get_if<Matrix>(&a_);
    return (matrix != nullptr
                ? matrix->times(x)
                : multiply(std::get<Array>(a_), x.reshaped(Shape::matrix(x.rows(), 1))))
        .reshaped(x.shape());
  }

  // A row with no usable diagonal is weighted as if that were the matrix's largest element.
  [[nodiscard]] Array jacobi_weights(Index size, bool must_be_positive) const {
    const auto* matrix = std::get_if<Matrix>(&a_);
    const Array diagonal = matrix != nullptr
                               ? matrix->diagonal()
                               : view(std::get<Array>(a_), {0, size + 1}, Shape::vector(size));
    const Array inverse = apply(
        "/", {number_like(1, diagonal), must_be_positive ? apply("abs", {diagonal}) : diagonal});
    return stored(apply("ifelse", {apply("is.finite", {inverse}), inverse,
                                   number_like(std::ldexp(1.0, -remaining_exponent_), inverse)}));
  }

  // Whether u'Av and v'Au differ by more than rounding, for v = Au.
  [[nodiscard]] bool is_asymmetric(const Array& model) const {
    const Array places = cast(Array::positions(model.shape(), &model.device()), model.type());
    const Scaled u(apply("-", {apply("%%", {apply("*", {places, number_like(0.618034, model)}),
                                            number_like(1, model)}),
                               number_like(0.3, model)}));
    const Array image = times(u.unit);
    const Array v = Scaled(image).unit;
    const double forward = dot(v, image);
    const double backward = dot(u.unit, times(v));
    return std::abs(forward - backward) > std::sqrt(epsilon_of(model.type())) * forward;
  }

 private:
  Array in_range(const Array& values) {
    remaining_exponent_ = exponent_of_input(values, "a");
    if (std::abs(remaining_exponent_) > largest_exponent(values.type()) / 8) {
      std::swap(exponent_, remaining_exponent_);
    }
    return stored(times_power_of_two(values, -exponent_));
  }

  std::variant<Matrix, Array> a_;
  int exponent_ = 0;
  int remaining_exponent_ = 0;
};

// ViennaCL's solvers update a residual that drifts from the true one. So each run solves for a
// correction to the best iterate so far, and only a true residual makes an iterate the best.
class Refinement {
 public:
  Refinement(const System& system, const Scaled& b, const SolveSettings& settings)
      : system_(system),
        b_(b),
        settings_(settings),
        best_(Array::constant(0, b.unit.type(), b.unit.shape(), &b.unit.device())),
        residual_(b.unit),
        goal_(settings.tolerance * residual_.norm) {}

  // Keeps `x` if it is the best so far, and gives the norm of its residual.
  double consider(const Array& x) {
    x.compute();
    const Scaled residual = residual_of(x);
    if (residual.norm < residual_.norm) {
      best_ = x;
      residual_ = residual;
    }
    return residual.norm;
  }

  Solution finish() {
    Outcome outcome = improve();
    if (outcome != Outcome::converged && is_cg() && is_asymmetric()) outcome = Outcome::asymmetric;

    const int exponent = b_.exponent - system_.exponent();
    const Array x = stored(times_power_of_two(best_, exponent));
    // The solution may have overflowed, or lost digits to underflow.
    const double norm = residual_of(times_power_of_two(x, -exponent)).norm;
    if (outcome == Outcome::converged && !(norm <= goal_)) outcome = Outcome::out_of_range;
    return {x, norm == 0 ? 0 : norm / Scaled(b_.unit).norm, iterations_, outcome};
  }

 private:
  [[nodiscard]] bool is_cg() const { return settings_.method == Method::cg; }
  [[nodiscard]] bool has_converged() const { return residual_.norm <= goal_; }

  [[nodiscard]] Scaled residual_of(const Array& x) const {
    return Scaled(apply("-", {b_.unit, system_.times(x)}));
  }

  bool is_asymmetric() {
    if (!asymmetric_) asymmetric_ = system_.is_asymmetric(b_.unit);
    return *asymmetric_;
  }

  Outcome improve() {
    if (settings_.uses_jacobi && !has_converged()) {
      weights_ = system_.jacobi_weights(best_.length(), is_cg());
    }
    const double stalled = settings_.method == Method::gmres ? stalled_cycle : stalled_run;
    bool is_stuck = false;
    bool broke_down = false;
    Index cycle = settings_.restart;
    while (!has_converged()) {
      if (iterations_ >= settings_.most_iterations) return Outcome::exhausted;
      if (is_stuck) return broke_down ? Outcome::broke_down : Outcome::stalled;
      const double before = residual_.norm;
      const Index earlier = iterations_;
      broke_down = !run(cycle);
      is_stuck = !(residual_.norm < stalled * before) || asymmetric_.value_or(false);
      // A cycle that goes on past the end of its Krylov space divides by zero. A shorter one may
      // not.
      cycle = broke_down ? (iterations_ - earlier) / 2 : settings_.restart;
      if (settings_.method == Method::gmres && broke_down && cycle > 0) is_stuck = false;
    }
    return Outcome::converged;
  }

  // False if the method broke down or diverged.
  bool run(Index cycle) {
    const Array origin = best_;
    const Scaled target = residual_;
    const Index earlier = iterations_;
    const double epsilon = epsilon_of(origin.type());
    const bool is_gmres = settings_.method == Method::gmres;
    const auto corrected = [&](const Array& correction) {
      return apply("+", {origin, times_power_of_two(correction, target.exponent)});
    };

    double check_below = std::max(goal_ / target.norm, epsilon);
    double last_checked = infinity;
    std::optional<Array> unchecked;  // The correction with the least estimate.
    double least = infinity;
    Index least_at = 0;
    bool is_sound = true;
    const auto monitor = [&](const Array& correction, double estimate, Index count) {
      iterations_ = earlier + count;
      is_sound = estimate < 1 / (epsilon * epsilon);
      if (estimate < least) {
        unchecked = correction;
        least = estimate;
        least_at = count;
      }
      if (!is_sound || is_gmres) return true;
      if (estimate > check_below) return is_cg() && count - least_at > patience && is_asymmetric();

      // To go on keeps the search directions, and is best while the true residual still falls.
      unchecked.reset();
      const double norm = consider(corrected(correction));
      const bool is_falling = norm < stalled_run * std::exchange(last_checked, norm);
      check_below = estimate * std::min(goal_ / norm, 0.5);
      return has_converged() || !is_falling || estimate <= epsilon;
    };

    const Index left = settings_.most_iterations - iterations_;
    iterate({settings_.method, [&](const Array& x) { return system_.times(x); }, weights_,
             is_gmres ? std::min({left, cycle, origin.length()}) : left,
             // Its estimate has no digits left after a fall to the root of epsilon in one step.
             std::max(0.9 * check_below, 4 * std::sqrt(epsilon)), monitor},
            target.unit);
    if (unchecked && !std::isfinite(consider(corrected(*unchecked)))) return false;
    return is_sound;
  }

  const System& system_;
  const Scaled& b_;
  const SolveSettings& settings_;
  Array best_;
  Scaled residual_;
  double goal_;
  std::optional<Array> weights_;
  std::optional<bool> asymmetric_;
  Index iterations_ = 0;
};

}  // namespace

Solution solve(const std::variant<Matrix, Array>& a, const Array& b,
               const std::optional<Array>& start, const SolveSettings& settings) {
  if (b.length() == 0) return {b, 0, 0, Outcome::converged};
  const System system(a);
  exponent_of_input(b, "b");
  const Scaled unit_b(b);
  Refinement refinement(system, unit_b, settings);
  if (start) {
    exponent_of_input(*start, "start");
    refinement.consider(times_power_of_two(*start, system.exponent() - unit_b.exponent));
  }
  return refinement.finish();
}

}  // namespace clm::sparse
