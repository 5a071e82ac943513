#include "sparse/solve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/products.h"
#include "graph/views.h"
#include "runtime/error.h"
#include "runtime/session.h"
#include "sparse/gmres.h"
#include "sparse/krylov_vector.h"

namespace clm::sparse {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Iterations of "cg" with no gain, after which the matrix is tested for symmetry.
constexpr Index patience = 100;
// A run, or a cycle of "gmres", that leaves more than this share of the residual is the last.
constexpr double stalled_run = 0.9;
constexpr double stalled_cycle = 0.99999;
// The thresholds of "ilut", of which each is tried if the one before it does not serve.
constexpr double thresholds[] = {1e-3, 1e-6, 1e-10, 0};

int largest_exponent(Type type) {
  return type == Type::float32 ? std::numeric_limits<float>::max_exponent
                               : std::numeric_limits<double>::max_exponent;
}

const Array& values_of(const Square& a) {
  const auto* matrix = std::get_if<Matrix>(&a);
  return matrix != nullptr ? matrix->values() : std::get<Array>(a);
}

Array diagonal_of(const Square& a) {
  if (const auto* matrix = std::get_if<Matrix>(&a)) return matrix->diagonal();
  const Index size = std::get<Array>(a).rows();
  return view(std::get<Array>(a), {0, size + 1}, Shape::vector(size));
}

Array product_with(const Square& a, const Array& x) {
  const auto* matrix = std::get_if<Matrix>(&a);
  return (matrix != nullptr ? matrix->times(x)
                            : multiply(std::get<Array>(a), x.reshaped(Shape::matrix(x.rows(), 1))))
      .reshaped(x.shape());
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
  explicit System(Square a) : a_(std::move(a)) {
    if (const auto* matrix = std::get_if<Matrix>(&a_)) {
      const Array values = in_range(matrix->values());
      if (exponent_ != 0) a_ = matrix->with_values(values);
    } else {
      a_ = in_range(std::get<Array>(a_));
    }
  }

  [[nodiscard]] int exponent() const { return exponent_; }
  [[nodiscard]] Index entries() const { return values_of(a_).length(); }

  [[nodiscard]] Array times(const Array& x) const {
    session().check_interrupt();
    return product_with(a_, x);
  }

  // About the residual that rounding `x` to its type could leave.
  [[nodiscard]] double rounding_of(const Array& x) const {
    const auto* matrix = std::get_if<Matrix>(&a_);
    const Array sizes = apply("abs", {values_of(a_)});
    const Square bound = matrix != nullptr ? Square(matrix->with_values(sizes)) : Square(sizes);
    return epsilon_of(x.type()) * Scaled(product_with(bound, apply("abs", {x}))).norm;
  }

  // None if it would be too large. `model` is like the right side.
  std::optional<Preconditioner> preconditioner(const Attempt& attempt, const Array& model) {
    const bool must_be_positive = attempt.method == Method::cg;
    if (attempt.preconditioning == Preconditioning::none) return Preconditioner();
    if (attempt.preconditioning == Preconditioning::jacobi) {
      return diagonal_preconditioner(jacobi_weights(must_be_positive));
    }
    if (entries() > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
    if (!on_host_) on_host_ = downloaded_rows(a_);
    if (attempt.preconditioning == Preconditioning::ilu0) {
      return zero_fill_preconditioner(*on_host_, model, must_be_positive);
    }
    return threshold_preconditioner(*on_host_, attempt.threshold);
  }

  // A row with no usable diagonal is weighted as if that were the matrix's largest element.
  [[nodiscard]] Array jacobi_weights(bool must_be_positive) const {
    const Array diagonal = diagonal_of(a_);
    const Array inverse = apply(
        "/", {number_like(1, diagonal), must_be_positive ? apply("abs", {diagonal}) : diagonal});
    return stored(apply("ifelse", {apply("is.finite", {inverse}), inverse,
                                   number_like(std::ldexp(1.0, -remaining_exponent_), inverse)}));
  }

  [[nodiscard]] bool may_be_definite() const {
    const Array signs = apply("sign", {diagonal_of(a_)});
    const Array spread =
        apply("-", {reduce_all(signs, Reducer::max), reduce_all(signs, Reducer::min)});
    return spread.number() == 0;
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

  Square a_;
  std::optional<HostRows> on_host_;
  int exponent_ = 0;
  int remaining_exponent_ = 0;
};

// Krylov solvers update a residual that drifts from the true one. So each run solves for a
// correction to the best iterate so far, and only a true residual makes an iterate the best.
class Refinement {
 public:
  Refinement(System& system, const Scaled& b, const SolveSettings& settings)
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

  Solution finish(Precedent& precedent) {
    Outcome outcome = has_converged() ? Outcome::converged : try_in_turn(precedent);
    if (outcome != Outcome::converged && settings_.method == Method::cg && is_asymmetric()) {
      outcome = Outcome::asymmetric;
    }

    const int exponent = b_.exponent - system_.exponent();
    const Array x = stored(times_power_of_two(best_, exponent));
    // The solution may have overflowed, or lost digits to underflow.
    const double norm = residual_of(times_power_of_two(x, -exponent)).norm;
    if (outcome == Outcome::converged && !(norm <= goal_)) outcome = Outcome::out_of_range;
    return {x, norm == 0 ? 0 : norm / Scaled(b_.unit).norm, iterations_, outcome};
  }

 private:
  [[nodiscard]] bool has_converged() const { return residual_.norm <= goal_; }

  [[nodiscard]] Scaled residual_of(const Array& x) const {
    return Scaled(apply("-", {b_.unit, system_.times(x)}));
  }

  bool is_asymmetric() {
    if (!asymmetric_) asymmetric_ = system_.is_asymmetric(b_.unit);
    return *asymmetric_;
  }

  std::vector<Attempt> attempts() {
    const Index most = settings_.most_iterations;
    const Preconditioning asked = settings_.preconditioning;
    const bool is_free = settings_.method == Method::automatic;
    const Method general = is_free ? Method::gmres : settings_.method;
    std::vector<Attempt> list;
    if (asked != Preconditioning::ilut) {
      const Preconditioning first =
          asked == Preconditioning::automatic ? Preconditioning::jacobi : asked;
      // A factorisation on the host is worth more iterations, the larger the matrix.
      const Index worth = std::max<Index>(300, std::min(system_.entries() / 100, most / 2));
      if (is_free && !is_asymmetric()) {
        // Its residual often falls only at the end, so where it suits it has nearly all.
        list.push_back({Method::cg, first, system_.may_be_definite() ? most - most / 10 : worth});
      }
      if (asked != Preconditioning::automatic || general == Method::cg) {
        list.push_back({general, first, most});
        return list;
      }
      if (list.empty()) list.push_back({general, first, worth});
    }
    const auto allowance = static_cast<Index>(100 + std::sqrt(best_.length()));
    for (const double threshold : thresholds) {
      list.push_back({general, Preconditioning::ilut, allowance, threshold});
    }
    return list;
  }

  Outcome try_in_turn(Precedent& precedent) {
    const bool is_known = !precedent.attempts.empty();
    const std::vector<Attempt> list = is_known ? precedent.attempts : attempts();
    const Index most = settings_.most_iterations;
    std::optional<Outcome> outcome;
    std::optional<std::pair<Method, Preconditioner>> slow;  // The last that was only that.
    for (std::size_t number = precedent.number; number < list.size(); ++number) {
      const Attempt& attempt = list[number];
      const std::optional<Preconditioner> inverse = is_known && number == precedent.number
                                                        ? precedent.preconditioner
                                                        : system_.preconditioner(attempt, best_);
      if (!inverse) break;
      const Index limit = std::min(iterations_ + attempt.allowance, most);
      outcome = improve(attempt.method, *inverse, limit);
      if (outcome == Outcome::converged) precedent = {precedent.values, list, number, *inverse};
      if (outcome == Outcome::converged || outcome == Outcome::rounded) return *outcome;
      if (iterations_ >= most) return Outcome::exhausted;
      if (outcome == Outcome::exhausted) slow = {attempt.method, *inverse};
    }
    if (!outcome) {
      fail(ErrorKind::argument, "gpuSolve", "the incomplete factors of `a` would be too large; ",
           "use another `preconditioner`");
    }
    return slow ? improve(slow->first, slow->second, most) : *outcome;
  }

  // It is "exhausted" if it does not converge within `limit` iterations in all, or is not going to.
  Outcome improve(Method method, const Preconditioner& inverse, Index limit) {
    const bool is_gmres = method == Method::gmres;
    while (true) {
      const double before = residual_.norm;
      const std::optional<Outcome> trouble =
          is_gmres ? run_cycles(inverse, limit) : run(method, inverse, limit);
      if (has_converged()) return Outcome::converged;
      if (iterations_ >= limit || trouble == Outcome::exhausted) return Outcome::exhausted;
      if (residual_.norm < (is_gmres ? stalled_cycle : stalled_run) * before &&
          !(method == Method::cg && asymmetric_.value_or(false))) {
        continue;
      }
      if (residual_.norm <= system_.rounding_of(best_)) return Outcome::rounded;
      return trouble.value_or(Outcome::stalled);
    }
  }

  [[nodiscard]] Multiply multiplier() const {
    return [this](const Array& x) { return system_.times(x); };
  }

  // Each cycle starts from the true residual, whose norm is read along with its coefficients.
  std::optional<Outcome> run_cycles(const Preconditioner& inverse, Index limit) {
    const Array origin = best_;
    const Scaled target = residual_;
    const double goal = std::max(0.9 * goal_ / target.norm, epsilon_of(best_.type())) *
                        std::ldexp(target.norm, -target.exponent);
    Gmres gmres(multiplier(), inverse, best_, std::min(settings_.restart, best_.length()));
    std::optional<Array> correction;
    std::optional<Outcome> trouble;
    std::optional<Array> checked;  // The last correction that a later cycle found to be sound.
    double expected = infinity;
    while (iterations_ < limit && !trouble) {
      const Gmres::Cycle cycle = gmres.run(
          correction ? apply("-", {target.unit, system_.times(*correction)}) : target.unit, goal,
          limit - iterations_);
      iterations_ += cycle.iterations;
      // Where the cycle before has not done what it estimated, rounding is at work.
      const bool is_sound = cycle.start < expected;
      expected = std::sqrt(cycle.start * cycle.estimate);
      if (is_sound) checked = correction;
      correction =
          stored(correction ? apply("+", {*correction, cycle.correction}) : cycle.correction);
      if (cycle.broke_down) trouble = Outcome::broke_down;
      if (!is_sound || cycle.estimate <= goal || !(cycle.estimate < stalled_cycle * cycle.start))
        break;
      const double needed = static_cast<double>(cycle.iterations) *
                            std::log(goal / cycle.estimate) /
                            std::log(cycle.estimate / cycle.start);
      if (limit < settings_.most_iterations && needed > static_cast<double>(limit - iterations_)) {
        trouble = Outcome::exhausted;
      }
    }
    for (const std::optional<Array>& each : {correction, checked}) {
      if (each && !has_converged())
        consider(apply("+", {origin, times_power_of_two(*each, target.exponent)}));
    }
    return trouble;
  }

  // One run of "cg" or "bicgstab".
  std::optional<Outcome> run(Method method, const Preconditioner& inverse, Index limit) {
    if (iterations_ >= limit) return Outcome::exhausted;
    const Array origin = best_;
    const Scaled target = residual_;
    const Index earlier = iterations_;
    const double epsilon = epsilon_of(origin.type());
    const bool is_cg = method == Method::cg;
    const auto corrected = [&](const Array& iterate) {
      const Array correction = is_cg ? iterate : inverse.apply(iterate);
      return apply("+", {origin, times_power_of_two(correction, target.exponent)});
    };

    double check_below = std::max(goal_ / target.norm, epsilon);
    double last_checked = infinity;
    std::optional<Array> unchecked;  // The iterate with the least estimate.
    double least = infinity;
    Index least_at = 0;
    bool is_sound = true;
    const auto monitor = [&](const Array& iterate, double estimate, Index count) {
      iterations_ = earlier + count;
      is_sound = estimate < 1 / (epsilon * epsilon);
      if (estimate < least) {
        unchecked = iterate;
        least = estimate;
        least_at = count;
      }
      if (!is_sound) return true;
      if (estimate > check_below) return is_cg && count - least_at > patience && is_asymmetric();

      // To go on keeps the search directions, and is best while the true residual still falls.
      unchecked.reset();
      const double norm = consider(corrected(iterate));
      const bool is_falling = norm < stalled_run * std::exchange(last_checked, norm);
      check_below = estimate * std::min(goal_ / norm, 0.5);
      return has_converged() || !is_falling || estimate <= epsilon;
    };

    if (is_cg) {
      run_cg(multiplier(), inverse, target.unit, limit - earlier, monitor);
    } else {
      // From the right, so that it estimates the residual of the system itself.
      run_bicgstab([&](const Array& x) { return system_.times(inverse.apply(x)); }, target.unit,
                   limit - earlier, monitor);
    }
    if (unchecked && !std::isfinite(consider(corrected(*unchecked)))) is_sound = false;
    return is_sound ? std::nullopt : std::optional(Outcome::broke_down);
  }

  System& system_;
  const Scaled& b_;
  const SolveSettings& settings_;
  Array best_;
  Scaled residual_;
  double goal_;
  std::optional<bool> asymmetric_;
  Index iterations_ = 0;
};

}  // namespace

Solution solve(const Square& a, const Array& b, const std::optional<Array>& start,
               const SolveSettings& settings) {
  if (b.length() == 0) return {b, 0, 0, Outcome::converged};
  System system(a);
  exponent_of_input(b, "b");
  const Scaled unit_b(b);
  Refinement refinement(system, unit_b, settings);
  if (start) {
    exponent_of_input(*start, "start");
    refinement.consider(times_power_of_two(*start, system.exponent() - unit_b.exponent));
  }
  std::shared_ptr<Precedent> precedent = settings.precedent.lock();
  if (!precedent) precedent = std::make_shared<Precedent>();
  // In a batch, one call has many matrices.
  if (precedent->values != values_of(a).node()) *precedent = {values_of(a).node(), {}, 0, {}};
  return refinement.finish(*precedent);
}

}  // namespace clm::sparse
