#include "optim/examiner.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "runtime/session.h"

namespace clm::optim {
namespace {

// Up to here every direction is surveyed; beyond, only if the run has already cost far more.
constexpr Index few_parameters = 64;
constexpr Index most_surveyed_parameters = 500;

constexpr int most_newton_steps = 6;
constexpr int most_fruitless = 2;
constexpr int most_unsure = 30;

}  // namespace

template <typename Vector>
void Examiner<Vector>::note_start() {
  start_value_ = here_.value;
  typical_ = here_.x.abs();
  if (evaluator_.is_differenced()) evaluator_.noise_at(here_, size());
}

template <typename Vector>
void Examiner<Vector>::note_first_step() {
  typical_ = (typical_ > 0.0).select(typical_, here_.x.abs());
}

template <typename Vector>
typename Examiner<Vector>::Advice Examiner<Vector>::advise(const Vector& step, double decrease) {
  const double epsilon = evaluator_.settings().epsilon();
  // A complete survey gives Newton steps, which finish sooner than the solver's.
  const bool finishes = can_survey_all();
  const double share = finishes ? 1e-9 : Accuracy::negligible_share(epsilon) / 100;
  const bool is_due = decrease < next_examination_;
  if (is_due && decrease <= share * std::min(std::abs(here_.value), fall())) return Advice::examine;

  // Towards a value of 0 the decrease stays as large as the value, and only the steps get small.
  if (std::abs(here_.value) > 1e-6 * fall() || decrease > 1e-6 * fall() || decrease >= next_look_) {
    return Advice::go_on;
  }
  next_look_ = decrease / (finishes ? 10 : 100);
  if (try_zeros(step)) return Advice::has_moved;
  const double short_share = finishes ? 1e-6 : std::max(1e-12, 4 * epsilon);
  return is_due && share_of(step) <= short_share ? Advice::examine : Advice::go_on;
}

template <typename Vector>
typename Examiner<Vector>::Outcome Examiner<Vector>::examine(const Vector& diagonal,
                                                             bool is_stalled) {
  if (is_stalled || evaluator_.is_differenced()) {
    measure_noise();
    if (is_random()) return {Stop::random};
  }
  fruitless_ = here_.value < examined_value_ - value_noise() ? 0 : fruitless_ + 1;
  examined_value_ = std::min(examined_value_, here_.value);

  const Accuracy accuracy{evaluator_.settings().epsilon(), std::abs(here_.value), fall(), noise()};
  const Site<Vector> site{evaluator_, here_, size(), diagonal, free_parameters(accuracy), accuracy};
  if (!(site.is_free != 0.0).any()) {
    return {evaluator_.settings().gradient_tolerance ? Stop::no_progress : Stop::no_decrease};
  }
  Outcome outcome = act_on(*(can_survey_all() ? dense_survey(site) : krylov_survey(site)));
  is_noise_fresh_ = false;
  return outcome;
}

// Takes Newton steps for as long as the survey holds, and they gain.
template <typename Vector>
typename Examiner<Vector>::Outcome Examiner<Vector>::act_on(Survey<Vector>& survey) {
  Newton newton = survey.newton_from(here_);
  for (int steps = 0; steps < most_newton_steps && !is_negligible(newton, survey); ++steps) {
    const double decrease = newton.decrease;
    next_examination_ = decrease / 1e4;
    if (!follow_newton(newton)) break;
    if (!may_go_on_) return {};
    if (!survey.holds_at(here_)) {
      if (is_drowned(newton, survey.accuracy())) fruitless_ = 0;
      if (fruitless_ > 0 && decrease <= value_noise()) break;
      return go_on(newton, survey);
    }
    newton = survey.newton_from(here_);
    if (!(newton.decrease < decrease / 10)) break;
  }
  return judge(newton, survey);
}

template <typename Vector>
typename Examiner<Vector>::Outcome Examiner<Vector>::judge(const Newton& newton,
                                                           Survey<Vector>& survey) {
  std::optional<Stop> stop;
  if (is_negligible(newton, survey)) {
    stop = Stop::no_decrease;
  } else {
    measure_noise();
    if (is_lost_in_noise(newton, survey)) stop = Stop::noise_floor;
  }
  // Rounding can excuse a large share of a value that falls to 0, but not of one that is below it.
  if (here_.value < 0 && newton.decrease > 1e-3 * std::max(fall(), -here_.value)) stop.reset();
  if (stop || fruitless_ > 0) {
    const std::vector<Vector> leads = survey.leads();
    const auto leads_lower = [&](const Vector& lead) { return follow_lead(lead); };
    if (std::any_of(leads.begin(), leads.end(), leads_lower) || approach_pole()) {
      next_examination_ = next_look_ = INFINITY;
      return ++unsure_ > most_unsure ? Outcome{Stop::no_progress} : Outcome{};
    }
  }
  return stop && !evaluator_.settings().gradient_tolerance ? Outcome{stop} : go_on(newton, survey);
}

template <typename Vector>
typename Examiner<Vector>::Outcome Examiner<Vector>::go_on(const Newton& newton,
                                                           Survey<Vector>& survey) {
  if (!newton.is_sure) {
    ++unsure_;
    evaluator_.probe_with_values();
  }
  const bool has_gained = here_.value < examined_value_ - value_noise();
  if ((fruitless_ >= most_fruitless && !has_gained) || unsure_ > most_unsure)
    return {Stop::no_progress};
  // A diagonal is worth the solver's model only if that has missed something.
  if (!survey.is_complete() && newton.decrease <= value_noise()) return {};
  return {std::nullopt, survey.lesson()};
}

template <typename Vector>
Vector Examiner<Vector>::size() const {
  const Vector largest = here_.x.abs().max(typical_);
  return (largest > 0.0).select(largest, evaluator_.problem().scale);
}

template <typename Vector>
double Examiner<Vector>::share_of(const Vector& step) const {
  return (step / size()).abs().maxCoeff();
}

template <typename Vector>
double Examiner<Vector>::value_noise() const {
  return std::max(noise(), 8 * evaluator_.settings().epsilon() * std::abs(here_.value));
}

template <typename Vector>
bool Examiner<Vector>::can_survey_all() const {
  const Index affordable =
      std::min(most_surveyed_parameters, evaluator_.gradient_evaluations() / 2);
  return here_.x.size() <= std::max(few_parameters, affordable);
}

// A parameter is also held if all the way to the bound that it presses towards would gain nothing.
template <typename Vector>
Vector Examiner<Vector>::free_parameters(const Accuracy& accuracy) const {
  Vector ones = filled_like(here_.x, 1);
  const auto& bounds = evaluator_.problem().bounds;
  if (!bounds) return ones;
  const Vector gradient = (bounds->lower < bounds->upper).select(here_.whole_gradient, 0.0);
  const Vector room = (gradient > 0.0).select(here_.x - bounds->lower, bounds->upper - here_.x);
  const double negligible = accuracy.epsilon * std::min(accuracy.magnitude, accuracy.span);
  const Vector reach = size() * 1e-8;  // Named, as an Eigen expression only refers to its arrays.
  const auto is_pressed = gradient != 0.0 && room <= reach && room * gradient.abs() <= negligible;
  return (bounds->lower < bounds->upper).select(ones - is_pressed.select(ones, 0.0), 0.0);
}

template <typename Vector>
void Examiner<Vector>::measure_noise() {
  if (std::exchange(is_noise_fresh_, true)) return;
  noise_ = evaluator_.noise_at(here_, size());
  noisy_magnitude_ = std::abs(here_.value);
}

// A value that cancels can be as noisy as one that is drawn, but it repeats.
template <typename Vector>
bool Examiner<Vector>::is_random() {
  return noise_ > std::pow(evaluator_.settings().epsilon(), 0.25) * std::abs(here_.value) &&
         noise_ > 1e-12 * fall() &&
         std::abs(evaluator_.point_at(here_.x).value - here_.value) > noise_ / 1e3;
}

// Beside the value, or beside what rounding the parameters does to it.
template <typename Vector>
bool Examiner<Vector>::is_negligible(const Newton& newton, const Survey<Vector>& survey) const {
  if (!newton.is_sure || evaluator_.settings().gradient_tolerance) return false;
  const Accuracy& accuracy = survey.accuracy();
  const double span = std::min(accuracy.span, std::abs(here_.value));
  if (newton.decrease <= Accuracy::negligible_share(accuracy.epsilon) * span) return true;
  const double rounding = std::max(survey.is_complete() ? 1e-14 : 1e-11, accuracy.epsilon);
  return newton.decrease <= rounding * rounding * accuracy.stiffness &&
         share_of(newton.step) <= std::sqrt(accuracy.epsilon);
}

// Whether a constant hides from the values a decrease that exact slopes can see.
template <typename Vector>
bool Examiner<Vector>::is_drowned(const Newton& newton, const Accuracy& accuracy) const {
  return newton.is_sure && !evaluator_.is_differenced() && newton.decrease <= value_noise() &&
         newton.decrease > 1e3 * accuracy.epsilon * accuracy.stiffness &&
         accuracy.span < 1e-3 * accuracy.magnitude;
}

template <typename Vector>
bool Examiner<Vector>::is_lost_in_noise(const Newton& newton, const Survey<Vector>& survey) const {
  const double epsilon = evaluator_.settings().epsilon();
  const double underflow = (epsilon > DBL_EPSILON ? FLT_MIN : DBL_MIN) / epsilon;
  const double floor = std::max(value_noise(), underflow);
  // A value that has fallen to 0 and stays there needs no curvature to vouch for it.
  const double rounding = 1e4 * DBL_EPSILON * DBL_EPSILON * survey.accuracy().stiffness;
  const double zero = std::min(std::max(floor, rounding), std::pow(epsilon, 1.5) * fall());
  const bool has_vanished = std::abs(here_.value) < zero;
  if (has_vanished && fruitless_ > 0) return true;
  return newton.is_sure && newton.decrease <= floor && (survey.is_complete() || fruitless_ > 0);
}

// A parameter that tends to 0 never settles beside its own size, so 0 itself is tried.
template <typename Vector>
bool Examiner<Vector>::try_zeros(const Vector& step) {
  const Vector sizes = here_.x.abs();
  const Vector shrinking = (sizes < typical_ / 10.0).select(here_.x, 0.0);
  if (!(shrinking != 0.0 && sizes < step.abs() * 30.0).any()) return false;
  Point<Vector> trial = evaluator_.point_at(here_.x - shrinking, Call::probe);
  return trial.value < here_.value && move_to(std::move(trial), true);
}

// The value can fall without end as a parameter nears 0 or a bound, as a likelihood does with its
// scale. A survey's steps, and those that measure the noise, are then far too long to show it.
template <typename Vector>
bool Examiner<Vector>::approach_pole() {
  const Vector& gradient = here_.gradient;
  Vector room = here_.x.abs();
  if (const auto& bounds = evaluator_.problem().bounds) {
    room = room.min((gradient > 0.0).select(here_.x - bounds->lower, bounds->upper - here_.x));
  }
  const Vector step = (room <= size() * 1e-8).select(room * gradient.sign() * -0.9, 0.0);
  const double gain = -(step * gradient).sum();
  const double rounding = 1e3 * evaluator_.settings().epsilon() * std::abs(here_.value);
  if (!(gain > std::max(1e-6 * fall(), rounding))) return false;
  Point<Vector> trial = evaluator_.point_at(here_.x + step, Call::probe);
  return trial.value <= here_.value - gain && move_to(std::move(trial), true);
}

template <typename Vector>
bool Examiner<Vector>::follow_newton(const Newton& newton) {
  if (!(newton.decrease > 0 || !newton.is_sure) || !(newton.step != 0.0).any()) return false;
  const auto at = [&](double length) {
    return evaluator_.point_at(here_.x + newton.step * length, Call::probe);
  };
  Point<Vector> best = at(1);
  // Values cannot confirm so small a decrease, and the slopes are trusted.
  if (newton.is_sure && newton.decrease <= value_noise()) {
    return best.value <= here_.value + value_noise() && move_to(std::move(best), true);
  }
  double length = 1;
  if (!(best.value < here_.value && std::isfinite(best.value))) {
    for (int cuts = 0; cuts < 16 && length * newton.decrease > value_noise(); ++cuts) {
      best = at(length /= 4);
      if (best.value < here_.value && std::isfinite(best.value))
        return move_to(std::move(best), true);
    }
    return false;
  }
  if (here_.value - best.value <= 1.15 * newton.decrease + value_noise()) {
    return move_to(std::move(best), true);
  }
  // The function is flatter further on.
  for (int doublings = 0; doublings < 40; ++doublings) {
    Point<Vector> further = at(length *= 3);
    if (!(further.value < best.value && std::isfinite(further.value))) break;
    best = std::move(further);
  }
  return move_to(std::move(best), false);
}

// Goes on tenfold until the value rises, or as far as the parameters are large.
template <typename Vector>
bool Examiner<Vector>::follow_lead(const Vector& lead) {
  const double share = share_of(lead);
  std::optional<Point<Vector>> best;
  for (double length = 1; share > 0; length *= 10) {
    Point<Vector> trial = evaluator_.point_at(here_.x + lead * length, Call::probe);
    const double lowest = best ? best->value : here_.value;
    if (!(trial.value <= lowest + value_noise() && std::isfinite(trial.value))) break;
    if (trial.value < lowest) best = std::move(trial);
    if (length * share >= 0.1) break;
  }
  if (!best || best->value >= here_.value - value_noise()) return false;
  measure_noise();
  return best->value < here_.value - value_noise() && move_to(*std::move(best), false);
}

template <typename Vector>
bool Examiner<Vector>::move_to(Point<Vector> point, bool is_latest) {
  session().check_interrupt();
  if (!is_latest) point = evaluator_.point_at(std::move(point.x), Call::probe);
  if (!std::isfinite(point.value)) return false;
  evaluator_.add_gradient(point, Call::probe);
  if (!is_finite(point.gradient)) return false;
  if (here_.value - point.value > std::abs(here_.value) / 2) is_noise_fresh_ = false;
  may_go_on_ = move_(std::move(point));
  return true;
}

template class Examiner<HostVector>;
template class Examiner<DeviceVector>;

}  // namespace clm::optim
