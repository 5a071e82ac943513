#include "kernels/two_way.h"

#include <algorithm>

#include "kernels/fused.h"
#include "kernels/tuning.h"
#include "runtime/profile.h"

namespace clm::kernels {
namespace {

constexpr Index column_lanes = 8;
constexpr Index least_tile_rows = 16;  // Fewer would not fill a cache line.
// A smaller matrix is in the device's cache for the second of two passes anyway.
constexpr Index least_bytes = Index{64} << 20;

// Each work-item keeps the totals of a few columns, so a wide tile is a short one.
Index tile_rows_for(const Description& description, Index columns) {
  const Index group_size = stream_tuning(description).group_size;
  const Index own_columns = description.tuned("two_way.own_columns", 4);
  return std::min(group_size,
                  group_size * own_columns * column_lanes / power_of_two_at_least(columns));
}

}  // namespace

// The tiles were tuned for NVIDIA's caches.
bool suits_two_way(const Device& device, const Reduction& first, const Reduction& second,
                   Type type) {
  if (first.reducer != Reducer::sum || second.reducer != Reducer::sum || !is_real(type) ||
      first.axis != Axis::each_row || second.axis != Axis::each_column ||
      first.rows != second.rows || first.columns != second.columns || first.columns == 1) {
    return false;
  }
  const Description& description = device.description();
  const Index least = description.tuned("two_way.least_bytes",
                                        description.nvidia_capability != 0 ? least_bytes : -1);
  return least >= 0 && static_cast<Index>(bytes_of(type, first.rows * first.columns)) >= least &&
         tile_rows_for(description, first.columns) >= least_tile_rows;
}

void reduce_two_ways(Device& device, const Expression& first_operand, const ReductionJob& first,
                     const Epilogue& epilogue, const Expression& second_operand,
                     const ReductionJob& second) {
  const Naming naming([] { return "matrix %*% vector and crossprod, in one pass"; });
  const Description& description = device.description();
  const Index group_size = stream_tuning(description).group_size;
  const Index rows = first.reduction.rows;
  const Index columns = first.reduction.columns;
  const Index tile_rows = tile_rows_for(description, columns);
  const Index tiles = ceil_div(rows, tile_rows);
  const Index groups =
      std::min(tiles, description.compute_units * description.tuned("two_way.groups_per_unit", 2));
  const Buffer partials = device.pool().take(largest_accumulator * groups * columns);

  Source body = accumulator_source(Reducer::sum, first_operand.type());
  body.define("GROUP", group_size)
      .define("EACH_ROW", 1)
      .define("TILE_ROWS", tile_rows)
      .define("OWN_COLUMNS", ceil_div(columns * tile_rows, group_size * column_lanes))
      .include("teams.cl")
      .include("two_way.cl");
  const Index epilogue_rows = std::max<Index>(epilogue.expression.rows(), 1);
  const Divisor divisor(epilogue_rows);
  const double group_work = (first_operand.work() + second_operand.work()) *
                            static_cast<double>(ceil_div(tiles, groups) * tile_rows * columns);
  const auto narrow = [](Index size) { return static_cast<cl_uint>(size); };  // R's are below 2^31.
  FusedKernel(device, "two_way")
      .slot("X", first_operand, description.tuned("two_way.lanes", 8))
      .slot("Y", epilogue.expression, 1)
      .slot("Z", second_operand, column_lanes)
      .launch(body, {group_size, groups, 1, 1, group_work},
              Arguments(first.out, epilogue.out, partials, narrow(rows), narrow(columns),
                        narrow(groups), narrow(first.reduction.remove_missing ? 1 : 0),
                        epilogue_rows, divisor.multiplier, divisor.shift));
  merge_parts(device, first_operand.type(), partials, groups, second);
}

}  // namespace clm::kernels
