#include "kernels/batched.h"

#include <algorithm>

#include "kernels/tuning.h"

namespace clm::kernels {
namespace {

constexpr Index largest_group = 64;  // Small, so that a few thousand matrices reach every unit.
constexpr Index product_span = 4;
constexpr Index least_tall_product = 32;  // Rows. With fewer, tiles would read scattered elements.
// Smaller matrices stay in the caches while a work-item has each.
constexpr Index least_team_order = 12;
constexpr Index largest_team = 256;

// In multiplications. The first takes about as long as the launches for one matrix, on any device.
// A GPU's work-items run at once, and each does the second in that time.
constexpr Index small_work = 1 << 17;
constexpr double work_per_launch = 1 << 12;
// No work-item may run long, since a launch cannot be stopped.
constexpr double most_work = 1 << 24;

bool is_small(const Device& device, double work) {
  return work <= static_cast<double>(device.description().tuned("batch.small_work", small_work));
}

bool suits_gpu(const Device& device, Index count, double work, double work_of_item) {
  return interleaves_stacks(device) && work <= most_work &&
         work_of_item <= work_per_launch * static_cast<double>(count);
}

Index group_size_for(const Device& device) {
  return std::min(largest_group, device.description().max_group_size);
}

void launch(Device& device, const Source& source, const char* name, Index group_size, Index items,
            double work, const Arguments& arguments) {
  Grid grid{group_size, ceil_div(items, group_size)};
  constexpr double operations_per_term = 8;  // With its loads and their addresses.
  grid.group_work = operations_per_term * work * static_cast<double>(group_size);
  device.launch(source.kernel(device, name), grid, arguments);
}

}  // namespace

bool interleaves_stacks(const Device& device) {
  return !stream_tuning(device.description()).serial_items;
}

bool suits_batched_kernel(const Device& device, Index count, double work) {
  return is_small(device, work) || suits_gpu(device, count, work, work);
}

bool suits_batched_product(const Device& device, Index count, const ProductShape& shape) {
  const auto depth = static_cast<double>(shape.depth);
  const double work = static_cast<double>(shape.rows * shape.columns) * depth;
  return shape.term == Term::product &&
         (is_small(device, work) || suits_gpu(device, count, work, product_span * depth));
}

void launch_batched(Device& device, Type type, const char* name, Index items, double work,
                    const Arguments& arguments) {
  const Index group_size = group_size_for(device);
  Source source;
  source.define("GROUP", group_size)
      .define("SPAN", product_span)
      .define("INTERLEAVED", static_cast<Index>(interleaves_stacks(device)))
      .use_type(type)
      .include("batched.cl");
  launch(device, source, name, group_size, items, work, arguments);
}

bool suits_teams(const Device& device, Type type, Index order) {
  const Description& description = device.description();
  const Index team = power_of_two_at_least(order);
  // A panel, and less than half as much again for the rest.
  const std::size_t local_bytes =
      bytes_of(type, team_panel * std::max(team, group_size_for(device))) * 3 / 2;
  return interleaves_stacks(device) && order >= least_team_order &&
         team <= std::min(largest_team, description.max_group_size) &&
         local_bytes <= static_cast<std::size_t>(description.local_memory);
}

void launch_teams(Device& device, Type type, const char* name, Index order, Index teams,
                  double work, const Arguments& arguments) {
  const Index team = power_of_two_at_least(order);
  const Index group_size = std::max(team, group_size_for(device) / team * team);
  Source source;
  source.define("GROUP", group_size)
      .define("TEAM", team)
      .define("PANEL", team_panel)
      .use_type(type)
      .include("batched_teams.cl");
  launch(device, source, name, group_size, teams * team, work, arguments);
}

Buffer multiply_each(Device& device, Type type, const ProductShape& shape, Index count,
                     const Buffer& left, const Buffer& right) {
  Buffer out = device.allocate(type, shape.rows * shape.columns * count);
  const Index height = shape.rows >= least_tall_product ? product_span : 1;
  launch_batched(device, type, height == 1 ? "multiply_each" : "multiply_tall_each",
                 ceil_div(shape.rows, height) * ceil_div(shape.columns, product_span) * count,
                 static_cast<double>(height * product_span * shape.depth),
                 Arguments(left, right, out, count, static_cast<cl_int>(shape.rows),
                           static_cast<cl_int>(shape.columns), static_cast<cl_int>(shape.depth),
                           static_cast<cl_int>(shape.left_transposed),
                           static_cast<cl_int>(shape.right_transposed)));
  return out;
}

}  // namespace clm::kernels
