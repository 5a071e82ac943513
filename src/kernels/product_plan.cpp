#include "kernels/product_plan.h"

#include <algorithm>
#include <limits>
#include <map>

#include "kernels/source.h"

namespace clm::kernels {
namespace {

constexpr Index shortest_part = 128;  // Of a split depth.
// In the multiply-adds that a compute unit could do instead: the launch that adds up the parts,
// and each element that it reads.
constexpr double launch_work = 3e5;
constexpr double launch_work_of_tensor_cores = 1.6e6;
constexpr double work_of_part_element = 100;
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

// With as many parts as fit in `places` work-groups, and at least one.
ProductPlan plan_with(const Tile& tile, const ProductShape& shape, Index places) {
  ProductPlan plan{tile};
  const Index down = ceil_div(shape.rows, tile.rows);
  plan.symmetric = shape.symmetric && tile.rows == tile.columns;
  plan.tiles =
      plan.symmetric ? down * (down + 1) / 2 : down * ceil_div(shape.columns, tile.columns);
  const Index parts =
      std::clamp<Index>(places / plan.tiles, 1, ceil_div(shape.depth, shortest_part));
  plan.part_depth = ceil_div(ceil_div(shape.depth, parts), tile.depth) * tile.depth;
  plan.parts = ceil_div(shape.depth, plan.part_depth);
  return plan;
}

// In the multiply-adds of one compute unit.
double time_of(const ProductPlan& plan, const ProductShape& shape, Index units) {
  const Tile& tile = plan.tile;
  const auto waves = static_cast<double>(ceil_div(plan.tiles * plan.parts, units));
  const auto work =
      static_cast<double>(tile.rows * tile.columns * (plan.part_depth + tile.overhead));
  const double multiplying = std::max(waves, tile.alone) * work / tile.speed;
  if (plan.parts == 1) return multiplying;
  const auto share = static_cast<double>(ceil_div(shape.rows * shape.columns * plan.parts, units));
  return multiplying + share * work_of_part_element +
         (plan.tensor_cores ? launch_work_of_tensor_cores : launch_work);
}

}  // namespace

ProductPlan plan_product(Device& device, const ProductShape& shape, const ProductNeeds& needs) {
  const Description& description = device.description();
  const ProductTuning tuning =
      product_tuning(description, shape.term == Term::product && has_large_local_memory(device));
  const auto is_usable = [&](const Tile& tile) {
    if (tile.teams > 1 && (shape.term != Term::product || !needs.may_use_teams)) return false;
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
    // The depth is left whole, or split to give each compute unit one group or all that it holds.
    const Index held = std::max<Index>(1, Index{128} * 128 / (tile.rows * tile.columns) / 2);
    for (const Index waves : {Index{0}, Index{1}, held}) {
      if (waves > 0 && !needs.may_split) break;
      ProductPlan plan = plan_with(tile, shape, waves * description.compute_units);
      plan.tensor_cores = tuning.tensor_cores;
      if (const double time = time_of(plan, shape, description.compute_units); time < least_time) {
        least_time = time;
        best = plan;
      }
    }
  }
  if (best.tiles == 0) fail(ErrorKind::device, "%*%", device.label(), " is too small for products");
  return best;
}

}  // namespace clm::kernels
