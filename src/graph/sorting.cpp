#include "graph/sorting.h"

#include <climits>

#include "graph/adjoints.h"
#include "graph/assignment.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "runtime/error.h"

namespace clm {
namespace {

void require_countable(std::string_view operation, const Array& x) {
  if (x.length() > INT_MAX) {
    fail(ErrorKind::unsupported, operation, "the device takes up to 2^31 - 1 elements, not ",
         x.shape(), "; call as.vector() first");
  }
}

class Sort final : public Immediate {
 public:
  enum class Result : std::uint8_t { values, positions };

  Sort(Ordering ordering, Result result) : ordering_(ordering), result_(result) {}

  [[nodiscard]] std::string_view name() const override { return "sort"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{result_ == Result::values ? inputs[0].type() : Type::integer,
             Shape::vector(inputs[0].length())}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& keys = inputs[0];
    Device& device = keys.device();
    const auto [type, shape] = output_shapes(inputs).front();
    if (keys.length() == 0) return {Array::constant(0, type, shape, &device)};
    const auto kernel = result_ == Result::values ? kernels::sorted : kernels::order;
    return {Array::stored(
        device, kernel(device, keys.buffer(), keys.type(), keys.length(), ordering_), type, shape)};
  }

  // Tied elements share their adjoints equally.
  void vjp(const Backward& step) const override {
    const Array& adjoint = step.adjoint();
    const Array starts = run_starts(step.result());
    const Array ends = run_ends(starts);
    const auto total_of_run = [&](const Array& x) {
      return restarting_sums_from_the_end(zero_unless(ends, restarting_sums(x, starts)), starts);
    };
    const Array means = apply("/", {total_of_run(adjoint), total_of_run(number_like(1, adjoint))});
    const Array sources = shifted(order(step.inputs[0], ordering_), -1);
    step.adjoints.add(step.inputs[0],
                      assign(number_like(0, adjoint), Selection::listed(sources, false), means));
  }

 private:
  Ordering ordering_;
  Result result_;
};

class Tabulate final : public Immediate {
 public:
  explicit Tabulate(Index bins) : bins_(bins) {}

  [[nodiscard]] std::string_view name() const override { return "tabulate"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(const std::vector<Array>&) const override {
    return {{Type::integer, Shape::vector(bins_)}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    const Shape shape = Shape::vector(bins_);
    if (x.length() == 0 || bins_ == 0) {
      return {Array::constant(0, Type::integer, shape, &x.device())};
    }
    return {Array::stored(x.device(), kernels::histogram(x.device(), x.buffer(), x.length(), bins_),
                          Type::integer, shape)};
  }

 private:
  Index bins_;
};

Array by_sorting(const Array& x, Ordering ordering, Sort::Result result) {
  require_countable("sort", x);
  return run_now<Sort>({cast(x, std::max(x.type(), Type::integer))}, ordering, result);
}

}  // namespace

Array sorted(const Array& x, Ordering ordering) {
  return cast(by_sorting(x, ordering, Sort::Result::values), x.type());
}

Array order(const Array& x, Ordering ordering) {
  return by_sorting(x, ordering, Sort::Result::positions);
}

Array tabulate(const Array& x, Index bins) {
  require_countable("tabulate", x);
  return run_now<Tabulate>({cast(x, Type::integer)}, bins);
}

}  // namespace clm
