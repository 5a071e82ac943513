#include "kernels/product.h"

#include "kernels/compiling.h"
#include "kernels/cpu_product.h"
#include "kernels/fused.h"
#include "kernels/host_blas.h"
#include "kernels/product_plan.h"
#include "kernels/reduce.h"
#include "runtime/profile.h"

namespace clm::kernels {
namespace {

const char* function_of(Term term) {
  switch (term) {
    case Term::product:
      return "add_product";
    case Term::square:
      return "add_square";
    case Term::absolute:
      return "add_absolute";
    case Term::present_square:
      return "add_present_square";
    case Term::present_absolute:
      return "add_present_absolute";
    case Term::largest:
      return "keep_largest";
    case Term::power:
      return "add_power";
    case Term::absent_count:
      return "count_absent";
    case Term::canberra:
      return "add_canberra";
    case Term::canberra_count:
      break;
  }
  return "count_canberra";
}

// Tensor cores give squared distances as |a|^2 + |b|^2 - 2 a.b, which cancels where rows are close.
// So a first pass stores only the tiles where nothing cancels, and a second does the rest directly.
struct Shortcut {
  enum class Pass { none, first, second };
  Pass pass = Pass::none;
  Buffer left_norms;
  Buffer right_norms;
  Buffer is_left_over;  // For each tile.
};

struct Job {
  Device& device;
  const ProductShape& shape;
  const Expression& left;
  const Expression& right;

  [[nodiscard]] ProductPlan plan(bool may_split) const {
    const bool computes_factor = !left.is_load() || !right.is_load();
    return plan_product(device, shape, {left.type(), may_split, computes_factor});
  }

  // Part p of the depth goes to the p-th matrix in `out`.
  void launch(const ProductPlan& plan, const Expression& finish, const Buffer& out,
              const Shortcut& shortcut = {}) const {
    const Tile& tile = plan.tile;
    Source body;
    body.define("TILE_ROWS", tile.rows)
        .define("TILE_COLUMNS", tile.columns)
        .define("TILE_DEPTH", tile.depth)
        .define("ITEM_ROWS", tile.item_rows)
        .define("ITEM_COLUMNS", tile.item_columns)
        .define("TEAMS", tile.teams)
        .define("TERM", function_of(shape.term))
        .define("IS_PRODUCT", static_cast<Index>(shape.term == Term::product))
        .define("TRIES_SHORTCUT", static_cast<Index>(shortcut.pass == Shortcut::Pass::first))
        .define("IS_CPU", static_cast<Index>(device.description().kind == DeviceKind::cpu))
        .define("PADDING", tile_padding)
        .define("TENSOR_CORES", static_cast<Index>(plan.tensor_cores))
        .define("A_ALONG_DEPTH", static_cast<Index>(shape.left_transposed))
        .define("B_ALONG_DEPTH", static_cast<Index>(!shape.right_transposed))
        .define("SYMMETRIC", static_cast<Index>(plan.symmetric))
        .define("MIRRORS", static_cast<Index>(plan.symmetric && !shape.needs_only_lower))
        .define("LIGHT_FINISH", static_cast<Index>(finish.cost() == Cost::light))
        .use_type(left.type())
        .include("product.cl");
    const auto side = [](Index size) { return static_cast<cl_uint>(size); };  // R's are below 2^31.
    Arguments arguments(out, side(shape.rows), side(shape.columns), side(shape.depth),
                        side(plan.part_depth), shortcut.left_norms, shortcut.right_norms,
                        shortcut.is_left_over);
    arguments.add_real(left.type(), shape.exponent);
    const double term_work = shape.term == Term::product ? 1 : shape.term == Term::power ? 128 : 4;
    const double group_work = static_cast<double>(tile.rows * tile.columns) *
                              (term_work * static_cast<double>(plan.part_depth) + finish.work());
    const Naming naming([&] { return shape.term == Term::product ? "product" : "distances"; });
    FusedKernel(device, "product")
        .slot("A", left, tile.rows * tile.depth / tile.group_size())
        .slot("B", right, tile.columns * tile.depth / tile.group_size())
        .slot("C", finish, tile.item_rows)
        .launch(body, {tile.group_size(), plan.tiles, plan.parts, 1, group_work},
                std::move(arguments));
  }

