#include "laplace/approximation.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "autodiff/tape.h"
#include "graph/assignment.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::laplace {
namespace {

constexpr double log_two_pi = 1.83787706640934548356;
constexpr std::size_t most_paths = 8;
constexpr int most_steps = 200;
constexpr int most_shortenings = 30;
constexpr int most_nudges = 3;

Array scaled(const Array& x, double factor) { return apply("*", {x, number_like(factor, x)}); }

Recording recorded(const Joint& joint, const Point& point) {
  Recording recording =
      record({point.effects, point.parameters}, [&](const std::vector<Array>& given) {
        // The tapes have it take only steps that can be differentiated.
        const autodiff::Tape effects(given[0]);
        const autodiff::Tape parameters(given[1]);
        return std::vector{joint({effects.parameters(), parameters.parameters()})};
      });
  if (!recording.obstacle.empty()) {
    fail(ErrorKind::unsupported, "gpuOptim", "with `random`, `fn` must be recorded, but it ",
         recording.obstacle);
  }
  return recording;
}

// A little way off, in no special direction, to leave a kink or a saddle.
Array nudged(const Array& effects) {
  const Array places = cast(Array::positions(effects.shape(), &effects.device()), effects.type());
  const Array sizes = apply("+", {apply("abs", {effects}), number_like(1, effects)});
  return apply("+", {effects, scaled(apply("*", {sizes, apply("cos", {places})}), 1e-3)});
}

// Factorises H with enough added to its diagonal, in each row's own units. False if H is not
// finite.
bool factorise_with_ridge(Path& path, const Array& hessian) {
  const double largest = reduce_all(apply("abs", {hessian}), Reducer::max).number();
  if (!std::isfinite(largest)) return false;
  const Array diagonal = gather(hessian, path.diagonal());
  const Array units = apply(
      "pmax", {apply("abs", {diagonal}), number_like(largest > 0 ? 1e-6 * largest : 1, diagonal)});
  for (int power = -3; power < 24; ++power) {
    const Array raised = apply("+", {diagonal, scaled(units, std::ldexp(2.0, 2 * power))});
    const Selection places = Selection::listed(path.diagonal(), false);
    if (path.factor().factorise(assign(hessian, places, raised))) return true;
  }
  return false;
}

template <typename Column>
Array matrix_of(Index columns, const Column& column) {
  std::vector<Array> parts;
  for (Index j = 0; j < columns; ++j) {
    session().check_interrupt();
    parts.push_back(column(j));
    parts.back().compute();
  }
  return bound(parts, Binding::columns);
}

}  // namespace

Approximation::Approximation(const Array& effects) : start_(flat(effects)), best_value_(HUGE_VAL) {
  if (effects.length() > INT_MAX / 2) {
    fail(ErrorKind::shape, "gpuOptim", "there are too many random effects: ", effects.length());
  }
}

// A point outside the function's domain is only a step too long, and is not worth a warning.
Approximation::Place Approximation::place_at(const Joint& joint, const Point& point) {
  const std::size_t warnings = session().warnings.size();
  const auto on = [&](const std::shared_ptr<Path>& path, double value) {
    if (!std::isfinite(value) && session().warnings.size() > warnings) {
      session().warnings.resize(warnings);
    }
    return Place{point, path, value};
  };
  for (auto path = paths_.begin(); path != paths_.end(); ++path) {
    if (const std::optional<double> value = (*path)->value(point)) {
      paths_.splice(paths_.begin(), paths_, path);
      return on(paths_.front(), *value);
    }
  }
  if (paths_.size() == most_paths) paths_.pop_back();
  Recording recording = recorded(joint, point);
  paths_.push_front(std::make_shared<Path>(std::move(recording), device()));
  return on(paths_.front(), paths_.front()->value(point).value_or(std::nan("")));
}

// Near the mode, rounding hides the fall, and the whole step is taken on trust.
std::optional<Approximation::Place> Approximation::descended(const Joint& joint, const Place& from,
                                                             const Array& step,
                                                             double expected_fall, bool is_near) {
  const double rounding = 16 * linalg::epsilon_of(type()) * std::abs(from.value);
  double length = 1;
  for (int trial = 0; trial < most_shortenings; ++trial) {
    const Array effects = apply("-", {from.point.effects, scaled(step, length)});
    try {
      Place to = place_at(joint, {effects, from.point.parameters});
      const bool falls = to.value <= from.value - 1e-4 * length * expected_fall + rounding;
      if (std::isfinite(to.value) && (falls || is_near)) return to;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::singular) throw;
    }
    length /= trial < 2 ? 2 : 4;
  }
  return std::nullopt;
}

