#include "autodiff/tape.h"

#include "autodiff/arrays.h"
#include "autodiff/rules.h"
#include "kernels/interpreter.h"
#include "runtime/error.h"

namespace clm::autodiff {
namespace {

// Such as a product with a vector. Its result is always stored, so waiting would gain nothing.
bool is_long_margin(const Definition& definition, const Array& result) {
  const auto* reduce = std::get_if<definition::Reduce>(&definition);
  return reduce != nullptr && result.length() > 1 &&
         kernels::is_worth_compiling(result.device(), result.length() * reduce->reduction.extent());
}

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

  static inline Tape* current = nullptr;

  void mark(const Array& array) const { array.node()->set_trace(number_); }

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

  // Whole numbers and logicals change only by jumps, so they have no derivative to follow.
  [[nodiscard]] bool follows(const std::vector<Array>& inputs, const Array& result) const {
    return is_real(result.type()) && result.length() > 0 && follows_any(inputs);
  }

  void add(const Array& result, Pullback pullback) {
    mark(result);
    steps_.push_back({result, std::move(pullback)});
  }

  void note(const Definition& definition, const std::vector<Array>& inputs,
            const Array& result) override {
    if (!follows(inputs, result)) return;
    if (is_long_margin(definition, result)) result.start();
    add(result, [definition, inputs](const Array& own, const Array& adjoint, Adjoints& adjoints) {
      pull_back(definition, {inputs, own, adjoint, adjoints});
    });
  }

  // Each step is dropped once it is used, and with it the memory that it holds.
  Array gradient(const Array& value, const Array& x) {
    Adjoints adjoints;
    if (follows_any({value})) adjoints.add(value, number_like(1, value));
    for (; !steps_.empty(); steps_.pop_back()) {
      const Step& step = steps_.back();
      if (const std::optional<Array> adjoint = adjoints.take(step.result)) {
        step.pullback(step.result, *adjoint, adjoints);
      }
    }
    return adjoints.take(x).value_or(number_like(0, x));
  }

 private:
  struct Step {
    Array result;
    Pullback pullback;
  };

  static inline std::uint64_t tapes_made = 0;
  std::uint64_t number_ = ++tapes_made;
  std::vector<Step> steps_;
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
  value.start();
  return {value, detached(tape.gradient(value, parameters))};
}

Array recorded(const std::vector<Array>& inputs, const std::function<Array()>& compute,
               Pullback pullback) {
  if (Tracer::active == nullptr) return compute();
  const Untraced untraced;
  Array result = compute();
  if (Tape::current->follows(inputs, result)) {
    result.compute();  // A view of something untraced could be seen through.
    Tape::current->add(result, std::move(pullback));
  }
  return result;
}

}  // namespace clm::autodiff
