#include "replay/player.h"

#include "graph/evaluate.h"
#include "graph/product_primitive.h"
#include "graph/products.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "kernels/compiling.h"
#include "replay/capture.h"
#include "replay/common_steps.h"
#include "runtime/profile.h"
#include "runtime/session.h"

namespace clm::replay {
namespace {

// The first run stores the captured arrays that are worth storing, so the second is captured. That
// is done again, ever more seldom, while there are kernels that may yet be compiled.
constexpr Index capture_spacing = 8;
// A script's kernel is compiled once the replays so far could have saved this many launches.
constexpr Index launches_worth_a_script = 64;

bool is_view(const Recording::Step& step) {
  return dynamic_cast<const View*>(step.primitive.get()) != nullptr;
}

// A script has no routine for products, but it has for their terms and sums.
Array applied(const std::shared_ptr<const Lazy>& primitive, const std::vector<Array>& operands) {
  const auto* product = dynamic_cast<const Product*>(primitive.get());
  if (product == nullptr) return Array::lazy(primitive, operands);
  const kernels::ProductShape& shape = product->shape();
  if (shape.term != kernels::Term::product ||
      shape.rows * shape.columns > kernels::longest_task / shape.depth) {
    return Array::lazy(primitive, operands);
  }
  const auto along_depth = [&](const Array& factor, Index width, bool depth_is_rows) {
    return depth_is_rows ? transpose(factor.reshaped(Shape::matrix(shape.depth, width)))
                         : factor.reshaped(Shape::matrix(width, shape.depth));
  };
  return reduce(
      outer_products(along_depth(operands.front(), shape.rows, shape.left_transposed),
                     along_depth(operands.back(), shape.columns, !shape.right_transposed)),
      Reducer::sum, Axis::each_row);
}

}  // namespace

Player::Player(Recording recording)
    : recording_(std::move(recording)), uses_(recording_.values.size()) {
  merge_common_steps(recording_);
  const auto add_use = [&](const Recording::Operand& operand, std::size_t step, int readers) {
    Use& use = uses_[operand.value];
    if (use.readers == 0) use.last_step = step;
    use.readers += readers;
  };
  const std::vector<Recording::Step>& steps = recording_.steps;
  for (const Recording::Operand& result : recording_.results) add_use(result, steps.size(), 1);
  for (std::size_t i = steps.size(); i-- > 0;) {
    const int readers = is_view(steps[i]) ? uses_[steps[i].outputs.front().value].readers : 1;
    for (const Recording::Operand& input : steps[i].inputs) add_use(input, i, readers);
  }
}

Outcome Player::run(std::vector<Array> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Recording::Value& recorded = recording_.values[recording_.inputs.at(i).value];
    if (inputs[i].type() != recorded.type || inputs[i].length() != recorded.length) {
      throw std::logic_error(text("input ", i + 1, " of a replay is unlike the one recorded"));
    }
  }
  // No step may then look into an input, or overwrite it.
  std::vector<NodePtr> pending;
  for (const Array& input : inputs) {
    if (!input.node()->is_stored()) pending.push_back(input.node());
  }
  if (!pending.empty()) evaluate(pending);
  for (Array& input : inputs) input = detached(input);

  // A profile names kernels as they are planned.
  if (Profile::active != nullptr) return apply_steps(inputs, nullptr);
  ++runs_;
  const std::shared_ptr<const Schedule> schedule = schedule_;
  const bool is_suited = schedule && schedule->suits(inputs);
  if (runs_ < next_capture_ || (is_suited && is_schedule_final_)) {
    return is_suited ? schedule->run(inputs) : apply_steps(inputs, nullptr);
  }

  const kernels::Repeated repeated(schedule ? runs_ : 1);
  const Description& description = session().current_device().description();
  const auto do_scripts_pay = [&] {
    return runs_ * launches_saved_ >= description.tuned("script.launches", launches_worth_a_script);
  };
  Capture capture(recording_, inputs, !schedule || do_scripts_pay());
  Outcome outcome = apply_steps(inputs, &capture);
  if (const auto* results = std::get_if<std::vector<Array>>(&outcome)) {
    launches_saved_ = capture.launches_that_scripts_save();
    std::optional<Schedule> made = capture.finish(*results, do_scripts_pay());
    schedule_ = made ? std::make_shared<const Schedule>(*std::move(made)) : nullptr;
    is_schedule_final_ =
        !repeated.may_compile_later() && (do_scripts_pay() || (schedule && launches_saved_ == 0));
    next_capture_ = runs_ * capture_spacing;
  }
  return outcome;
}

Outcome Player::apply_steps(const std::vector<Array>& inputs, Capture* capture) const {
  std::vector<NodePtr> nodes(recording_.values.size());
  const auto keep = [&](const Recording::Operand& operand, const Array& array) {
    const int readers = uses_[operand.value].readers;
    array.node()->expect_readers(readers);
    if (readers > 0) nodes[operand.value] = array.node();
    return readers > 0;
  };
  const auto take = [&](const std::vector<Recording::Operand>& operands, std::size_t step) {
    std::vector<Array> arrays;
    arrays.reserve(operands.size());
    for (const auto& [value, shape] : operands) {
      const NodePtr& captured = recording_.values[value].captured;
      arrays.emplace_back(captured ? captured : nodes[value], shape);
    }
    for (const Recording::Operand& operand : operands) {
      if (uses_[operand.value].last_step == step) nodes[operand.value] = nullptr;
    }
    return arrays;
  };

  for (std::size_t i = 0; i < inputs.size(); ++i) keep(recording_.inputs[i], inputs[i]);
  Miss read;
  for (std::size_t i = 0; i < recording_.steps.size(); ++i) {
    const Recording::Step& step = recording_.steps[i];
    const std::vector<Array> operands = take(step.inputs, i);
    if (const auto lazy = std::dynamic_pointer_cast<const Lazy>(step.primitive)) {
      keep(step.outputs.front(), applied(lazy, operands));
      continue;
    }
    if (capture != nullptr) capture->begin_call(step, operands);
    std::vector<std::optional<Array>> used;
    if (step.is_guard()) {
      if (!holds(step, operands.front(), read)) return read;
    } else {
      const auto immediate = std::static_pointer_cast<const Immediate>(step.primitive);
      for (const Array& output : run_now(immediate, operands)) {
        const bool is_used = keep(step.outputs[used.size()], output);
        used.push_back(is_used ? std::optional(output) : std::nullopt);
      }
    }
    if (capture != nullptr) capture->end_call(used);
  }

  std::vector<Array> results = take(recording_.results, recording_.steps.size());
  std::vector<NodePtr> roots;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!recording_.values[recording_.results[i].value].captured)
      roots.push_back(results[i].node());
  }
  if (!roots.empty()) evaluate(roots);
  return results;
}

}  // namespace clm::replay
