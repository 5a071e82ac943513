#include "sampler/target.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "batch/pass.h"
#include "graph/binding.h"
#include "graph/product_primitive.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "replay/common_steps.h"

namespace clm::sampler {
namespace {

constexpr std::size_t most_paths = 16;
constexpr int most_attempts = 32;

constexpr Index least_chains = 4;
constexpr Index most_chains = 1024;
// A CPU gains little from more, and each of them might need a call of its own after a branch.
constexpr Index most_chains_in_turn = 32;
// In elementwise operations, for one gradient of all the chains.
constexpr double work_per_unit = 1 << 23;
constexpr double bytes_per_operation = 32;
constexpr double terms_per_operation = 16;

// The derivative of a matrix times a vector multiplies by the rule that 0 wins over Inf and NaN.
// Only with plain multiplication does the batch make one matrix product of it.
Recording with_plain_products(Recording recording) {
  std::vector<bool> is_broadcast(recording.values.size());
  for (Recording::Step& step : recording.steps) {
    if (dynamic_cast<const View*>(step.primitive.get()) != nullptr) {
      const Index length = step.inputs[0].shape.length();
      is_broadcast[step.outputs[0].value] = length > 1 && step.outputs[0].shape.length() > length;
    } else if (step.primitive == Elementwise::of(kernels::operation_named("chain", 2))) {
      const auto scales = [&](const Recording::Operand& weights, const Recording::Operand& matrix) {
        return is_broadcast[weights.value] && recording.values[matrix.value].captured;
      };
      if (scales(step.inputs[0], step.inputs[1]) || scales(step.inputs[1], step.inputs[0])) {
        step.primitive = Elementwise::of(kernels::operation_named("*", 2));
      }
    }
  }
  return recording;
}

// There is no count if the point leaves the path.
std::optional<double> finite_slopes(const Recording& path, const Array& point) {
  const batch::Outcome outcome = batch::run(path, {point});
  if (outcome.results.empty()) return std::nullopt;
  return reduce_all(apply("is.finite", {outcome.results[1]}), Reducer::sum).number();
}

double work_of(const Recording::Step& step) {
  if (step.is_guard() || dynamic_cast<const View*>(step.primitive.get()) != nullptr) return 0;
  const auto length = static_cast<double>(step.outputs[0].shape.length());
  Index depth = 0;
  if (const auto* product = dynamic_cast<const Product*>(step.primitive.get())) {
    depth = product->shape().depth;
  } else if (dynamic_cast<const Immediate*>(step.primitive.get()) != nullptr) {
    const Shape& first = step.inputs[0].shape;
    if (first.rows == first.columns) depth = first.rows;
  }
  return length * (1 + static_cast<double>(depth) / terms_per_operation);
}

// The evaluations of some of the chains at a time.
class Parts {
 public:
  explicit Parts(const Array& points) : places_(points.columns()) {}

  void add(const std::vector<Index>& chains, const Array& values, const Array& gradients) {
    for (const Index chain : chains) places_[chain] = count_++;
    values_.push_back(values.reshaped(Shape::matrix(1, values.length())));
    gradients_.push_back(gradients);
  }

  [[nodiscard]] Target::Evaluation joined() const {
    const auto in_order = [&](const std::vector<Array>& parts) {
      const Array all = parts.size() == 1 ? parts[0] : bound(parts, Binding::columns);
      return std::is_sorted(places_.begin(), places_.end()) ? all
                                                            : linalg::chosen_columns(all, places_);
    };
    return {flat(in_order(values_)), in_order(gradients_)};
  }

 private:
  std::vector<Index> places_;
  Index count_ = 0;
  std::vector<Array> values_;
  std::vector<Array> gradients_;
};

}  // namespace

Target::Target(Function function, const Array& start) : function_(std::move(function)) {
  add_path(as_matrix(start));
}

bool Target::add_path(const Array& point) {
  if (paths_.size() == most_paths || attempts_ == most_attempts) return false;
  ++attempts_;
  std::optional<Recording> path = function_.record(linalg::on_host(point));
  if (!path) return false;
  replay::merge_common_steps(*path);
  Recording plain = with_plain_products(*path);
  try {
    const std::optional<double> count = finite_slopes(*path, point);
    if (!count) return false;
    // They differ if the matrix has missing values, for one.
    paths_.push_back(finite_slopes(plain, point) == count ? std::move(plain) : *std::move(path));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device) throw;
    attempts_ = most_attempts;  // It uses several devices.
    return false;
  }
  return true;
}

Target::Evaluation Target::operator()(const Array& points) {
  if (Recorder::active != nullptr) {
    const batch::Outcome all = paths_.empty() ? batch::Outcome() : batch::run(paths_[0], {points});
    if (all.exits.empty() && !all.results.empty()) return {flat(all.results[0]), all.results[1]};
    Recorder::active->note_obstacle("takes several paths");
    return {number_like(0, slice(points, 0, points.columns())), number_like(0, points)};
  }

  std::vector<Index> waiting(points.columns());
  std::iota(waiting.begin(), waiting.end(), 0);
  const auto points_of = [&](const std::vector<Index>& chains) {
    const bool is_all = static_cast<Index>(chains.size()) == points.columns() &&
                        std::is_sorted(chains.begin(), chains.end());
    return is_all ? points : linalg::chosen_columns(points, chains);
  };
  Parts parts(points);
  std::vector<Index> single;
  for (std::size_t path = 0; !waiting.empty(); ++path) {
    if (path == paths_.size() && !add_path(points_of({waiting[0]}))) break;
    const batch::Outcome outcome = batch::run(paths_[path], {points_of(waiting)});
    std::vector<Index> settled;
    std::vector<Index> branched;
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      const int exit = outcome.exits.empty() ? 0 : outcome.exits[i];
      // The function may catch the error of a step that fails, so it is asked itself.
      (exit == 0 ? settled : batch::is_failure(exit) ? single : branched).push_back(waiting[i]);
    }
    if (!settled.empty()) parts.add(settled, outcome.results[0], outcome.results[1]);
    waiting = std::move(branched);
  }

  single.insert(single.end(), waiting.begin(), waiting.end());
  if (!single.empty()) {
    const auto count = static_cast<Index>(single.size());
    const std::vector<double> found = function_.evaluate(linalg::on_host(points_of(single)));
    const Array both = Array::uploaded(points.device(), found.data(), points.type(),
                                       Shape::matrix(points.rows() + 1, count));
    parts.add(single, linalg::submatrix(both, 0, 0, 1, count),
              linalg::submatrix(both, 1, 0, points.rows(), count));
  }
  return parts.joined();
}

Index Target::suited_chains(const Device& device) const {
  if (paths_.empty()) return least_chains;
  const Description& description = device.description();
  double work = 1;
  Index count = description.kind == DeviceKind::cpu ? most_chains_in_turn : most_chains;
  for (const Recording::Step& step : paths_[0].steps) {
    work += work_of(step);
    if (step.is_guard()) count = most_chains_in_turn;
  }
  const double room = std::min(work_per_unit * static_cast<double>(description.compute_units),
                               static_cast<double>(description.memory) / bytes_per_operation);
  while (count > least_chains && work * static_cast<double>(count) > room) count /= 2;
  return count;
}

}  // namespace clm::sampler
