#include "kernels/product.h"

#include <algorithm>
#include <limits>
#include <map>

#include "kernels/fused.h"
#include "kernels/interpreter.h"
#include "kernels/reduce.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

constexpr Index tile_padding = 4;          // Keeps a warp's reads of a tile in different banks.
constexpr Index shortest_part = 256;       // Of a split depth.
constexpr Index depth_worth_of_tile = 48;  // Starting and storing a tile take as long as this.

// NVIDIA's driver reports 48 KiB of local memory, but may allow all that the chip has.
bool has_large_local_memory(Device& device) {
  if (device.description().nvidia_capability == 0) return false;
  static std::map<int, bool> answers;
  const auto [answer, is_new] = answers.try_emplace(device.id(), false);
  if (!is_new) return answer->second;
  try {
    cl_kernel probe = Source().include("local_probe.cl").kernel(device, "probe");
    device.launch(probe, {32, 1}, Arguments(device.allocate(Type::integer, 32)));
    answer->second = true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::driver) throw;
  }
  return answer->second;
}

bool fits(const Tile& tile, const Description& description, Type type) {
  const Index elements = 2 * tile.depth * (tile.rows + tile.columns + 2 * tile_padding);
  return tile.group_size() <= description.max_group_size &&
         bytes_of(type, elements) + tile.rows + tile.columns <= description.local_memory;
}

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

struct Plan {
  Tile tile{};
  bool tensor_cores = false;
  bool symmetric = false;
  Index tiles = 0;
  Index part_depth = 0;
  Index parts = 1;
};

Plan plan_with(const Tile& tile, const ProductShape& shape, Index units, bool may_split) {
  Plan plan{tile};
  const Index down = ceil_div(shape.rows, tile.rows);
  plan.symmetric = shape.symmetric && tile.rows == tile.columns;
  plan.tiles =
      plan.symmetric ? down * (down + 1) / 2 : down * ceil_div(shape.columns, tile.columns);
  // Small work-groups share a compute unit.
  const Index places =
      units * std::max<Index>(1, Index{128} * 128 / (tile.rows * tile.columns) / 2);
  const Index parts =
      may_split ? std::clamp<Index>(places / plan.tiles, 1, ceil_div(shape.depth, shortest_part))
                : 1;
  plan.part_depth = ceil_div(ceil_div(shape.depth, parts), tile.depth) * tile.depth;
  plan.parts = ceil_div(shape.depth, plan.part_depth);
  return plan;
}

// The tile that should finish first, counting the work wasted on edges and on idle compute units.
Plan plan_for(Device& device, const ProductShape& shape, Type type, bool may_split) {
  const Description& description = device.description();
  const ProductTuning tuning = product_tuning(
      description, type, shape.term == Term::product && has_large_local_memory(device));
  Plan best;
  double least_time = std::numeric_limits<double>::infinity();
  for (const Tile& tile : tuning.tiles) {
    if (!tuning.tensor_cores && !fits(tile, description, type)) continue;
    const Plan plan = plan_with(tile, shape, description.compute_units, may_split);
    const Index waves = ceil_div(plan.tiles * plan.parts, description.compute_units);
    const Index depth = plan.part_depth + depth_worth_of_tile * (plan.parts > 1 ? 4 : 1);
    const double time = static_cast<double>(waves * tile.rows * tile.columns) *
                        static_cast<double>(depth) / tile.speed;
    if (time < least_time) {
      least_time = time;
      best = plan;
    }
  }
  if (best.tiles == 0) fail(ErrorKind::device, "%*%", device.label(), " is too small for products");
  best.tensor_cores = tuning.tensor_cores;
  return best;
}

// Part p of the depth goes to the p-th matrix in `out`.
void launch(Device& device, const Plan& plan, const ProductShape& shape, const Expression& left,
            const Expression& right, const Expression& finish, const Buffer& out) {
  const Tile& tile = plan.tile;
  Source body;
  body.define("TILE_ROWS", tile.rows)
      .define("TILE_COLUMNS", tile.columns)
      .define("TILE_DEPTH", tile.depth)
      .define("ITEM_ROWS", tile.item_rows)
      .define("ITEM_COLUMNS", tile.item_columns)
      .define("TERM", function_of(shape.term))
      .define("IS_PRODUCT", static_cast<Index>(shape.term == Term::product))
      .define("PADDING", tile_padding)
      .define("TENSOR_CORES", static_cast<Index>(plan.tensor_cores))
      .define("A_ALONG_DEPTH", static_cast<Index>(shape.left_transposed))
      .define("B_ALONG_DEPTH", static_cast<Index>(!shape.right_transposed))
      .define("SYMMETRIC", static_cast<Index>(plan.symmetric))
      .define("LIGHT_FINISH", static_cast<Index>(finish.cost() == Cost::light))
      .use_type(left.type())
      .include("product.cl");
  const auto side = [](Index size) { return static_cast<cl_uint>(size); };  // R's are below 2^31.
  Arguments arguments(out, side(shape.rows), side(shape.columns), side(shape.depth),
                      side(plan.part_depth));
  arguments.add_real(left.type(), shape.exponent);
  FusedKernel(device, "product")
      .slot("A", left, tile.rows * tile.depth / tile.group_size())
      .slot("B", right, tile.columns * tile.depth / tile.group_size())
      .slot("C", finish, tile.item_rows)
      .launch(body, {tile.group_size(), plan.tiles, plan.parts}, std::move(arguments));
}

}  // namespace

bool is_worth_fusing_with_product(const Device& device, Index length) {
  return is_worth_compiling(device, ceil_div(length, 64));
}

bool splits_depth(Device& device, const ProductShape& shape, Type type) {
  return plan_for(device, shape, type, true).parts > 1;
}

Buffer multiply(Device& device, const ProductShape& shape, const Expression& left,
                const Expression& right) {
  const Type type = left.type();
  const Index length = shape.rows * shape.columns;
  const Plan plan = plan_for(device, shape, type, true);
  Expression unchanged(shape.rows);
  unchanged.set_result(unchanged.supplied(type));
  Buffer parts = device.allocate(type, length * plan.parts);
  launch(device, plan, shape, left, right, unchanged, parts);
  if (plan.parts == 1) return parts;
  const Reducer reducer = shape.term == Term::largest ? Reducer::max : Reducer::sum;
  return reduce(device, Expression::reading(parts, type),
                {reducer, Axis::each_row, length, plan.parts});
}

void multiply(Device& device, const ProductShape& shape, const Expression& left,
              const Expression& right, const Expression& finish, const Buffer& out) {
  launch(device, plan_for(device, shape, left.type(), false), shape, left, right, finish, out);
}

}  // namespace clm::kernels
