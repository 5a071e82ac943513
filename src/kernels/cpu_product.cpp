#include "kernels/cpu_product.h"

#include <algorithm>

#include "kernels/host_blas.h"
#include "kernels/reduce.h"
#include "kernels/store.h"

namespace clm::kernels {
namespace {

constexpr Index least_elements = Index{1} << 18;  // Of the factors, to be worth compiling.
constexpr Index most_double_columns = 64;

constexpr Index panel_columns = 6;
constexpr Index panel_bytes = 64;
constexpr Index slab = 64;  // Of the depth.
constexpr Index most_packed_bytes = Index{256} << 10;
constexpr Index most_block_columns = 40 * panel_columns;
constexpr Index shortest_part = 16 * slab;
constexpr Index groups_per_unit = 4;
constexpr double products_per_operation = 8;

Index packed_bytes(const Description& description) {
  return std::min(most_packed_bytes, static_cast<Index>(description.local_memory));
}

}  // namespace

bool is_for_cpu_kernel(const Device& device, const ProductShape& shape, Type type) {
  const Description& description = device.description();
  return uses_host_blas(device) && shape.term == Term::product && !shape.symmetric &&
         (type == Type::float32 || shape.columns <= most_double_columns) &&
         packed_bytes(description) >= slab * panel_bytes &&
         (shape.rows + shape.columns) * shape.depth >=
             description.tuned("cpu.smallest_product", least_elements);
}

Buffer multiply_on_cpu(Device& device, const ProductShape& shape, const Expression& left,
                       const Expression& right) {
  const Description& description = device.description();
  const Type type = left.type();
  const Index panel_rows = panel_bytes / static_cast<Index>(size_of(type));
  const Index most_rows = packed_bytes(description) / (slab * panel_bytes) * panel_rows;
  const Index block_rows = even_piece(shape.rows, most_rows, panel_rows);
  const Index block_columns = even_piece(shape.columns, most_block_columns, panel_columns);
  const Index blocks = ceil_div(shape.rows, block_rows) * ceil_div(shape.columns, block_columns);
  const Index wanted_parts =
      std::max<Index>(1, description.compute_units * groups_per_unit / blocks);
  const Index part_depth = std::max(shortest_part, ceil_div(shape.depth, wanted_parts));
  const Index parts = ceil_div(shape.depth, part_depth);

  const Buffer a = buffer_of(device, left, shape.rows * shape.depth);
  const Buffer b = buffer_of(device, right, shape.depth * shape.columns);
  const Index length = shape.rows * shape.columns;
  Buffer out = device.allocate(type, length * parts);
  Source source;
  source.define("GROUP", 1)
      .define("PANEL_COLUMNS", panel_columns)
      .define("SLAB", slab)
      .define("PACKED", most_rows * slab)
      .use_type(type)
      .include("cpu_product.cl");
  const Index one = 1;
  const double group_work = static_cast<double>(block_rows * block_columns) *
                            static_cast<double>(std::min(part_depth, shape.depth)) /
                            products_per_operation;
  device.launch(source.kernel(device, "cpu_product"), {1, blocks, parts, 1, group_work},
                Arguments(out, shape.rows, shape.columns, shape.depth, block_rows, block_columns,
                          part_depth, a, shape.left_transposed ? shape.depth : one,
                          shape.left_transposed ? one : shape.rows, b,
                          shape.right_transposed ? one : shape.depth,
                          shape.right_transposed ? shape.columns : one));
  if (parts == 1) return out;
  return reduce(device, Expression::reading(out, type),
                {Reducer::sum, Axis::each_row, length, parts});
}

}  // namespace clm::kernels