  [[nodiscard]] Buffer squared_norms(Expression factor, Index lines, bool along_depth) const {
    const Expression::Value wide = factor.apply(cast_to(Type::float64), {factor.result()});
    factor.set_result(factor.apply("*", {wide, wide}));
    return reduce(device, factor,
                  along_depth ? Reduction{Reducer::sum, Axis::each_column, shape.depth, lines}
                              : Reduction{Reducer::sum, Axis::each_row, lines, shape.depth});
  }

  // False if the shortcut does not apply.
  [[nodiscard]] bool launch_with_shortcut(const Expression& finish, const Buffer& out) const {
    if (shape.term != Term::square || shape.depth < shallowest_shortcut ||
        !is_worth_fusing_with_product(device, shape.rows * shape.columns)) {
      return false;
    }
    ProductShape dots = shape;
    dots.term = Term::product;
    // Smaller tiles, as for a computed factor, leave fewer elements to the second pass.
    const ProductPlan first =
        plan_product(device, dots, {left.type(), false, true, std::nullopt, false});
    if (!first.tensor_cores) return false;
    Shortcut shortcut{Shortcut::Pass::first, squared_norms(left, shape.rows, shape.left_transposed),
                      squared_norms(right, shape.columns, !shape.right_transposed),
                      device.allocate(Type::logical, first.tiles)};
    launch(first, finish, out, shortcut);
    shortcut.pass = Shortcut::Pass::second;
    launch(plan_product(device, shape, {left.type(), false, false, first.tile}), finish, out,
           shortcut);
    return true;
  }

  void launch_whole(const Expression& finish, const Buffer& out) const {
    if (!launch_with_shortcut(finish, out)) launch(plan(false), finish, out);
  }

  static constexpr Index shallowest_shortcut = 24;  // Below this, storing takes the time.
};

}  // namespace

bool is_worth_fusing_with_product(const Device& device, Index length) {
  return is_worth_compiling(device, ceil_div(length, 64));
}

bool should_take_finish(Device& device, const ProductShape& shape, Type type) {
  return !uses_host_blas(device) && plan_product(device, shape, {type, true}).parts <= 1;
}

ProductParts multiply_in_parts(Device& device, const ProductShape& shape, const Expression& left,
                               const Expression& right) {
  if (is_for_cpu_kernel(device, shape, left.type()))
    return {multiply_on_cpu(device, shape, left, right)};
  if (is_for_host(device, shape)) {
    if (Buffer result = multiply_on_host(device, shape, left, right)) return {result};
  }
  const Job job{device, shape, left, right};
  const Type type = left.type();
  const Index length = shape.rows * shape.columns;
  const ProductPlan plan = job.plan(true);
  Expression unchanged(shape.rows);
  unchanged.set_result(unchanged.supplied(type));
  Buffer parts = device.allocate(type, length * plan.parts);
  if (plan.parts == 1) {
    job.launch_whole(unchanged, parts);
    return {parts};
  }
  job.launch(plan, unchanged, parts);
  const Reducer reducer = shape.term == Term::largest ? Reducer::max : Reducer::sum;
  return {parts, Reduction{reducer, Axis::each_row, length, plan.parts}};
}

Buffer multiply(Device& device, const ProductShape& shape, const Expression& left,
                const Expression& right) {
  const auto [parts, adding_up] = multiply_in_parts(device, shape, left, right);
  return adding_up ? reduce(device, Expression::reading(parts, left.type()), *adding_up) : parts;
}

void multiply(Device& device, const ProductShape& shape, const Expression& left,
              const Expression& right, const Expression& finish, const Buffer& out) {
  Job{device, shape, left, right}.launch_whole(finish, out);
}

}  // namespace clm::kernels
