#include "laplace/sparsity.h"

#include <algorithm>

#include "batch/pass.h"
#include "graph/batch.h"
#include "graph/movement.h"
#include "graph/product_primitive.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "runtime/session.h"
#include "sparse/product.h"

namespace clm::laplace {
namespace {

using Operand = Recording::Operand;
using Step = Recording::Step;
using Set = Dependence::Set;
using Sets = std::vector<Set>;  // One for each element of an array.

std::vector<std::int32_t> integers_of(const Array& x) {
  std::vector<std::int32_t> values(x.length());
  cast(x, Type::integer).download(values.data());
  return values;
}

const kernels::Operation* operation_of(const Step& step) {
  const auto* elementwise = dynamic_cast<const Elementwise*>(step.primitive.get());
  return elementwise != nullptr ? &elementwise->operation() : nullptr;
}

bool passes_derivative(const Step& step, std::size_t input) {
  const kernels::Operation* operation = operation_of(step);
  return operation == nullptr || operation->derivatives.at(input) != "0";
}

bool multiplies(const Step& step) {
  const std::string_view name = step.primitive->name();
  return name == "*" || name == "chain" || name == "%*%";
}

bool is_linear(const kernels::Operation& operation) {
  const std::string_view name = operation.name;
  return name == "+" || name == "-" || name == "ifelse" || name == "or_else" ||
         name == "as.float" || name == "as.double";
}

// The rows or the columns of a matrix.
struct Lines {
  const Sets& elements;
  Index count;
  Index length;
  bool are_columns;

  [[nodiscard]] Set at(Index line, Index place) const {
    return elements[are_columns ? line * length + place : line + place * count];
  }
  [[nodiscard]] Lines crosswise() const { return {elements, length, count, !are_columns}; }

  [[nodiscard]] Sets totals(Dependence& dependence) const {
    Sets sums(count);
    Sets terms(length);
    for (Index line = 0; line < count; ++line) {
      for (Index place = 0; place < length; ++place) terms[place] = at(line, place);
      sums[line] = dependence.of_sum(terms);
    }
    return sums;
  }

  [[nodiscard]] std::vector<std::vector<int>> nonzero_places() const {
    std::vector<std::vector<int>> places(count);
    for (Index line = 0; line < count; ++line) {
      for (int place = 0; place < length; ++place) {
        if (at(line, place) != Dependence::zero) places[line].push_back(place);
      }
    }
    return places;
  }
};

// Carries the sets through the steps. One that has no rule here is taken to mix all that it reads.
class Pass {
 public:
  Pass(const Recording& recording, Device& device)
      : recording_(recording),
        device_(device),
        dependence_(static_cast<int>(recording.inputs[0].shape.length())),
        carries_(carriers_of_effects(recording)),
        is_factor_(recording.values.size()),
        sets_(recording.values.size()) {
    // The zeros of what multiplies the effects matter too, as in a design or a diagonal matrix.
    for (auto step = recording.steps.rbegin(); step != recording.steps.rend(); ++step) {
      if (step->is_guard()) continue;
      const int output = step->outputs[0].value;
      const bool keeps_zeros = operation_of(*step) != nullptr || only_moves(*step->primitive);
      if (!keeps_zeros) is_factor_[output] = false;
      if (!is_factor_[output] && !(carries_[output] && multiplies(*step))) continue;
      for (const Operand& input : step->inputs) {
        is_factor_[input.value] = !carries_[input.value] && is_real(type_of(input));
      }
    }
  }

  Neighbours run() {
    Sets& effects = sets_[recording_.inputs[0].value];
    for (int i = 0; i < recording_.inputs[0].shape.length(); ++i) {
      effects.push_back(Dependence::only(i));
    }
    const std::vector<std::size_t> last = batch::last_uses(recording_);
    for (std::size_t i = 0; i < recording_.steps.size(); ++i) {
      const Step& step = recording_.steps[i];
      if (std::any_of(step.outputs.begin(), step.outputs.end(), [&](const Operand& output) {
            return carries_[output.value] || is_factor_[output.value];
          })) {
        session().check_interrupt();
        take(step);
      }
      for (const Operand& input : step.inputs) {
        if (last[input.value] == i) sets_[input.value] = Sets();
      }
    }
    return dependence_.neighbours();
  }

 private:
  [[nodiscard]] Type type_of(const Operand& operand) const {
    return recording_.values[operand.value].type;
  }

  [[nodiscard]] std::optional<Array> data_of(const Operand& operand) const {
    const NodePtr& captured = recording_.values[operand.value].captured;
    return captured ? std::optional(Array(captured, operand.shape)) : std::nullopt;
  }

