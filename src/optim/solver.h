#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "optim/directions.h"
#include "optim/evaluator.h"
#include "optim/line_search.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::optim {

// A quasi-Newton descent. With bounds, parameters that press against one are held, and the search
// bends along any that it meets.
template <typename Vector>
class Solver {
 public:
  Solver(const Problem<Vector>& problem, const Settings& settings, Model<Vector>& model)
      : problem_(problem),
        settings_(settings),
        model_(model),
        evaluator_(problem, settings),
        directions_(model, problem.scale, settings) {}

  Result<Vector> run() {
    start();
    Stop stop = Stop::interrupted;
    try {
      stop = descend();
    } catch (...) {
      if (!problem_.objective.absorb_interrupt(std::current_exception())) throw;
      if (found_) here_ = *std::move(found_);
    }
    const double scale = settings_.value_scale;
    return {here_.x,
            here_.value * scale,
            evaluator_.whole_gradient(here_) * scale,
            stop,
            evaluator_.evaluations(),
            evaluator_.gradient_evaluations(),
            std::move(history_),
            model_.release(1 / scale)};
  }

 private:
  enum class Search { succeeded, failed, endless };

  static constexpr double default_gradient_tolerance = 1e-6;
  // In iterations that improve neither the value nor the gradient.
  static constexpr Index idle_before_noise_check = 10;
  // The noise of a steep parameter can hide the slope along a valley, so it is not trusted at once.
  static constexpr Index idle_before_noise_floor = 40;
  static constexpr Index most_idle = 200;
  static constexpr Index most_failures = 50;

  void start() {
    here_ = evaluator_.point_at(problem_.start);
    if (!std::isfinite(here_.value)) {
      fail(ErrorKind::argument, "gpuOptim", "the value at the start is not finite; choose a `par` ",
           "at which `fn` is defined");
    }
    evaluator_.add_gradient(here_);
    if (static_cast<Index>(here_.gradient.isFinite().count()) != here_.x.size()) {
      fail(ErrorKind::argument, "gpuOptim", "the gradient at the start is not finite; choose a ",
           "`par` around which `fn` is defined");
    }
  }

  Stop descend() {
    record();
    Vector direction = directions_.at(here_.gradient);
    while (true) {
      if (const std::optional<Stop> stop = reason_to_stop()) return *stop;
      session().check_interrupt();
      turn_downhill(direction);
      const Search outcome = search(direction);
      if (found_) direction = advance();
      if (outcome == Search::endless) return Stop::unbounded;
      if (outcome == Search::succeeded) continue;
      if (const std::optional<Stop> stop = reason_to_stop()) return *stop;
      if (const std::optional<Stop> stop = recover()) return *stop;
      direction = directions_.at(here_.gradient);
    }
  }

  void turn_downhill(Vector& direction) const {
    direction = -direction;
    if (!problem_.bounds) return;
    const Vector of_free = (here_.gradient == here_.whole_gradient).select(direction, 0.0);
    direction = problem_.bounds->feasible(of_free, here_.x);
  }

  // Even a search that fails may have found a lower point.
  Search search(const Vector& direction) {
    const double slope = (here_.gradient * direction).sum();
    if (!(slope < 0 && std::isfinite(slope))) return Search::failed;
    LineSearch line({0, here_.value, slope}, directions_.is_blind() ? 1 / std::sqrt(-slope) : 1,
                    value_noise());
    while (!line.is_exhausted()) {
      Point<Vector> trial = evaluator_.point_at(here_.x + direction * line.step());
      Sample sample{line.step(), trial.value};
      bool is_past_bend = false;
      if (line.is_low_enough(trial.value)) {
        evaluator_.add_gradient(trial);
        if (problem_.bounds) {
          const Vector onward = problem_.bounds->feasible(direction, trial.x);
          is_past_bend = (onward != direction).any();
          sample.slope = (trial.gradient * onward).sum();
        } else {
          sample.slope = (trial.gradient * direction).sum();
        }
      }
      const LineSearch::Outcome outcome = line.report(sample, is_past_bend);
      if (outcome != LineSearch::Outcome::rejected) found_ = std::move(trial);
      if (outcome == LineSearch::Outcome::accepted) return Search::succeeded;
    }
    return line.falls_without_end() ? Search::endless : Search::failed;
  }

