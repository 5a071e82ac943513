#include "kernels/triangular.h"

#include <algorithm>

#include "kernels/factor_tuning.h"

namespace clm::kernels {
namespace {

constexpr Index many_sides = 8;
constexpr Index widest_sweep = 256;  // Wider groups spend longer at their barriers than they save.
constexpr Index step = 8;            // As in the kernel, for all but the smallest groups.
// Up to here, reading the triangle for every few columns is quicker than going through products.
constexpr Index most_few_columns = 16;

// Every group spends `height` of its work-items on the diagonal block.
Index groups_for(Index rows, Index height, Index group_size) {
  return rows <= height ? 1 : ceil_div(rows - height, group_size - height);
}

// How a substitution is dealt out to launches and work-groups.
struct Sweep {
  FactorTuning tuning;
  Index sides = 1;  // Columns that a group takes.
  Index share = 0;  // Rows below the triangle that a group takes.
  bool is_suitable = true;

  // Each choice has fewer groups than the one before, and takes longer if all can run at once.
  explicit Sweep(const Block& b) : tuning(b) {
    const bool is_leaf = b.rows <= tuning.leaf;
    if (tuning.is_gpu && b.rows <= tuning.leaf / 2) tuning.leaf /= 2;
    tuning.group_size = is_leaf ? tuning.leaf : std::min(tuning.wide_group, widest_sweep);
    const auto runs_at_once = [&] {
      return ceil_div(b.columns, sides) * groups(b.rows) <= tuning.abreast;
    };
    share = tuning.group_size / 4;
    if (share >= step && runs_at_once()) return;
    share = tuning.group_size / 2;
    if (b.columns <= 2 || runs_at_once()) return;
    sides = many_sides;
    is_suitable = is_leaf || b.columns <= most_few_columns || runs_at_once();
  }

  // For the launch that finds `rows` unsolved.
  [[nodiscard]] Index height(Index rows) const {
    return rows <= tuning.group_size ? rows : tuning.group_size - share;
  }
  [[nodiscard]] Index groups(Index rows) const {
    return groups_for(rows, height(rows), tuning.group_size);
  }
};

}  // namespace

bool suits_substitution(const Block& b) { return Sweep(b).is_suitable; }

void substitute(const Triangle& triangle, const Block& b, const Block& x,
                const Buffer& first_zero) {
  const Sweep sweep(b);
  Device& device = *x.device;
  cl_kernel kernel =
      sweep.tuning.source(x.type, "triangular.cl", Source().define("SIDES", sweep.sides))
          .kernel(device, "substitute");
  // The groups of a launch all read the rows that one of them solves, so those are kept apart.
  const bool in_place = b.buffer == x.buffer;
  const bool is_one_launch = sweep.height(x.rows) == x.rows;
  Block rest = x;
  if (!is_one_launch) {
    rest = in_place ? copy_of(b) : Block::uninitialised(device, x.type, x.rows, x.columns);
  }
  // An upper triangle is a lower one when read from its last element backwards.
  const Index direction = triangle.half == Half::lower ? 1 : -1;
  const Block& square = triangle.square;
  for (Index left = x.rows; left > 0; left -= sweep.height(left)) {
    const Index row = triangle.half == Half::lower ? x.rows - left : left - 1;
    const Block& from = left == x.rows && !in_place ? b : rest;
    device.launch(
        kernel, {sweep.tuning.group_size, ceil_div(x.columns, sweep.sides), sweep.groups(left)},
        Arguments(square.buffer, square.at(row, row), direction * square.down(),
                  direction * square.across(), static_cast<cl_int>(triangle.diagonal),
                  static_cast<cl_int>(left), static_cast<cl_int>(sweep.height(left)), x.columns,
                  direction, from.buffer, from.at(row, 0), direction * from.down(), from.across(),
                  rest.buffer, rest.at(row, 0), rest.stride, x.buffer, x.at(row, 0), x.stride,
                  left == x.rows ? first_zero : nullptr));
  }
}

void cholesky_columns(const Block& matrix, const Block& factor, Index first, Index count,
                      const Buffer& failed_minor) {
  const FactorTuning tuning(matrix);
  Device& device = *matrix.device;
  device.launch(
      tuning.source(matrix.type, "cholesky.cl").kernel(device, "cholesky_columns"),
      {tuning.group_size, groups_for(matrix.rows - first, tuning.leaf, tuning.group_size)},
      Arguments(matrix.buffer, factor.buffer, matrix.rows, first, static_cast<cl_int>(count),
                failed_minor));
}

}  // namespace clm::kernels
