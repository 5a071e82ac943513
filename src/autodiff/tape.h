#pragma once

#include "autodiff/smoothing.h"
#include "graph/adjoints.h"
#include "graph/kinks.h"
#include "graph/tracing.h"

namespace clm::autodiff {

// Records what is applied to some parameters, from its making until stop(). It holds the inputs of
// each primitive, since nodes drop theirs when they are evaluated. So the forward pass fuses as
// ever, and the backward pass is more lazy arrays.
//
// Tapes nest. Those further out go on recording while this one is swept, and so can differentiate
// its derivatives. A node's trace has a bit for each tape that follows it and, above those, the
// number of the innermost.
class Tape final : public Tracer {
 public:
  enum class Sweeps : std::uint8_t { one, many };

  // The parameters have the values of the real `x`.
  explicit Tape(const Array& x, Zeros zeros = Zeros::are_ignored);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  [[nodiscard]] const Array& parameters() const { return parameters_; }
  void stop();

  // Whether any of them depends on the parameters.
  [[nodiscard]] bool follows(const std::vector<Array>& arrays) const;

  // The derivative of `sum(weights * value)`, in the shape of the parameters. A tape that is swept
  // only once gives its memory back as it goes.
  Array vjp(const Array& value, const Array& weights, Sweeps sweeps);

  // Says that later sweeps will meet no derivative that an inner tape took.
  void forget_inner_sweeps();

  // The same values in a node that can outlive the tape, which must have stopped.
  [[nodiscard]] Array released(const Array& array) const;

  void note(const std::shared_ptr<const Primitive>& primitive, const std::vector<Array>& inputs,
            const std::vector<Array>& outputs) override;
  void note_exponential(const Array& logarithm, const Array& exponential) override;

 private:
  void mark(const Array& array) const;
  void smooth();
  [[nodiscard]] Sweep::Role next_role() const;

  Tracer* outer_ = active;
  std::uint64_t number_;
  std::uint64_t bit_;
  std::uint64_t earlier_nested_sweeps_;
  Array parameters_;
  std::vector<Application> applications_;
  Smoothing smoothing_;
};

}  // namespace clm::autodiff