  // Moves to the point found, and gives the next direction. Vectors are overwritten where they can
  // be: the objective empties the cache, so each one that is touched costs a trip to memory.
  Vector advance() {
    Point<Vector> before = std::exchange(here_, *std::exchange(found_, std::nullopt));
    Vector& step = before.x;
    Vector& change = problem_.bounds ? before.whole_gradient : before.gradient;
    step = here_.x - step;
    change = evaluator_.whole_gradient(here_) - change;
    // The model then describes the free parameters with the others held.
    if (problem_.bounds) change = (step != 0.0).select(change, 0.0);
    directions_.before(change, here_.gradient);
    record();
    return directions_.after(std::move(step), std::move(change), here_.gradient);
  }

  void record() {
    const double size = evaluator_.size_of(here_.gradient);
    const bool is_lower = history_.empty() || here_.value < record_value_ - value_noise();
    if (is_lower) record_value_ = here_.value;
    if (is_lower || size < record_size_) {
      record_size_ = size;
      idle_ = 0;
    } else {
      ++idle_;
    }
    history_.push_back({static_cast<Index>(history_.size()), here_.value * settings_.value_scale,
                        size, evaluator_.evaluations()});
    problem_.objective.observe(history_.back());
  }

  std::optional<Stop> reason_to_stop() {
    const Progress& now = history_.back();
    if (now.gradient_size <= settings_.gradient_tolerance.value_or(default_gradient_tolerance)) {
      return Stop::small_gradient;
    }
    if (settings_.target_value && here_.value <= *settings_.target_value) {
      return Stop::target_reached;
    }
    if (const std::optional<double> tolerance = settings_.relative_tolerance;
        tolerance && now.iteration > 0) {
      const double fall = (history_[now.iteration - 1].value - now.value) / settings_.value_scale;
      if (fall <= *tolerance * (std::abs(here_.value) + *tolerance)) return Stop::small_change;
    }
    if (now.iteration >= settings_.most_iterations) return Stop::iteration_limit;
    if (idle_ >= most_idle) return Stop::no_progress;
    if (idle_ == 0 || idle_ % idle_before_noise_check != 0) return std::nullopt;
    const std::optional<Stop> stop = check_noise();
    return idle_ >= idle_before_noise_floor ? stop : std::nullopt;
  }

  // After a failed search: a reason to stop, or else something has changed for another try.
  std::optional<Stop> recover() {
    if (problem_.objective.refine_gradient(here_.x)) {
      evaluator_.add_gradient(here_);
      history_.back().gradient_size = evaluator_.size_of(here_.gradient);
      return std::nullopt;
    }
    // Steps too long for the function give a huge error, which excuses nothing.
    if (is_lost_in(std::min(evaluator_.gradient_error(here_), (std::abs(here_.value) + 1) / 10))) {
      return Stop::differences_floor;
    }
    const double assumed = value_noise();
    if (const std::optional<Stop> stop = check_noise()) return stop;
    if (value_noise() > 2 * assumed) return std::nullopt;
    if (directions_.is_blind() || ++failures_ >= most_failures) return Stop::no_progress;
    directions_.forget();
    return std::nullopt;
  }

  // Measures the noise, once at each point, and says whether the gradient is lost in it.
  std::optional<Stop> check_noise() {
    const Index iteration = history_.back().iteration;
    if (std::exchange(noise_checked_at_, iteration) == iteration) return std::nullopt;
    const Noise noise = evaluator_.noise_at(here_);
    if (is_random(noise.value)) return Stop::random;
    measured_noise_ = noise.value;
    if (is_lost_in(noise.gradient)) return Stop::noise_floor;
    return std::nullopt;
  }

  // A value that cancels can be as noisy as one that is drawn, but it repeats.
  bool is_random(double noise) {
    const double most = std::pow(settings_.epsilon(), 0.25) * (std::abs(here_.value) + 1);
    return noise > most && std::abs(evaluator_.point_at(here_.x).value - here_.value) > noise / 1e3;
  }

  [[nodiscard]] bool is_lost_in(double error) const {
    return !settings_.gradient_tolerance && history_.back().gradient_size <= error;
  }

  // Long sums lose about a quarter of their digits; a value that cancels can lose more.
  [[nodiscard]] double value_noise() const {
    return std::max(measured_noise_, std::pow(settings_.epsilon(), 0.75) * std::abs(here_.value));
  }

  const Problem<Vector>& problem_;
  const Settings& settings_;
  Model<Vector>& model_;
  Evaluator<Vector> evaluator_;
  Directions<Vector> directions_;
  Point<Vector> here_;
  std::optional<Point<Vector>> found_;  // The best of the search under way.
  std::vector<Progress> history_;
  double record_value_ = 0;
  double record_size_ = 0;  // The least since the record value.
  Index idle_ = 0;
  Index failures_ = 0;
  double measured_noise_ = 0;
  Index noise_checked_at_ = -1;
};

}  // namespace clm::optim
