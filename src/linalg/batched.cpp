#include "linalg/batched.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "kernels/batched.h"
#include "linalg/condition.h"

namespace clm::linalg::batched {
namespace {

// A reciprocal condition number is uncertain by a few roundings. One that is within this many of
// the tolerance fails here, and is left to the solver for one matrix.
constexpr double condition_margin = 3;
constexpr double jacobi_work = 16;  // Times the cube of the order.

double cube(Index order) { return std::pow(static_cast<double>(order), 3); }
cl_int small(Index count) { return static_cast<cl_int>(count); }

std::vector<Slices> slice_by_slice(const BatchStep& step) {
  return step.primitive->Primitive::batched(step);
}

// Which kernels a step has: those of batched.cl, or for a square first input batched_teams.cl too.
enum class Kernels : std::uint8_t { for_items, for_teams_too };

// The way between the values of one step and the stacks of its kernels.
class Stacks {
 public:
  explicit Stacks(const BatchStep& step, Kernels offered = Kernels::for_teams_too)
      : step_(step),
        device_(step.batch.device),
        type_(step.outputs.front().type),
        order_(step.inputs.front().shape().rows),
        has_teams_(offered == Kernels::for_teams_too &&
                   kernels::suits_teams(device_, type_, order_)),
        is_interleaved_(!has_teams_ && kernels::interleaves_stacks(device_)) {}

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index count() const { return step_.count(); }
  [[nodiscard]] bool has_teams() const { return has_teams_; }
  [[nodiscard]] bool suit(double work) const {
    return kernels::suits_batched_kernel(device_, step_.count(),
                                         has_teams_ ? of_member(work) : work);
  }

  [[nodiscard]] Buffer to_read(const Slices& x) const { return laid_out(x).buffer(); }
  [[nodiscard]] Buffer to_overwrite(const Slices& x) const {
    return writable_copy(laid_out(x)).buffer;
  }
  [[nodiscard]] Buffer blank(Type type, Index length) const {
    return device_.allocate(type, length * step_.count());
  }
  [[nodiscard]] Buffer for_output(std::size_t output) const {
    return blank(step_.outputs[output].type, step_.outputs[output].shape.length());
  }

  [[nodiscard]] Slices slices(const Buffer& stack, const ArraySpec& spec) const {
    const auto stored = [&](Index rows, Index columns) {
      return Array::stored(device_, stack, spec.type, Shape::matrix(rows, columns));
    };
    const Index length = spec.shape.length();
    return {
        is_interleaved_ ? transpose(stored(step_.count(), length)) : stored(length, step_.count()),
        spec.shape};
  }

  [[nodiscard]] std::vector<Slices> results(const std::vector<Buffer>& stacks) const {
    std::vector<Slices> values;
    for (std::size_t i = 0; i < step_.outputs.size(); ++i) {
      values.push_back(slices(stacks.at(i), step_.outputs[i]));
    }
    return values;
  }

  // For a kernel to say which slices failed.
  [[nodiscard]] Buffer failures() const {
    Buffer flags = blank(Type::integer, 1);
    step_.batch.failures.push_back(
        Array::stored(device_, flags, Type::integer, Shape::vector(step_.count())));
    return flags;
  }

  void launch(const char* name, Index items_per_slice, double work,
              const Arguments& arguments) const {
    kernels::launch_batched(device_, type_, name, items_per_slice * step_.count(), work, arguments);
  }

  void launch_teams(const char* name, Index teams_per_slice, double work,
                    const Arguments& arguments) const {
    kernels::launch_teams(device_, type_, name, order_, teams_per_slice * step_.count(),
                          of_member(work), arguments);
  }

 private:
  [[nodiscard]] double of_member(double work) const { return work / static_cast<double>(order_); }

  [[nodiscard]] Array laid_out(const Slices& x) const {
    const Array all = cast(x.columns(step_.count()), type_);
    return is_interleaved_ ? transpose(all) : all;
  }

