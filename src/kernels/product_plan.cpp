#include "kernels/product_plan.h"

#include <algorithm>
#include <limits>
#include <map>

#include "kernels/source.h"

namespace clm::kernels {
namespace {

constexpr Index shortest_part = 256;         // Of a split depth.
constexpr Index depth_worth_of_split = 128;  // Adding up the parts takes as long as this.
constexpr Index most_sums_beside_factor = 32;

// NVIDIA's driver reports 48 KiB of local memory, but may allow all that the chip has.
bool has_large_local_memory(Device& device) {
  if (!has_double_tensor_cores(device.description())) return false;
  static std::map<int, bool> answers;
  const auto [answer, is_new] = answers.try_emplace(device.id(), false);
  if (!is_new) return answer->second;
  const Buffer out = device.allocate(Type::integer, 32);
  try {
    cl_kernel probe = Source().include("local_probe.cl").kernel(device, "probe");
    device.launch(probe, {32, 1}, Arguments(out));
    answer->second = true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::driver && error.kind() != ErrorKind::memory) throw;
  }
  return answer->second;
}

bool fits(const Tile& tile, const Description& description, Type type) {
  const Index elements = 2 * tile.depth * (tile.rows + tile.columns + 2 * tile_padding);
  return tile.group_size() <= description.max_group_size &&
         bytes_of(type, elements) + tile.rows + tile.columns <= description.local_memory;
}

ProductPlan plan_with(const Tile& tile, const ProductShape& shape, Index units, bool may_split) {
  ProductPlan plan{tile};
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

}  // namespace

ProductPlan plan_product(Device& device, const ProductShape& shape, const ProductNeeds& needs) {
  const Description& description = device.description();
  const ProductTuning tuning =
      product_tuning(description, shape.term == Term::product && has_large_local_memory(device));
  const auto is_usable = [&](const Tile& tile) {
    if (const std::optional<Tile>& model = needs.same_tiles_as) {
      return tile.rows == model->rows && tile.columns == model->columns;
    }
    if (!tuning.tensor_cores) return fits(tile, description, needs.type);
    return !needs.computes_factor || tuning.tiles.size() == 1 ||
           tile.item_rows * tile.item_columns <= most_sums_beside_factor;
  };
  ProductPlan best;
  double least_time = std::numeric_limits<double>::infinity();
  for (const Tile& tile : tuning.tiles) {
    if (!is_usable(tile)) continue;
    const ProductPlan plan = plan_with(tile, shape, description.compute_units, needs.may_split);
    const Index waves = ceil_div(plan.tiles * plan.parts, description.compute_units);
    const Index depth =
        plan.part_depth + tile.overhead + (plan.parts > 1 ? depth_worth_of_split : 0);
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

}  // namespace clm::kernels