double Approximation::failed(std::string reason) {
  failure_ = std::move(reason);
  return std::nan("");
}

// Newton's method. An error in the mode is one of the first order in the log determinant, so it
// goes on until rounding stops it.
double Approximation::search(const Joint& joint, const Array& parameters) {
  const auto order = static_cast<double>(start_.length());
  const double epsilon = linalg::epsilon_of(type());
  const double near = std::min(std::sqrt(epsilon) * order, 1e-3);
  const double exact = std::pow(100 * epsilon, 2) * order;
  double last_decrement = HUGE_VAL;
  std::optional<double> last_log_determinant;
  int nudges = 0;

  Place here = place_at(joint, {start_, parameters});
  for (int count = 0; count < most_steps; ++count) {
    if (!std::isfinite(here.value)) return failed("`fn` is not finite");
    Path& path = *here.path;
    if (const std::optional<int> effect = path.flat_effect()) {
      return failed(
          text("`fn` has no curvature in random effect ", *effect + 1, ", which needs a density"));
    }
    const auto [gradient, hessian] = path.expansion(here.point);
    const std::optional<double> log_determinant = path.factor().factorise(hessian);
    const bool is_factorised = log_determinant || factorise_with_ridge(path, hessian);
    const Array step = is_factorised ? path.factor().solve(gradient) : gradient;
    const double decrement = reduce_all(apply("*", {step, gradient}), Reducer::sum).number();
    const bool is_known = is_factorised && std::isfinite(decrement);
    if (!is_known || (!log_determinant && decrement <= exact)) {
      if (nudges++ == most_nudges) {
        return failed(is_known ? "the Hessian in the random effects is not positive definite"
                               : "the derivatives in the random effects are not finite");
      }
      here = place_at(joint, {nudged(here.point.effects), parameters});
      continue;
    }

    const bool is_near = log_determinant && decrement <= near;
    // A function that flattens without end has small steps too, but its curvature keeps changing.
    if (is_near && (decrement <= exact || decrement > last_decrement / 2) &&
        std::abs(*log_determinant - last_log_determinant.value_or(*log_determinant)) <
            0.01 + 100 * epsilon * std::abs(*log_determinant)) {
      mode_ = here;
      return here.value + (*log_determinant - order * log_two_pi) / 2;
    }
    last_decrement = decrement;
    last_log_determinant = log_determinant;
    std::optional<Place> next = descended(joint, here, step, decrement, is_near);
    if (!next) return failed("no step in the random effects lowers `fn`, which may not be smooth");
    here = *std::move(next);
  }
  return failed(text("the random effects have reached no mode in ", most_steps, " Newton steps"));
}

double Approximation::value(const Joint& joint, const Array& parameters) {
  mode_.reset();
  try {
    const double found = search(joint, parameters);
    if (found < best_value_) {
      best_value_ = found;
      start_ = modes();
    }
    return found;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::singular) throw;
    return failed(error.what());
  }
}

// The log determinant changes with the parameters directly, and through the mode. The second part
// is its gradient in the effects times the sensitivities, which one solve gives without them.
Array Approximation::gradient() {
  const auto& [point, path, value] = mode();
  const Point slopes = path->trace_gradient(point, path->factor().inverse());
  const Array shift = path->factor().solve(slopes.effects);
  return apply("+", {path->shifted_gradient(point, shift), slopes.parameters});
}

Array Approximation::variances() {
  return gather(mode().path->factor().inverse(), mode().path->diagonal());
}

Array Approximation::covariances_times(const Array& matrix) {
  return matrix_of(matrix.columns(), [&](Index j) {
    return mode().path->factor().solve(slice(matrix, j * matrix.rows(), matrix.rows()));
  });
}

Array Approximation::sensitivities() {
  const Point& point = mode().point;
  const Index count = point.parameters.length();
  const Array directions = linalg::identity(device(), type(), count, count);
  return covariances_times(matrix_of(count, [&](Index j) {
    return apply("-", {mode().path->cross_derivative(point, slice(directions, j * count, count))});
  }));
}

}  // namespace clm::laplace
