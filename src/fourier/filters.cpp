#include "fourier/filters.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/adjoints.h"
#include "graph/batch.h"
#include "graph/binding.h"
#include "graph/permutation.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "kernels/source.h"
#include "kernels/tuning.h"

namespace clm::fourier {
namespace {

constexpr Index largest_group = 64;
constexpr Index results_per_item = 8;  // RUN in filters.cl.
// Where there are few results, the taps are cut into parts, to make about this many sums.
constexpr Index sums_to_fill_device = 1 << 21;
constexpr Index shortest_part = 1024;

// In multiplications. A GPU's work-item does the first in the time that the launches and the wait
// for blocks take. None may run longer than the second, since a launch cannot be stopped.
constexpr Index short_recursion = 1 << 12;
constexpr Index longest_gpu_recursion = 1 << 20;
constexpr Index longest_cpu_recursion = 1 << 28;
constexpr Index columns_to_fill_device = 1024;

Index group_size_on(const Device& device) {
  return std::min(largest_group, kernels::team_tuning(device.description()).group_size);
}

void launch(const Array& like, const char* name, Index groups, double item_work,
            const Arguments& arguments) {
  Device& device = like.device();
  const Index group_size = group_size_on(device);
  kernels::Source source;
  source.define("GROUP", group_size).use_type(like.type()).include("filters.cl");
  Grid grid{group_size, groups};
  grid.group_work = item_work * static_cast<double>(group_size);
  device.launch(source.kernel(device, name), grid, arguments);
}

Array upside_down(const Array& x) {
  return view(x, {x.rows() - 1, -1, x.rows(), x.rows()}, x.shape());
}

// `amounts` has a column for each of the result's, of which each of `x` served a run.
void add_by_runs(Adjoints& adjoints, const Array& x, const Array& amounts) {
  const Index run = amounts.columns() / x.columns();
  if (run == 1) return adjoints.add(x, amounts);
  const Array runs = aperm(amounts.reshaped(Shape::of({x.rows(), run, x.columns()})), {0, 2, 1});
  adjoints.add(x,
               reduce(runs.reshaped(Shape::matrix(x.length(), run)), Reducer::sum, Axis::each_row));
}

// An input of a batch with the columns of all slices, unless one column serves them all.
Array all_columns(const BatchStep& step, std::size_t input, bool may_be_shared = true) {
  const Slices& x = step.inputs[input];
  if (may_be_shared && x.is_shared() && x.shape().columns == 1) return x.array();
  return step.columns(input).reshaped(
      Shape::matrix(x.shape().rows, x.shape().columns * step.count()));
}

// The inputs are `x` and the taps.
class Correlation final : public Immediate {
 public:
  Correlation(Index offset, Index count, MissingTerms missing)
      : offset_(offset), count_(count), missing_(missing) {}