  const BatchStep& step_;
  Device& device_;
  Type type_;
  Index order_;
  bool has_teams_;
  bool is_interleaved_;
};

struct LuStacks {
  Buffer factors;
  Buffer row_order;
  Buffer log_moduli;
  Buffer signs;
};

// What fails besides a zero pivot.
struct Demands {
  double tolerance = 0;
  bool refuses_missing = false;
};

// Without `failed`, a singular matrix is no failure.
LuStacks lu(const Stacks& stacks, const Slices& square, Buffer failed = nullptr,
            Demands demands = {}) {
  const Type type = stacks.type();
  const Index order = square.shape().rows;
  if (!failed) failed = stacks.blank(Type::integer, 1);
  LuStacks made{
      stacks.has_teams() ? stacks.blank(type, square.length()) : stacks.to_overwrite(square),
      stacks.blank(Type::index, order), stacks.blank(type, 1), stacks.blank(Type::integer, 1)};
  const bool is_checked = demands.tolerance > 0;
  const double margin = condition_margin * std::min(demands.tolerance, epsilon_of(type));
  const double most_condition = is_checked ? 1 / (demands.tolerance + margin) : 0;
  const auto refuses_missing = static_cast<cl_int>(demands.refuses_missing);
  if (!stacks.has_teams()) {
    Arguments arguments(made.factors, stacks.count(), small(order), made.row_order, made.log_moduli,
                        made.signs, failed, is_checked ? stacks.blank(type, order) : Buffer());
    arguments.add_real(type, most_condition);
    arguments.add(refuses_missing);
    stacks.launch("lu_each", 1, cube(order), arguments);
    return made;
  }

  const Buffer given = stacks.to_read(square);
  stacks.launch_teams("lu_teams", 1, cube(order) / 3,
                      Arguments(given, made.factors, stacks.count(), small(order), made.row_order,
                                made.log_moduli, made.signs, failed));
  if (is_checked) {
    static_assert(kernels::team_panel == trial_count);
    Arguments arguments(given, made.factors, stacks.count(), small(order));
    arguments.add_real(type, most_condition);
    arguments.add_real(type, trial_margin);
    arguments.add(refuses_missing);
    arguments.add(failed);
    stacks.launch_teams("condition_teams", 1, cube(order), arguments);
  }
  return made;
}

// With no `b` the right sides are the identity's. `row_order` is null unless `a` is LU factors.
Buffer substituted(const Stacks& stacks, const BatchStep& step, const Buffer& a, const Buffer& b,
                   const Buffer& row_order, Half half) {
  const Shape& shape = step.outputs[0].shape;
  Buffer x = stacks.for_output(0);
  const Arguments arguments(a, b, x, step.count(), small(shape.rows), small(shape.columns),
                            row_order, static_cast<cl_int>(half == Half::upper),
                            row_order ? Buffer() : stacks.failures());
  const auto work = static_cast<double>(shape.rows * shape.rows);
  if (stacks.has_teams()) {
    stacks.launch_teams("substitute_teams", ceil_div(shape.columns, kernels::team_panel),
                        work * kernels::team_panel, arguments);
  } else {
    stacks.launch("substitute_each", shape.columns, work, arguments);
  }
  return x;
}

// Of all the right sides. A GPU solves for them at once, which only makes this too large.
double substitution_work(const Shape& sides) {
  return static_cast<double>(sides.rows) * static_cast<double>(sides.length()) / 2;
}

double solving_work(const Shape& sides) {
  return std::max(cube(sides.rows) / 3, substitution_work(sides));
}

}  // namespace

std::vector<Slices> cholesky(const BatchStep& step) {
  const Stacks stacks(step);
  const Index order = step.inputs[0].shape().rows;
  const double work = cube(order) / 6;
  if (!stacks.suit(work)) return slice_by_slice(step);
  if (stacks.has_teams()) {
    const Buffer factors = stacks.for_output(0);
    stacks.launch_teams("cholesky_teams", 1, work,
                        Arguments(stacks.to_read(step.inputs[0]), factors, step.count(),
                                  small(order), stacks.failures()));
    return stacks.results({factors});
  }
  const Buffer factors = stacks.to_overwrite(step.inputs[0]);
  stacks.launch("cholesky_each", 1, work,
                Arguments(factors, step.count(), small(order), stacks.failures()));
  return stacks.results({factors});
}

// The inverse of the factor times its transpose, which is exactly symmetric.
std::vector<Slices> cholesky_inverse(const BatchStep& step) {
  const Stacks stacks(step);
  const auto& [type, shape] = step.outputs[0];
  if (!stacks.suit(cube(shape.rows))) return slice_by_slice(step);
  const Buffer solved =
      substituted(stacks, step, stacks.to_read(step.inputs[0]), nullptr, nullptr, Half::upper);
  const Buffer root = stacks.slices(solved, step.outputs[0]).array().buffer();
  Device& device = step.batch.device;
  Buffer inverse = kernels::multiply_each(
      device, type, {shape.rows, shape.rows, shape.rows, false, true}, step.count(), root, root);
  return step.results({Array::stored(device, std::move(inverse), type,
                                     Shape::matrix(shape.length(), step.count()))});
}

std::vector<Slices> solve_triangular(const BatchStep& step, Half half) {
  if (step.shares_all_but(1)) return step.on_all_columns(1);
  const Stacks stacks(step);
  const Shape& sides = step.outputs[0].shape;
  if (sides.length() == 0 || !stacks.suit(substitution_work(sides))) return slice_by_slice(step);
  return stacks.results({substituted(stacks, step, stacks.to_read(step.inputs[0]),
                                     stacks.to_read(step.inputs[1]), nullptr, half)});
}

std::vector<Slices> solve(const BatchStep& step, double tolerance, bool refuses_missing) {
  if (step.shares_all_but(1)) return step.on_all_columns(1);
  const Stacks stacks(step);
  if (!stacks.suit(solving_work(step.outputs[0].shape))) return slice_by_slice(step);
  const LuStacks made = lu(stacks, step.inputs[0], stacks.failures(), {tolerance, refuses_missing});
  const Buffer b = step.inputs.size() == 2 ? stacks.to_read(step.inputs[1]) : nullptr;
  return stacks.results({substituted(stacks, step, made.factors, b, made.row_order, Half::upper),
                         made.factors, made.row_order});
}

// Small matrices are factorised again, which needs no kernel for transposed factors.
std::vector<Slices> factored_solve(const BatchStep& step, bool is_transposed) {
  if (step.shares_all_but(1)) return step.on_all_columns(1);
  const Stacks stacks(step);
  if (!stacks.suit(solving_work(step.outputs[0].shape))) return slice_by_slice(step);
  const LuStacks made = lu(stacks, is_transposed ? transpose(step.inputs[0]) : step.inputs[0]);
  return stacks.results({substituted(stacks, step, made.factors, stacks.to_read(step.inputs[1]),
                                     made.row_order, Half::upper)});
}

std::vector<Slices> determinant(const BatchStep& step) {
  const Stacks stacks(step);
  if (!stacks.suit(cube(step.inputs[0].shape().rows) / 3)) return slice_by_slice(step);
  const LuStacks made = lu(stacks, step.inputs[0]);
  std::vector<Slices> values =
      stacks.results({made.log_moduli, made.log_moduli, made.signs, made.factors, made.row_order});
  values[1] = {apply("exp", {values[0].array()}), {}};
  return values;
}

// The determinant times the transposed inverse. Where either is out of range, the slice fails.
std::vector<Slices> scaled_cofactors(const BatchStep& step) {
  const Stacks stacks(step);
  const auto& [type, shape] = step.outputs[0];
  if (!stacks.suit(solving_work(shape))) return slice_by_slice(step);
  const LuStacks made = lu(stacks, transpose(step.inputs[0]));
  const Array inverses =
      stacks
          .slices(substituted(stacks, step, made.factors, nullptr, made.row_order, Half::upper),
                  step.outputs[0])
          .array();
  const Array logs = stacks.slices(made.log_moduli, {type, {}}).array();
  const Array signs = stacks.slices(made.signs, {Type::integer, {}}).array();
  const Array scales = apply("*", {apply("*", {apply("exp", {logs}), signs}), step.columns(1)});
  const Array cofactors = apply("*", {inverses, spread_across_columns(scales, shape.length())});
  const double most_log = -std::log(type == Type::float32 ? FLT_MIN : DBL_MIN);
  const Array is_sound =
      apply("&", {reduce(apply("is.finite", {cofactors}), Reducer::min, Axis::each_column),
                  apply("<", {apply("abs", {logs}), number_like(logs, most_log)})});
  step.batch.failures.push_back(apply("!", {is_sound}));
  return step.results({cofactors});
}

std::vector<Slices> qr(const BatchStep& step, double tolerance) {
  const Stacks stacks(step, Kernels::for_items);
  const Shape& shape = step.outputs[0].shape;
  const double work = static_cast<double>(shape.length()) * static_cast<double>(shape.columns + 4);
  if (!stacks.suit(work)) return slice_by_slice(step);
  const std::vector made{stacks.to_overwrite(step.inputs[0]), stacks.for_output(1),
                         stacks.for_output(2), stacks.for_output(3)};
  Arguments arguments(made[0], step.count(), small(shape.rows), small(shape.columns));
  arguments.add_real(stacks.type(), tolerance);
  for (const Buffer& buffer : {made[1], made[2], made[3], stacks.failures()}) arguments.add(buffer);
  stacks.launch("qr_each", 1, work, arguments);
  return stacks.results(made);
}

std::vector<Slices> reflect_packed(const BatchStep& step, Index count, Times times) {
  if (step.shares_all_but(2)) return step.on_all_columns(2);
  const Stacks stacks(step, Kernels::for_items);
  const Shape& packed = step.inputs[0].shape();
  const Shape& shape = step.outputs[0].shape;
  const auto work = static_cast<double>(3 * packed.rows * count);
  if (packed.length() == 0 || shape.length() == 0 || step.inputs[1].length() != packed.columns ||
      !stacks.suit(work * static_cast<double>(shape.columns))) {
    return slice_by_slice(step);
  }
  const Buffer y = stacks.to_overwrite(step.inputs[2]);
  stacks.launch(
      "reflect_each", shape.columns, work,
      Arguments(stacks.to_read(step.inputs[0]), stacks.to_read(step.inputs[1]), y, step.count(),
                small(packed.rows), small(packed.columns), small(shape.columns), small(count),
                static_cast<cl_int>(times == Times::q_transposed)));
  return stacks.results({y});
}

std::vector<Slices> symmetric_eigen(const BatchStep& step, bool wants_vectors) {
  const Stacks stacks(step);
  const Index order = step.inputs[0].shape().rows;
  const double work = jacobi_work * cube(order);
  if (!stacks.suit(work)) return slice_by_slice(step);
  const std::vector made{stacks.for_output(0), wants_vectors ? stacks.for_output(1) : nullptr};
  if (stacks.has_teams()) {
    const auto room = [&] { return stacks.blank(stacks.type(), order * order); };
    stacks.launch_teams("eigen_teams", 1, work,
                        Arguments(stacks.to_read(step.inputs[0]), room(), room(), step.count(),
                                  small(order), made[0], made[1], stacks.failures()));
    return stacks.results(made);
  }
  stacks.launch("eigen_each", 1, work,
                Arguments(stacks.to_overwrite(step.inputs[0]), step.count(), small(order), made[0],
                          made[1], stacks.failures()));
  return stacks.results(made);
}

}  // namespace clm::linalg::batched
