#include "autodiff/derivatives.h"

#include "autodiff/tape.h"
#include "graph/binding.h"
#include "graph/evaluate.h"
#include "graph/shorthand.h"
#include "runtime/session.h"

namespace clm::autodiff {
namespace {

// The transposed Jacobian of `value`, which the tape follows. Each column is queued before the next
// is built, so that only one sweep's results are in memory.
Array sweep_each_element(Tape& tape, const Array& value) {
  std::vector<Array> columns;
  for (Index j = 0; j < value.length(); ++j) {
    session().check_interrupt();
    const Array is_chosen = apply("==", {Array::positions(value.shape(), &value.device()),
                                         Array::constant(static_cast<double>(j), Type::index)});
    columns.push_back(flat(tape.vjp(value, is_chosen, Tape::Sweeps::many)));
    columns.back().start();
  }
  return bound(columns, Binding::columns);
}

// A vjp is linear in its weights, and its own vjp is the Jacobian times a vector. So the sweeps
// need be no more than the parameters, and no primitive needs a rule for that direction.
Array sweep_each_parameter(Tape& tape, const Array& value) {
  Tape of_weights(number_like(1, value));
  const Array sums = tape.vjp(value, of_weights.parameters(), Tape::Sweeps::one);
  of_weights.stop();
  return sweep_each_element(of_weights, sums);
}

Array jacobian_of(Tape& tape, const Array& value) {
  const Array& x = tape.parameters();
  if (!tape.follows({value})) {
    return Array::constant(0, x.type(), Shape::matrix(value.length(), x.length()), &x.device());
  }
  return value.length() <= x.length() ? transpose(sweep_each_element(tape, value))
                                      : sweep_each_parameter(tape, value);
}

}  // namespace

Differentiated gradient(const Array& x, const Function& function, Zeros zeros) {
  Tape tape(x, zeros);
  const Array value = function(tape.parameters());
  tape.stop();
  if (!tape.follows({value})) return {value, number_like(0, x), true};

  const Array slopes = tape.vjp(value, number_like(1, value), Tape::Sweeps::one);
  untraced([&] { evaluate({slopes.node(), value.node()}); });
  return {tape.released(value), tape.released(slopes), false};
}

Array pending_gradient(const Array& x, const Function& function) {
  Tape tape(x);
  const Array value = function(tape.parameters());
  tape.stop();
  return tape.released(tape.vjp(value, number_like(1, value), Tape::Sweeps::one));
}

Differentiated jacobian(const Array& x, const Function& function) {
  Tape tape(x, Zeros::matter);
  const Array value = function(tape.parameters());
  tape.stop();
  return {tape.released(value), jacobian_of(tape, value), !tape.follows({value})};
}

std::pair<Differentiated, Array> hessian(const Array& x, const Function& function) {
  Tape tape(x, Zeros::matter);
  const auto [value, slopes, is_constant] = gradient(tape.parameters(), function, Zeros::matter);
  tape.stop();
  const Array rows = jacobian_of(tape, slopes);
  const Array half = apply("*", {rows, number_like(0.5, rows)});
  // At a kink `slopes` is NaN, and a first derivative is not.
  tape.forget_inner_sweeps();
  const Array first =
      tape.follows({value}) ? tape.vjp(value, number_like(1, value), Tape::Sweeps::one) : slopes;
  return {{tape.released(value), tape.released(first), is_constant},
          apply("+", {half, transpose(half)})};
}

}  // namespace clm::autodiff