  [[nodiscard]] std::string_view name() const override { return "filter"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    const Index columns = std::max(inputs[0].columns(), inputs[1].columns());
    return {{inputs[0].type(), Shape::matrix(count_, columns)}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    const Array& taps = inputs[1];
    Device& device = x.device();
    const Index columns = std::max(x.columns(), taps.columns());
    const Index part_length =
        std::max(device.description().tuned("filter.shortest_part", shortest_part),
                 ceil_div(taps.rows(), ceil_div(sums_to_fill_device, count_ * columns)));
    const Index parts = ceil_div(taps.rows(), part_length);
    const Buffer values = x.buffer();
    const Buffer weights = taps.buffer();
    const Buffer out = device.allocate(x.type(), count_ * columns * parts);
    const Index tiles = ceil_div(count_, group_size_on(device) * results_per_item);
    launch(x, "correlate", tiles * columns * parts,
           static_cast<double>(2 * results_per_item * std::min(part_length, taps.rows())),
           Arguments(values, x.rows(), columns / x.columns(), weights, taps.rows(),
                     columns / taps.columns(), out, count_, columns, offset_, part_length,
                     static_cast<cl_int>(missing_ == MissingTerms::zero_wins)));
    const Array sums = Array::stored(device, out, x.type(), Shape::matrix(count_ * columns, parts));
    return {parts == 1 ? sums : reduce(sums, Reducer::sum, Axis::each_row)};
  }

  void vjp(const Backward& step) const override {
    const Array& x = step.inputs[0];
    const Array& taps = step.inputs[1];
    if (Adjoints::wants(x)) {
      add_by_runs(step.adjoints, x,
                  correlate(step.adjoint(), upside_down(taps), 1 - taps.rows() - offset_, x.rows(),
                            MissingTerms::zero_wins));
    }
    if (Adjoints::wants(taps)) {
      add_by_runs(step.adjoints, taps,
                  correlate(x, step.adjoint(), offset_, taps.rows(), MissingTerms::zero_wins));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return step.results(
        {correlate(all_columns(step, 0), all_columns(step, 1), offset_, count_, missing_)});
  }

 private:
  Index offset_;
  Index count_;
  MissingTerms missing_;
};

// Launches of the kernel `recur`. `x` and `starts` may be null.
struct Blocks {
  Array taps;
  Shape shape;
  Index length;

  [[nodiscard]] Index count() const { return ceil_div(shape.rows, length) * shape.columns; }

  [[nodiscard]] Array run(const Buffer& x, const Buffer& starts, const Buffer& mismatches = nullptr,
                          double tolerance = 0) const {
    const Buffer weights = taps.buffer();
    const Buffer out = taps.device().allocate(taps.type(), shape.length());
    Arguments arguments(x, weights, static_cast<cl_int>(taps.rows()),
                        shape.columns / taps.columns(), starts, out, shape.rows, shape.columns,
                        length, mismatches);
    arguments.add_real(taps.type(), tolerance);
    launch(taps, "recur", ceil_div(count(), group_size_on(taps.device())),
           static_cast<double>(8 * length * taps.rows()), arguments);
    return Array::stored(taps.device(), out, taps.type(), shape);
  }
};

// Runs all blocks at once from 0, finds where each should have started, and runs them again. That
// loses accuracy if the recursion is ill conditioned, and then gives nothing.
std::optional<Array> recursion_in_blocks(const Array& x, const Array& taps, const Array& initial,
                                         Index length) {
  Device& device = x.device();
  const Index order = taps.rows();
  const Blocks blocks{taps, x.shape(), length};
  const Array identity = cast(row_with_column("==", device, Shape::matrix(order, order)), x.type());
  const Shape units = Shape::matrix(order, order * taps.columns());
  const Buffer responses = Blocks{taps, Shape::matrix(length, units.columns), length}
                               .run(nullptr, recycle(identity, units).buffer())
                               .buffer();
  const Buffer starts = device.allocate(x.type(), blocks.count() * order);
  {
    const Buffer first = initial.buffer();
    const Buffer forced = blocks.run(x.buffer(), nullptr).buffer();
    launch(x, "carry_states", ceil_div(x.columns(), group_size_on(device)),
           static_cast<double>(8 * ceil_div(x.rows(), length) * order * order),
           Arguments(forced, responses, static_cast<cl_int>(order), x.columns() / taps.columns(),
                     first, starts, x.rows(), x.columns(), length));
  }
  // A few times what a block's own roundings come to.
  const double epsilon = x.type() == Type::float32 ? std::numeric_limits<float>::epsilon()
                                                   : std::numeric_limits<double>::epsilon();
  const double tolerance = 8 * std::sqrt(static_cast<double>(length)) * epsilon;
  const Buffer mismatches = device.allocate(Type::integer, blocks.count());
  const Array result = blocks.run(x.buffer(), starts, mismatches, tolerance);
  const Array flags =
      Array::stored(device, mismatches, Type::integer, Shape::vector(blocks.count()));
  return reduce_all(flags, Reducer::max).number() == 0 ? std::optional(result) : std::nullopt;
}

// One core of the host is many times quicker than one work-item of a GPU.
Array recursion_on_host(const Array& x, const Array& taps, const Array& initial) {
  const auto downloaded = [](const Array& array) {
    std::vector<double> values(array.length());
    array.download(values.data());
    return values;
  };
  std::vector<double> values = downloaded(x);
  const std::vector<double> weights = downloaded(taps);
  const std::vector<double> starts = downloaded(initial);
  const Index order = taps.rows();
  for (Index column = 0; column < x.columns(); ++column) {
    double* y = values.data() + column * x.rows();
    const double* own = weights.data() + column / (x.columns() / taps.columns()) * order;
    for (Index i = 0; i < x.rows(); ++i) {
      if (i % short_recursion == 0) session().check_interrupt();
      for (Index j = 0; j < order; ++j) {
        const double earlier = j < i ? y[i - j - 1] : starts[column * order + j - i];
        y[i] = std::isnan(earlier) ? double_na() : y[i] + earlier * own[j];
        if (std::isnan(earlier)) break;
      }
    }
  }
  return Array::uploaded(x.device(), values.data(), x.type(), x.shape());
}

// The inputs are those of recursion().
class Recursion final : public Immediate {
 public:
  [[nodiscard]] std::string_view name() const override { return "filter"; }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    return {{inputs[0].type(), inputs[0].shape()}};
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    const Array& x = inputs[0];
    const Array& taps = inputs[1];
    const Array& initial = inputs[2];
    const Description& description = x.device().description();
    const bool is_cpu = kernels::team_tuning(description).serial_items;
    const Index order = taps.rows();
    const Index longest = is_cpu ? longest_cpu_recursion : longest_gpu_recursion;
    const Index whole = is_cpu || x.columns() >= columns_to_fill_device ? longest : short_recursion;
    if (x.rows() * order <= description.tuned("filter.longest_whole", whole)) {
      const Buffer values = x.buffer();
      return {Blocks{taps, x.shape(), x.rows()}.run(values, initial.buffer())};
    }
    // With this length, carrying the states takes as long as the two runs of a block.
    const Index length = std::max(order, static_cast<Index>(std::sqrt(x.rows() * order / 2)));
    if (2 * length * order <= longest && 2 * length <= x.rows()) {
      if (const auto result = recursion_in_blocks(x, taps, initial, length)) return {*result};
    }
    return {recursion_on_host(x, taps, initial)};
  }

  // The adjoint follows the same recursion, from the end.
  void vjp(const Backward& step) const override {
    const Array& taps = step.inputs[1];
    const Array& initial = step.inputs[2];
    const Index order = taps.rows();
    const Array back =
        upside_down(recursion(upside_down(step.adjoint()), taps, number_like(0, initial)));
    step.adjoints.add(step.inputs[0], back);
    if (Adjoints::wants(taps)) {
      const Array history = bound({upside_down(initial), step.result()}, Binding::rows);
      add_by_runs(step.adjoints, taps,
                  upside_down(correlate(history, back, 0, order, MissingTerms::zero_wins)));
    }
    if (Adjoints::wants(initial)) {
      step.adjoints.add(initial, correlate(taps, back, 0, order, MissingTerms::zero_wins));
    }
  }

  [[nodiscard]] std::vector<Slices> batched(const BatchStep& step) const override {
    return step.results({recursion(all_columns(step, 0, false), all_columns(step, 1),
                                   all_columns(step, 2, false))});
  }
};

}  // namespace

Array correlate(const Array& x, const Array& taps, Index offset, Index count,
                MissingTerms missing) {
  return run_now<Correlation>({as_matrix(x), as_matrix(taps)}, offset, count, missing);
}

Array recursion(const Array& x, const Array& taps, const Array& initial) {
  return run_now<Recursion>({as_matrix(x), as_matrix(taps), as_matrix(initial)});
}

}  // namespace clm::fourier