  const Sets& sets_of(const Operand& operand) {
    Sets& sets = sets_[operand.value];
    if (!sets.empty()) return sets;
    const std::optional<Array> data = data_of(operand);
    if (data && is_factor_[operand.value] && !data->constant_value()) {
      sets = integers_of(are_equal(*data, number_like(0, *data)));
      for (Set& set : sets) set = set != 0 ? Dependence::zero : Dependence::none;
    } else {
      sets.assign(operand.shape.length(),
                  data && is_constant(*data, 0) ? Dependence::zero : Dependence::none);
    }
    return sets;
  }

  void take(const Step& step) {
    if (std::optional<Sets> sets = by_rule(step)) {
      sets_[step.outputs[0].value] = *std::move(sets);
      return;
    }
    Set total = Dependence::none;
    for (const Operand& input : step.inputs) {
      if (!carries_[input.value]) continue;
      total = dependence_.of_sum(total, dependence_.of_sum(sets_of(input)));
    }
    if (!only_moves(*step.primitive)) dependence_.note_meeting(total, total);
    for (const Operand& output : step.outputs) {
      sets_[output.value].assign(output.shape.length(), total);
    }
  }

  std::optional<Sets> by_rule(const Step& step) {
    const Primitive& primitive = *step.primitive;
    if (const kernels::Operation* operation = operation_of(step)) {
      return of_elementwise(*operation, step);
    }
    if (const auto* view = dynamic_cast<const View*>(&primitive)) return of_view(*view, step);
    if (const auto* reduce = dynamic_cast<const Reduce*>(&primitive)) {
      return of_reduction(reduce->reduction(), step);
    }
    if (const auto* product = dynamic_cast<const Product*>(&primitive)) {
      return of_product(product->shape(), step);
    }
    if (const sparse::Matrix* matrix = sparse::factor_of(primitive)) {
      return of_sparse_product(*matrix, step);
    }
    if (only_moves(primitive)) return of_movement(step);
    if (primitive.name() == "rowsum") return of_segment_sums(step);
    if (primitive.name() == "solve" || primitive.name() == "backsolve") return of_solution(step);
    return std::nullopt;
  }

  Sets of_elementwise(const kernels::Operation& operation, const Step& step) {
    Sets result(step.outputs[0].shape.length(), Dependence::zero);
    const auto combine = [&](const Operand& input, const auto& rule) {
      const Sets& sets = sets_of(input);
      std::transform(result.begin(), result.end(), sets.begin(), result.begin(), rule);
    };
    if (multiplies(step) || operation.name == "/") {
      const bool divides = operation.name == "/";
      result = sets_of(step.inputs[0]);
      combine(step.inputs[1], [&](Set left, Set right) {
        return dependence_.of_product(left, divides ? dependence_.of_curve(right) : right);
      });
      return result;
    }
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (!passes_derivative(step, i)) continue;
      combine(step.inputs[i], [&](Set left, Set right) { return dependence_.of_sum(left, right); });
    }
    if (is_linear(operation)) return result;
    for (Set& set : result) set = dependence_.of_curve(set);
    return result;
  }

  // On the host, since a loop over single elements has thousands.
  Sets of_view(const View& view, const Step& step) {
    const Sets& source = sets_of(step.inputs[0]);
    const auto [offset, inner, period, outer] = view.mapping();
    Sets result(step.outputs[0].shape.length());
    for (Index i = 0; i < step.outputs[0].shape.length(); ++i) {
      result[i] =
          source[offset + (period == 0 ? i * inner : i % period * inner + i / period * outer)];
    }
    return result;
  }

  // There is none if the positions can change.
  std::optional<Sets> of_movement(const Step& step) {
    std::vector<Slices> inputs;
    for (const Operand& input : step.inputs) {
      if (!is_discrete(type_of(input))) {
        const Sets& sets = sets_of(input);
        inputs.push_back(
            Slices::shared(Array::uploaded(device_, sets.data(), Type::integer, input.shape)));
      } else if (const std::optional<Array> positions = data_of(input)) {
        inputs.push_back(Slices::shared(positions->moved_to(device_)));
      } else {
        return std::nullopt;
      }
    }
    Batch one{device_, 1};
    return integers_of(apply_batched(step.primitive, inputs, one).front().array());
  }

  Sets of_reduction(const kernels::Reduction& reduction, const Step& step) {
    Sets result = Lines{sets_of(step.inputs[0]), reduction.outputs(), reduction.extent(),
                        reduction.axis == Axis::each_column}
                      .totals(dependence_);
    if (reduction.reducer == Reducer::sum || reduction.reducer == Reducer::mean) return result;
    for (Set& set : result) set = dependence_.of_curve(set);
    return result;
  }

