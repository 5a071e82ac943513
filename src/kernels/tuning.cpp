#include "kernels/tuning.h"

#include <algorithm>
#include <iterator>

namespace clm::kernels {
namespace {

constexpr StreamTuning cpu_streams{true, 32, 8, 16, 4096, true, 0, 1e8};
constexpr StreamTuning gpu_streams{false, 256, 4, 16, 32768, false, 64, 2e7};

constexpr Index shortest_cpu_part = 8192;

// Compute capability 9.0, where doubles on tensor cores outrun floats off them.
const std::vector<Tile> hopper_tiles{
    {128, 128, 16, 4, 16, 1.0, 96, 1.0},    {64, 64, 16, 4, 8, 0.85, 32, 1.6},
    {64, 64, 16, 4, 4, 0.75, 8, 1.6},       {64, 32, 16, 4, 4, 0.6, 16, 1.7},
    {32, 32, 16, 2, 4, 0.45, 50, 1.85},     {128, 16, 16, 4, 4, 0.4, 32, 1.5},
    {16, 128, 16, 2, 8, 0.4, 32, 1.5},      {32, 32, 32, 4, 4, 0.53, 106, 1.6, 4},
    {16, 32, 64, 2, 8, 0.46, 236, 1.5, 8},  {16, 16, 64, 2, 4, 0.34, 184, 1.6, 8},
    {16, 8, 128, 2, 2, 0.21, 230, 1.35, 8},
};

const std::vector<Tile> gpu_tiles{
    {128, 128, 16, 8, 8, 1.0}, {128, 128, 8, 8, 8, 0.9}, {64, 64, 8, 4, 4, 0.7},
    {32, 32, 16, 2, 2, 0.35},  {128, 16, 8, 4, 4, 0.45}, {16, 128, 8, 4, 4, 0.45},
    {8, 8, 8, 2, 2, 0.03},     {64, 32, 8, 4, 4, 0.5},   {16, 16, 32, 2, 2, 0.25, 64, 1.5, 4},
};

// The second is for Apple's CPU driver, whose groups with barriers have one work-item.
const std::vector<Tile> cpu_tiles{{64, 64, 8, 16, 4, 1.0}, {8, 8, 8, 8, 8, 0.001}};

}  // namespace

bool has_few_registers(const Description& description) {
  return description.kind != DeviceKind::cpu &&
         (description.vendor == Vendor::intel || description.vendor == Vendor::apple);
}

StreamTuning stream_tuning(const Description& description) {
  const StreamTuning& usual = description.kind == DeviceKind::cpu ? cpu_streams : gpu_streams;
  Index group_size = description.tuned("stream.group_size", usual.group_size);
  while (group_size > description.max_group_size) group_size /= 2;
  return {usual.serial_items,
          group_size,
          description.tuned("stream.lanes", usual.lanes),
          description.tuned("stream.groups_per_unit", usual.groups_per_unit),
          description.tuned("stream.longest_interpreted", usual.longest_interpreted),
          usual.interprets_special,
          description.tuned("stream.runs_to_compile", usual.runs_to_compile),
          usual.steps_worth_a_compile * static_cast<double>(description.compute_units)};
}

StreamTuning team_tuning(const Description& description) {
  StreamTuning tuning = stream_tuning(description);
  if (tuning.serial_items) tuning.group_size = 1;
  return tuning;
}

Index part_length(const Description& description, Index length, Index tile) {
  const StreamTuning tuning = stream_tuning(description);
  const Index share = ceil_div(length, description.compute_units * tuning.groups_per_unit);
  return ceil_div(std::max(share, tuning.serial_items ? shortest_cpu_part : 1), tile) * tile;
}

bool has_double_tensor_cores(const Description& description) {
  return description.nvidia_capability == 90 && description.has_double &&
         description.fast_doubles && description.tuned("product.tensor_cores", 1) != 0;
}

ProductTuning product_tuning(const Description& description, bool tensor_cores_usable) {
  const bool tensor_cores = has_double_tensor_cores(description) && tensor_cores_usable;
  if (const Index rows = description.tuned("product.rows", 0); rows != 0) {
    const auto tuned = [&](const char* setting) { return description.tuned(setting, 8); };
    return {tensor_cores,
            {{rows, tuned("product.columns"), tuned("product.depth"), tuned("product.item_rows"),
              tuned("product.item_columns"), 1.0, 0, 1, description.tuned("product.teams", 1)}}};
  }
  if (tensor_cores) return {true, hopper_tiles};
  if (description.kind == DeviceKind::cpu) return {false, cpu_tiles};
  const Index most_sums = has_few_registers(description) ? 16 : 64;
  std::vector<Tile> tiles;
  std::copy_if(gpu_tiles.begin(), gpu_tiles.end(), std::back_inserter(tiles),
               [&](const Tile& tile) { return tile.item_rows * tile.item_columns <= most_sums; });
  return {false, tiles};
}

}  // namespace clm::kernels
