#pragma once

#include <functional>
#include <optional>

#include "optim/survey.h"

namespace clm::optim {

// Decides whether a point is a minimum, by the decrease that is still to be had there, and moves on
// from it if it is not. Nothing here depends on the units of the value or of any parameter.
template <typename Vector>
class Examiner {
 public:
  // Makes a point the solver's, and says whether the run may go on.
  using Move = std::function<bool(Point<Vector>)>;

  // `here` is the solver's point.
  Examiner(Evaluator<Vector>& evaluator, const Point<Vector>& here, Move move)
      : evaluator_(evaluator), here_(here), move_(std::move(move)) {}

  // To be called at the start, before its gradient is taken, and after the first step.
  void note_start();
  void note_first_step();

  // 0 until it has been measured.
  [[nodiscard]] double noise() const {
    const double magnitude = std::abs(here_.value);
    return is_noise_fresh_ || magnitude >= noisy_magnitude_
               ? noise_
               : noise_ * (magnitude / noisy_magnitude_);
  }

  // Whether the solver's next step, which should gain `decrease`, suggests that the end is near.
  // It seldom looks at the vectors.
  enum class Advice { go_on, examine, has_moved };
  Advice advise(const Vector& step, double decrease);

  struct Outcome {
    std::optional<Stop> stop;
    std::optional<typename Survey<Vector>::Lesson> lesson = std::nullopt;
  };
  // `diagonal` is the solver's own. Without a stop, the solver is to go on.
  Outcome examine(const Vector& diagonal, bool is_stalled);

  // For a run with a gradient tolerance, in which the value alone does not show progress.
  void note_progress() { fruitless_ = -1; }

 private:
  using Newton = typename Survey<Vector>::Newton;

  Outcome act_on(Survey<Vector>& survey);
  Outcome judge(const Newton& newton, Survey<Vector>& survey);
  Outcome go_on(const Newton& newton, Survey<Vector>& survey);

  [[nodiscard]] Vector size() const;
  [[nodiscard]] double share_of(const Vector& step) const;
  [[nodiscard]] double value_noise() const;
  [[nodiscard]] double fall() const { return std::max(0.0, start_value_ - here_.value); }
  [[nodiscard]] bool can_survey_all() const;
  [[nodiscard]] Vector free_parameters(const Accuracy& accuracy) const;

  void measure_noise();
  bool is_random();
  [[nodiscard]] bool is_negligible(const Newton& newton, const Survey<Vector>& survey) const;
  [[nodiscard]] bool is_drowned(const Newton& newton, const Accuracy& accuracy) const;
  [[nodiscard]] bool is_lost_in_noise(const Newton& newton, const Survey<Vector>& survey) const;

  bool approach_pole();
  bool try_zeros(const Vector& step);
  bool follow_newton(const Newton& newton);
  bool follow_lead(const Vector& lead);
  bool move_to(Point<Vector> point, bool is_latest);

  Evaluator<Vector>& evaluator_;
  const Point<Vector>& here_;
  Move move_;
  bool may_go_on_ = true;

  double start_value_ = 0;
  Vector typical_;  // The sizes of the parameters early in the run.
  double noise_ = 0;
  double noisy_magnitude_ = 0;  // Of the value at which it was measured.
  bool is_noise_fresh_ = false;

  // The solver's predicted decrease must be below these for another look or examination.
  double next_look_ = INFINITY;
  double next_examination_ = INFINITY;
  double examined_value_ = INFINITY;
  int fruitless_ = 0;  // Examinations in a row with no fall in the value between them.
  int unsure_ = 0;     // Examinations at which the function was not what its gradient said.
};

extern template class Examiner<HostVector>;
extern template class Examiner<DeviceVector>;

}  // namespace clm::optim
