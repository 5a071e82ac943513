#include "kernels/triangular.h"

#include "kernels/factor_tuning.h"

namespace clm::kernels {
namespace {

constexpr Index sides_of_leaf = 8;

// Every group spends a leaf of its work-items on the diagonal block.
Index groups_for(const FactorTuning& tuning, Index lines) {
  return lines <= tuning.leaf ? 1 : ceil_div(lines - tuning.leaf, tuning.group_size - tuning.leaf);
}

// Solves a leaf at a time, with `sides` columns to a group. `rest` starts as the right sides.
void sweep(const FactorTuning& tuning, Index sides, const Triangle& triangle, const Block& rest,
           const Block& x) {
  Device& device = *x.device;
  cl_kernel kernel = tuning.source(x.type, "triangular.cl", Source().define("SIDES", sides))
                         .kernel(device, "substitute");
  // An upper triangle is a lower one when read from its last element backwards.
  const Index direction = triangle.half == Half::lower ? 1 : -1;
  const Block& square = triangle.square;
  for (Index left = x.rows; left > 0; left -= tuning.leaf) {
    const Index row = triangle.half == Half::lower ? x.rows - left : left - 1;
    device.launch(kernel, {tuning.group_size, ceil_div(x.columns, sides), groups_for(tuning, left)},
                  Arguments(square.buffer, square.at(row, row), direction * square.down(),
                            direction * square.across(), static_cast<cl_int>(triangle.diagonal),
                            left, x.columns, direction, rest.buffer, rest.at(row, 0), rest.stride,
                            x.buffer, x.at(row, 0), x.stride));
  }
}

}  // namespace

void solve_leaf(const Triangle& triangle, const Block& b) {
  FactorTuning tuning(triangle.square);
  if (tuning.is_gpu && b.rows <= tuning.leaf / 2) tuning.leaf /= 2;
  tuning.group_size = tuning.leaf;
  sweep(tuning, sides_of_leaf, triangle, b, b);
}

void solve_few_columns(const Triangle& triangle, const Block& b) {
  const FactorTuning tuning(triangle.square);
  sweep(tuning, 1, triangle, b.rows <= tuning.leaf ? b : copy_of(b), b);
}

void cholesky_columns(const Block& matrix, const Block& factor, Index first, Index count,
                      const Buffer& failed_minor) {
  const FactorTuning tuning(matrix);
  Device& device = *matrix.device;
  device.launch(tuning.source(matrix.type, "cholesky.cl").kernel(device, "cholesky_columns"),
                {tuning.group_size, groups_for(tuning, matrix.rows - first)},
                Arguments(matrix.buffer, factor.buffer, matrix.rows, first,
                          static_cast<cl_int>(count), failed_minor));
}

}  // namespace clm::kernels
