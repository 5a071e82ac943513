#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "optim/directions.h"
#include "optim/evaluator.h"
#include "optim/examiner.h"
#include "optim/line_search.h"
#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::optim {

// A quasi-Newton descent. With bounds, parameters that press against one are held, and the search
// bends along any that it meets. Whenever it seems to be done, or stalls, the examiner takes over.
template <typename Vector>
class Solver {
 public:
  Solver(const Problem<Vector>& problem, const Settings& settings, Model<Vector>& model)
      : problem_(problem),
        settings_(settings),
        model_(model),
        evaluator_(problem, settings),
        directions_(model, problem.scale, settings),
        examiner_(evaluator_, here_, [this](Point<Vector> point) {
          here_ = std::move(point);
          record();
          return !reason_to_stop();
        }) {}

  Result<Vector> run() {
    start();
    Stop stop = Stop::interrupted;
    try {
      record();
      stop = descend();
      if (rests_on_gradient(stop) && evaluator_.mend_gradient_on_bounds(here_)) {
        history_.back().gradient_size = evaluator_.size_of(here_.gradient);
        stop = descend();
      }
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
  using Advice = typename Examiner<Vector>::Advice;
  enum class Search { succeeded, failed, endless };

  // In iterations that improve neither the value nor the gradient. A gradient tolerance can lie far
  // beyond what values can show, where records come seldom.
  static constexpr Index most_idle = 10;
  static constexpr Index most_idle_with_tolerance = 70;
  static constexpr Index most_failures = 3;
  static constexpr Index longest_unexamined = 300;

  void start() {
    here_ = evaluator_.point_at(problem_.start);
    if (!std::isfinite(here_.value)) {
      fail(ErrorKind::argument, "gpuOptim", "the value at the start is not finite; choose a `par` ",
           "at which `fn` is defined");
    }
    examiner_.note_start();
    evaluator_.add_gradient(here_);
    if (!is_finite(here_.gradient)) {
      fail(ErrorKind::argument, "gpuOptim", "the gradient at the start is not finite; choose a ",
           "`par` around which `fn` is defined");
    }
    directions_.guess_scales(here_.x, here_.gradient);
  }

  static bool rests_on_gradient(Stop stop) {
    return stop == Stop::small_gradient || stop == Stop::no_decrease || stop == Stop::noise_floor ||
           stop == Stop::no_progress;
  }

  Stop descend() {
    Vector direction = fresh_direction();
    while (true) {
      if (const std::optional<Stop> stop = reason_to_stop()) return *stop;
      session().check_interrupt();
      turn_downhill(direction);
      const double slope = (here_.gradient * direction).sum();
      const Advice advice = advice_on(direction, slope);
      bool is_stalled =
          idle_ >= (settings_.gradient_tolerance ? most_idle_with_tolerance : most_idle);
      if (advice == Advice::go_on && !is_stalled) {
        const Search outcome = search(direction, slope);
        const bool has_moved = found_.has_value();
        if (has_moved) direction = advance();
        if (outcome == Search::endless) return Stop::unbounded;
        // A search that lowered the value is progress, whether or not it found a minimum.
        if (outcome == Search::succeeded || (has_moved && ++failures_ < most_failures)) continue;
        is_stalled = true;
      }
      if (const std::optional<Stop> stop = reason_to_stop()) return *stop;
      if (advice != Advice::has_moved) {
        if (const std::optional<Stop> stop = examine(is_stalled)) return *stop;
      }
      direction = fresh_direction();
    }
  }

  Vector fresh_direction() {
    const double size = history_.back().gradient_size;
    return directions_.at(here_.gradient, size > 0 ? size : 1);
  }

  Advice advice_on(const Vector& direction, double slope) {
    if (settings_.gradient_tolerance) return Advice::go_on;
    if (history_.back().gradient_size == 0) return Advice::examine;
    // Limited memory cannot mend bad scales by itself, and loses little by starting again.
    const Index iteration = history_.back().iteration;
    if (settings_.method == Method::limited_memory &&
        iteration >= examined_at_ + longest_unexamined) {
      return Advice::examine;
    }
    if (directions_.is_blind() || !(slope < 0)) return Advice::go_on;
    return examiner_.advise(direction, -slope / 2);
  }

  std::optional<Stop> examine(bool is_stalled) {
    if (settings_.gradient_tolerance && record_size_ < examined_size_ / 2) {
      examined_size_ = record_size_;
      examiner_.note_progress();
    }
    auto [stop, lesson] = examiner_.examine(directions_.diagonal(), is_stalled);
    if (lesson) directions_.adopt(std::move(lesson->diagonal), lesson->matrix);
    idle_ = failures_ = 0;
    examined_at_ = history_.back().iteration;
    const std::optional<Stop> asked = reason_to_stop();
    return asked && !(stop && asked == Stop::iteration_limit) ? asked : stop;
  }

  void turn_downhill(Vector& direction) const {
    direction = -direction;
    if (!problem_.bounds) return;
    const Vector of_free = (here_.gradient == here_.whole_gradient).select(direction, 0.0);
    direction = problem_.bounds->feasible(of_free, here_.x);
  }

  // Even a search that fails may have found a lower point.
  Search search(const Vector& direction, double slope) {
    if (!(slope < 0 && std::isfinite(slope))) return Search::failed;
    const double first_step =
        directions_.is_blind()
            ? 1 / std::sqrt((direction / directions_.diagonal() * direction).sum())
            : 1;
    LineSearch line({0, here_.value, slope}, first_step, value_noise());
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
    if (history_.size() == 2) examiner_.note_first_step();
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

  [[nodiscard]] std::optional<Stop> reason_to_stop() const {
    const Progress& now = history_.back();
    if (settings_.gradient_tolerance && now.gradient_size <= *settings_.gradient_tolerance) {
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
    return std::nullopt;
  }

  // Long sums lose about a quarter of their digits; a value that cancels can lose more.
  [[nodiscard]] double value_noise() const {
    return std::max(examiner_.noise(), std::pow(settings_.epsilon(), 0.75) * std::abs(here_.value));
  }

  const Problem<Vector>& problem_;
  const Settings& settings_;
  Model<Vector>& model_;
  Evaluator<Vector> evaluator_;
  Directions<Vector> directions_;
  Point<Vector> here_;
  Examiner<Vector> examiner_;
  std::optional<Point<Vector>> found_;  // The best of the search under way.
  std::vector<Progress> history_;
  double record_value_ = 0;
  double record_size_ = 0;  // The least since the record value.
  Index idle_ = 0;
  Index failures_ = 0;
  Index examined_at_ = 0;
  double examined_size_ = INFINITY;
};

}  // namespace clm::optim
