#include "autodiff/tape.h"

#include <algorithm>

#include "graph/recording.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

constexpr std::size_t most_tapes = 16;

std::uint64_t tapes_made = 0;
std::uint64_t nested_sweeps = 0;
std::vector<std::uint64_t> open_tapes;  // Their numbers, from the outermost.

std::uint64_t next_bit() {
  if (open_tapes.size() == most_tapes) {
    fail(ErrorKind::unsupported, "gpuGrad", "derivatives are nested more than ", most_tapes,
         " deep");
  }
  return std::uint64_t{1} << open_tapes.size();
}

// Whole numbers and logicals change only by jumps, so they have no derivative to follow.
bool can_vary(const Array& array) { return is_real(array.type()) && array.length() > 0; }

void forget_closed_tapes(Node& node) {
  std::uint64_t bits = 0;
  std::uint64_t number = 0;
  for (std::size_t level = 0; level < open_tapes.size(); ++level) {
    const std::uint64_t bit = node.trace() & std::uint64_t{1} << level;
    if (bit == 0 || open_tapes[level] > node.trace() >> most_tapes) continue;
    bits |= bit;
    number = open_tapes[level];
  }
  node.set_trace(number << most_tapes | bits);
}

}  // namespace

Tape::Tape(const Array& x, Zeros zeros)
    : number_(++tapes_made),
      bit_(next_bit()),
      earlier_nested_sweeps_(nested_sweeps),
      parameters_(alias(x)),
      smoothing_(zeros) {
  if (can_vary(parameters_)) mark(parameters_);
  open_tapes.push_back(number_);
  active = this;
}

Tape::~Tape() {
  active = outer_;
  open_tapes.pop_back();
}

// The backward pass computes with nodes that inner tapes marked, and must not take them for stale.
void Tape::stop() {
  if (tapes_made != number_) {
    for (const Application& application : applications_) {
      for (const Array& input : application.inputs) forget_closed_tapes(*input.node());
      for (const Array& output : application.outputs) forget_closed_tapes(*output.node());
    }
  }
  smooth();
  active = outer_;
}

void Tape::mark(const Array& array) const {
  const std::uint64_t outer_bits = array.node()->trace() & (bit_ - 1);
  array.node()->set_trace(number_ << most_tapes | bit_ | outer_bits);
}

// A value kept from an earlier call would pass for a constant, although it may stand for a function
// of these parameters.
bool Tape::follows(const std::vector<Array>& arrays) const {
  std::uint64_t bits = 0;
  for (const Array& array : arrays) {
    const std::uint64_t trace = array.node()->trace();
    if (trace != 0 && std::count(open_tapes.begin(), open_tapes.end(), trace >> most_tapes) == 0) {
      fail(ErrorKind::unsupported, "gpuGrad", array.shape(), " was kept from an earlier call of ",
           "a differentiated function, and its derivative is gone; compute it again in each ",
           "call or, if it is now a constant, add 0 to it outside the function");
    }
    bits |= trace;
  }
  return (bits & bit_) != 0;
}

void Tape::note(const std::shared_ptr<const Primitive>& primitive, const std::vector<Array>& inputs,
                const std::vector<Array>& outputs) {
  if (outer_ != nullptr) outer_->note(primitive, inputs, outputs);
  if (std::none_of(outputs.begin(), outputs.end(), can_vary) || !follows(inputs)) return;
  for (const Array& output : outputs) {
    if (can_vary(output)) mark(output);
  }
  applications_.push_back({primitive, inputs, outputs});
}

// The steps that smoothing applies are noted as any others are.
void Tape::smooth() {
  Smoothing smoothing = std::move(smoothing_);
  for (Application& application : std::exchange(applications_, {})) {
    Application smoothed = smoothing.smoothed(std::move(application));
    applications_.push_back(std::move(smoothed));
  }
}

// A recording that is made under a tape will be replayed under it.
Sweep::Role Tape::next_role() const {
  if (bit_ > 1 && (active != nullptr || Recorder::active != nullptr)) {
    ++nested_sweeps;
    return Sweep::Role::differentiated_again;
  }
  return nested_sweeps == earlier_nested_sweeps_ ? Sweep::Role::first_derivative
                                                 : Sweep::Role::last_of_several;
}

void Tape::forget_inner_sweeps() { earlier_nested_sweeps_ = nested_sweeps; }

void Tape::note_exponential(const Array& logarithm, const Array& exponential) {
  if (outer_ != nullptr) outer_->note_exponential(logarithm, exponential);
  smoothing_.note_exponential(logarithm, exponential);
}

Array Tape::vjp(const Array& value, const Array& weights, Sweeps sweeps) {
  const Sweep sweep(next_role());
  Adjoints adjoints(bit_);
  adjoints.add(value, weights);
  std::vector<std::optional<Array>> output_adjoints;
  for (std::size_t i = applications_.size(); i-- > 0;) {
    const auto& [primitive, inputs, outputs] = applications_[i];
    bool is_needed = false;
    for (const Array& output : outputs) {
      is_needed = output_adjoints.emplace_back(adjoints.take(output)).has_value() || is_needed;
    }
    if (is_needed) primitive->vjp({inputs, outputs, output_adjoints, adjoints});
    output_adjoints.clear();
    if (sweeps == Sweeps::one) applications_.pop_back();
  }
  return adjoints.take(parameters_).value_or(number_like(0, parameters_));
}

Array Tape::released(const Array& array) const { return follows({array}) ? alias(array) : array; }

}  // namespace clm::autodiff
