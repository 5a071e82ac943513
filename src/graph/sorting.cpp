#include "graph/sorting.h"

#include <climits>

#include "graph/adjoints.h"
#include "graph/assignment.h"
#include "graph/batch.h"
#include "graph/kinks.h"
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
    const Array ties = total_of_run(number_like(1, adjoint));
    const auto kinked = [&](const Array& x) { return with_kink_at_ties(x, ties, step.result()); };
    const Array means = kinked(apply("/", {total_of_run(kinked(adjoint)), ties}));
    const Array sources = shifted(order(step.inputs[0], ordering_), -1);
    step.adjoints.add(step.inputs[0],
                      assign(number_like(0, adjoint), Selection::listed(sources, false), means));
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Array keys = step.columns(0);
    const Array places = order_in_columns(keys, ordering_);
    if (result_ == Result::values) return step.results({gather(keys, shifted(places, -1))});
    const Array starts = column_starts(keys.device(), keys.rows(), keys.columns(), keys.rows());
    return step.results({cast(apply("-", {places, starts}), Type::integer)});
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

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    const Array codes = step.columns(0);
    const Array is_counted =
        apply("&", {apply(">", {codes, number_like(0, codes)}),
                    apply("<=", {codes, number_like(static_cast<double>(bins_), codes)})});
    const Array starts = column_starts(codes.device(), codes.rows(), codes.columns(), bins_);
    return step.results(
        {tabulate(zero_unless(is_counted, apply("+", {codes, starts})), bins_ * step.count())});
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

Array order_in_columns(const Array& x, Ordering ordering) {
  const Array by_size = order(x, ordering);
  const Array columns = cast(column_numbers(x.device(), x.shape()), Type::integer);
  return gather(by_size, shifted(order(gather(columns, shifted(by_size, -1)), {}), -1));
}

Array tabulate(const Array& x, Index bins) {
  require_countable("tabulate", x);
  return run_now<Tabulate>({cast(x, Type::integer)}, bins);
}

}  // namespace clm
