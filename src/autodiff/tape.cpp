#include "autodiff/tape.h"

#include <algorithm>

#include "graph/adjoints.h"
#include "graph/evaluate.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

class Tape final : public Tracer {
 public:
  Tape() {
    if (current != nullptr) {
      fail(ErrorKind::unsupported, "gpuGrad", "a function that is being differentiated cannot ",
           "itself differentiate; for second derivatives, take differences of the gradient");
    }
    active = current = this;
  }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { active = current = nullptr; }

  void mark(const Array& array) const { array.node()->set_trace(number_); }

  void note(const std::shared_ptr<const Primitive>& primitive, const std::vector<Array>& inputs,
            const std::vector<Array>& outputs) override {
    if (std::none_of(outputs.begin(), outputs.end(), can_vary) || !follows_any(inputs)) return;
    for (const Array& output : outputs) {
      if (can_vary(output)) mark(output);
    }
    for (const auto& [logarithm, exponential] : exponentials_) {
      if (logarithm.node() != inputs.front().node() || primitive->name() != "exp") continue;
      applications_.push_back(
          {Elementwise::of(kernels::operation_named("+", 1)), {exponential}, outputs});
      return;
    }
    applications_.push_back({primitive, inputs, outputs});
  }

  void note_exponential(const Array& logarithm, const Array& exponential) override {
    exponentials_.emplace_back(logarithm, exponential);
  }

  // Each application is dropped once it is used, and with it the memory that it holds.
  Array gradient(const Array& value, const Array& x) {
    Adjoints adjoints;
    if (follows_any({value})) adjoints.add(value, number_like(1, value));
    std::vector<std::optional<Array>> output_adjoints;
    for (; !applications_.empty(); applications_.pop_back()) {
      const auto& [primitive, inputs, outputs] = applications_.back();
      bool is_needed = false;
      for (const Array& output : outputs) {
        is_needed = output_adjoints.emplace_back(adjoints.take(output)).has_value() || is_needed;
      }
      if (is_needed) primitive->vjp({inputs, outputs, output_adjoints, adjoints});
      output_adjoints.clear();
    }
    return adjoints.take(x).value_or(number_like(0, x));
  }

 private:
  struct Application {
    std::shared_ptr<const Primitive> primitive;
    std::vector<Array> inputs;
    std::vector<Array> outputs;
  };

  // Whole numbers and logicals change only by jumps, so they have no derivative to follow.
  static bool can_vary(const Array& array) { return is_real(array.type()) && array.length() > 0; }

  // A value kept from an earlier call would pass for a constant, although it may stand for a
  // function of these parameters.
  [[nodiscard]] bool follows_any(const std::vector<Array>& arrays) const {
    bool follows = false;
    for (const Array& array : arrays) {
      const std::uint64_t trace = array.node()->trace();
      if (trace != 0 && trace != number_) {
        fail(ErrorKind::unsupported, "gpuGrad", array.shape(), " was kept from an earlier call of ",
             "a differentiated function, and its derivative is gone; compute it again in each ",
             "call or, if it is now a constant, add 0 to it outside the function");
      }
      follows = follows || trace != 0;
    }
    return follows;
  }

  static inline Tape* current = nullptr;
  static inline std::uint64_t tapes_made = 0;
  std::uint64_t number_ = ++tapes_made;
  std::vector<Application> applications_;
  std::vector<std::pair<Array, Array>> exponentials_;
};

}  // namespace

Differentiated differentiate(const Array& x, const std::function<Array(const Array&)>& function) {
  Tape tape;
  Tracer::active = nullptr;
  const Array parameters = detached(x);
  if (x.length() > 0) tape.mark(parameters);
  Tracer::active = &tape;
  const Array value = function(parameters);
  Tracer::active = nullptr;

  if (value.node()->trace() == 0) return {value, number_like(0, x)};
  const Array gradient = tape.gradient(value, parameters);
  evaluate({gradient.node(), value.node()});
  return {value, detached(gradient)};
}

}  // namespace clm::autodiff
