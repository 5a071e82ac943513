#include "fourier/transform.h"

#include <algorithm>
#include <climits>

#include "fourier/passes.h"
#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/shorthand.h"

namespace clm::fourier {
namespace {

// The inputs and the outputs are a real and an imaginary part.
class Transform final : public Immediate {
 public:
  explicit Transform(std::vector<Index> extents) : extents_(std::move(extents)) {}

  [[nodiscard]] std::string_view name() const override { return "fft"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {2, {inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& real = inputs[0];
    const bool has_real = !is_constant(real, 0);
    const bool has_imaginary = !is_constant(inputs[1], 0);
    if (has_real && has_imaginary) Complex{real, inputs[1]}.compute();
    Planes planes{has_real ? real.buffer() : nullptr, has_imaginary ? inputs[1].buffer() : nullptr};
    Index inner = 1;
    for (const Index extent : extents_) {
      const Lines lines{inner, extent, real.length() / inner / extent};
      if (extent > 1) planes = transform_lines(real.device(), real.type(), planes, lines);
      inner *= extent;
    }
    return {Array::stored(real.device(), planes.real, real.type(), real.shape()),
            Array::stored(real.device(), planes.imaginary, real.type(), real.shape())};
  }

  // The transform is linear, and its adjoint is the inverse.
  void vjp(const Backward& step) const override {
    const auto adjoint = [&](std::size_t part) {
      return step.output_adjoints[part].value_or(number_like(0, step.outputs[part]));
    };
    const Complex back = transform({adjoint(0), adjoint(1)}, extents_, Direction::inverse);
    step.adjoints.add(step.inputs[0], back.real);
    step.adjoints.add(step.inputs[1], back.imaginary);
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Complex all = transform({step.columns(0), step.columns(1)}, extents_, Direction::forward);
    return step.results({all.real, all.imaginary});
  }

 private:
  std::vector<Index> extents_;
};

}  // namespace

Complex transform(const Complex& z, const std::vector<Index>& extents, Direction direction) {
  const Index longest = extents.empty() ? 1 : *std::max_element(extents.begin(), extents.end());
  if (longest > INT_MAX) {
    fail(ErrorKind::shape, "fft", "a series can have at most ", INT_MAX, " elements");
  }
  if (longest == 1 || z.real.length() == 0) return z;
  const bool swaps = direction == Direction::inverse;
  const std::vector<Array> parts =
      run_now(std::make_shared<Transform>(extents),
              {swaps ? z.imaginary : z.real, swaps ? z.real : z.imaginary});
  return {parts[swaps ? 1 : 0], parts[swaps ? 0 : 1]};
}

}  // namespace clm::fourier