  std::optional<Sets> of_product(const kernels::ProductShape& shape, const Step& step) {
    if (shape.term != kernels::Term::product) return std::nullopt;
    const Lines left{sets_of(step.inputs.front()), shape.rows, shape.depth, shape.left_transposed};
    const Lines right{sets_of(step.inputs.back()), shape.columns, shape.depth,
                      !shape.right_transposed};
    const Sets left_layers = left.crosswise().totals(dependence_);
    const Sets right_layers = right.crosswise().totals(dependence_);
    for (Index k = 0; k < shape.depth; ++k) {
      dependence_.note_meeting(left_layers[k], right_layers[k]);
    }

    const Sets left_totals = left.totals(dependence_);
    const Sets right_totals = right.totals(dependence_);
    const auto left_places = left.nonzero_places();
    const auto right_places = right.nonzero_places();
    Sets result;
    Sets terms;
    for (Index j = 0; j < shape.columns; ++j) {
      session().check_interrupt();
      for (Index i = 0; i < shape.rows; ++i) {
        const std::vector<int>& places =
            left_places[i].size() < right_places[j].size() ? left_places[i] : right_places[j];
        if (static_cast<Index>(places.size()) == shape.depth) {
          result.push_back(dependence_.of_sum(left_totals[i], right_totals[j]));
          continue;
        }
        terms.clear();
        for (const int k : places) terms.insert(terms.end(), {left.at(i, k), right.at(j, k)});
        result.push_back(dependence_.of_sum(terms));
      }
    }
    return result;
  }

  Sets of_sparse_product(const sparse::Matrix& matrix, const Step& step) {
    const Sets& values = sets_of(step.inputs[0]);
    const Lines x{sets_of(step.inputs[1]), step.inputs[1].shape.columns, step.inputs[1].shape.rows,
                  true};
    const std::vector<std::int32_t> rows = integers_of(matrix.entry_rows());
    const std::vector<std::int32_t> columns = integers_of(matrix.entry_columns());
    Sets result;
    for (Index j = 0; j < x.count; ++j) {
      std::vector<Sets> terms(matrix.shape().rows);
      for (std::size_t entry = 0; entry < rows.size(); ++entry) {
        terms[rows[entry]].push_back(
            dependence_.of_product(values[entry], x.at(j, columns[entry])));
      }
      for (const Sets& row : terms) result.push_back(dependence_.of_sum(row));
    }
    return result;
  }

  // See segment_sums().
  std::optional<Sets> of_segment_sums(const Step& step) {
    const std::optional<Array> restarts = data_of(step.inputs[1]);
    const std::optional<Array> targets = data_of(step.inputs[2]);
    if (!restarts || !targets) return std::nullopt;
    const Shape& shape = step.inputs[0].shape;
    const Lines x{sets_of(step.inputs[0]), shape.columns, shape.rows, true};
    const auto starts_again = integers_of(recycle(*restarts, Shape::vector(shape.rows)));
    const auto rows = integers_of(*targets);
    Sets result(step.outputs[0].shape.length(), Dependence::none);
    for (Index j = 0; j < x.count; ++j) {
      Sets terms;
      for (Index i = 0; i < x.length; ++i) {
        if (starts_again[i] != 0) terms.clear();
        terms.push_back(x.at(j, i));
        if (rows[i] == integer_na) continue;
        terms = {dependence_.of_sum(terms)};
        result[j * step.outputs[0].shape.rows + rows[i] - 1] = terms.front();
      }
    }
    return result;
  }

  // It is linear in each column of the right side.
  std::optional<Sets> of_solution(const Step& step) {
    if (step.inputs.size() != 2 || carries_[step.inputs[0].value]) return std::nullopt;
    const Shape& shape = step.inputs[1].shape;
    const Lines sides{sets_of(step.inputs[1]), shape.columns, shape.rows, true};
    Sets result;
    for (const Set set : sides.totals(dependence_)) result.insert(result.end(), shape.rows, set);
    return result;
  }

  const Recording& recording_;
  Device& device_;
  Dependence dependence_;
  std::vector<bool> carries_;
  std::vector<bool> is_factor_;
  std::vector<Sets> sets_;
};

}  // namespace

std::vector<bool> carriers_of_effects(const Recording& recording) {
  std::vector<bool> is_reached(recording.values.size());
  is_reached[recording.inputs[0].value] = true;
  for (const Step& step : recording.steps) {
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (!is_reached[step.inputs[i].value] || !passes_derivative(step, i)) continue;
      for (const Operand& output : step.outputs) {
        is_reached[output.value] = !is_discrete(recording.values[output.value].type);
      }
    }
  }
  std::vector<bool> carries(recording.values.size());
  carries[recording.results[0].value] = is_reached[recording.results[0].value];
  for (auto step = recording.steps.rbegin(); step != recording.steps.rend(); ++step) {
    if (std::none_of(step->outputs.begin(), step->outputs.end(),
                     [&](const Operand& output) { return carries[output.value]; })) {
      continue;
    }
    for (std::size_t i = 0; i < step->inputs.size(); ++i) {
      const int input = step->inputs[i].value;
      if (is_reached[input] && passes_derivative(*step, i)) carries[input] = true;
    }
  }
  return carries;
}

Neighbours hessian_sparsity(const Recording& recording, Device& device) {
  return Pass(recording, device).run();
}

}  // namespace clm::laplace
