#include "kernels/sparse.h"

#include <algorithm>

#include "kernels/source.h"
#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

constexpr Index gpu_lanes = 6;  // With groups of 256, 15 KiB of local memory.
constexpr Index cpu_lanes = 4096;
constexpr Index coalesced_items = 32;
// A tile may run short by this share of its length, so as to end with a row.
constexpr Index slack_share = 8;
// With fewer terms, the launches of two transposes take longer than scattered reads.
constexpr Index least_transposed = Index{1} << 20;
constexpr double work_per_entry = 16;  // Mostly a wait for memory.

struct Tuning {
  Index group_size;
  Index lanes;
  Index carry_team;
};

Tuning tuning_for(const Description& description) {
  const StreamTuning usual = team_tuning(description);
  const Index group_size =
      std::min(usual.group_size, description.tuned("sparse.group_size", usual.group_size));
  return {group_size, description.tuned("sparse.lanes", usual.serial_items ? cpu_lanes : gpu_lanes),
          std::min(group_size, coalesced_items)};
}

cl_kernel kernel_for(Device& device, Type type, const char* name, bool is_vector = true) {
  const Tuning tuning = tuning_for(device.description());
  return Source()
      .define("GROUP", tuning.group_size)
      .define("LANES", tuning.lanes)
      .define("CARRY_TEAM", tuning.carry_team)
      .define("STAGED", static_cast<Index>(is_vector && tuning.group_size > 1))
      .use_type(type)
      .include("sparse.cl")
      .kernel(device, name);
}

Grid grid_of_items(const Description& description, Index items) {
  const Index group_size = tuning_for(description).group_size;
  return {group_size, ceil_div(items, group_size)};
}

cl_uint narrow(Index count) { return static_cast<cl_uint>(count); }

}  // namespace

void update_tiling(Device& device, Type type, const CompressedRows& matrix, Tiling& tiling) {
  const Tuning tuning = tuning_for(device.description());
  const Index capacity = tuning.group_size * tuning.lanes;
  const Index slack = std::min(matrix.longest_row, capacity / slack_share);
  const Index step = capacity - slack;
  if (tiling.step == step && tiling.slack == slack) return;
  const Index tiles = ceil_div(matrix.rows + matrix.entries, step);
  const Buffer cuts = device.allocate(Type::integer, 2 * (tiles + 1));
  device.launch(kernel_for(device, type, "find_cuts"),
                grid_of_items(device.description(), tiles + 1),
                Arguments(cuts, matrix.starts, narrow(matrix.rows), narrow(tiles), narrow(step),
                          narrow(slack)));
  tiling = {step, slack, tiles, cuts};
}

bool prefers_rows(const Description& description, Index terms, bool is_free) {
  return tuning_for(description).group_size > 1 &&
         (is_free || terms >= description.tuned("sparse.least_transposed", least_transposed));
}

Buffer multiply(Device& device, Type type, const CompressedRows& matrix, const Tiling& tiling,
                const Buffer& values, const DenseFactor& x) {
  const auto& [dense, depth, columns, by_rows] = x;
  const Description& description = device.description();
  const Tuning tuning = tuning_for(description);
  cl_uint width_shift = 0;
  while (Index{1} << width_shift < std::min({columns, coalesced_items, tuning.group_size})) {
    ++width_shift;
  }
  const Index width = Index{1} << width_shift;
  const Index row_step = by_rows ? columns : 1;
  const Index out_column_step = by_rows ? 1 : matrix.rows;

  Buffer out = device.allocate(type, matrix.rows * columns);
  const Buffer carries =
      matrix.longest_row > tiling.slack ? device.allocate(type, tiling.tiles * columns) : nullptr;
  device.launch(kernel_for(device, type, "multiply", columns == 1),
                {tuning.group_size, tiling.tiles * ceil_div(columns, width), 1, 1,
                 work_per_entry * static_cast<double>(tiling.step * width)},
                Arguments(out, carries, tiling.cuts, matrix.starts, matrix.indices, values, dense,
                          narrow(tiling.tiles), columns, row_step, by_rows ? Index{1} : depth,
                          out_column_step, width_shift));
  if (carries) {
    device.launch(kernel_for(device, type, "add_carries"),
                  grid_of_items(description, tiling.tiles * columns * tuning.carry_team),
                  Arguments(out, carries, tiling.cuts, matrix.starts, narrow(tiling.tiles), columns,
                            narrow(tiling.step), row_step, out_column_step));
  }
  return out;
}

Buffer find_diagonal(Device& device, Type type, const CompressedRows& matrix, Index count) {
  Buffer entries = device.allocate(Type::index, count);
  device.launch(kernel_for(device, type, "find_diagonal"),
                grid_of_items(device.description(), count),
                Arguments(entries, matrix.starts, matrix.indices, narrow(count)));
  return entries;
}

}  // namespace clm::kernels
