#include "kernels/cholesky_tiles.h"

#include <algorithm>

#include "kernels/factor_tuning.h"

namespace clm::kernels {
namespace {

constexpr Index longest_side = 16;
constexpr Index step = 4;  // As in the kernel.
// A work-item holds parts of four blocks, each of 4 x 4 elements if it has room, or else 2 x 2.
constexpr Index held_of_wide_panel = 64;

// A square work-group, whose panel is as wide as its registers allow.
struct Tiling {
  FactorTuning tuning;
  Index side = longest_side;

  explicit Tiling(const Block& square) : tuning(square) {
    while (side * side > tuning.wide_group) side /= 2;
    tuning.group_size = side * side;
    tuning.panel = side * (held_of_wide_panel <= tuning.most_held ? 4 : 2);
  }

  [[nodiscard]] Index groups(Index rows, Index tile) const {
    const Index down = std::max<Index>(ceil_div(rows - std::min(rows, tuning.panel), tile), 1);
    return down * (down + 1) / 2;
  }

  // Smaller tiles are quicker, while there is a compute unit for each.
  [[nodiscard]] Index tile(Index rows) const {
    Index size = side;
    while (size < tuning.panel && groups(rows, size) > tuning.abreast) size *= 2;
    return size;
  }

  [[nodiscard]] Source source(Type type, const char* file, Source sizes = {}) const {
    return tuning.source(type, file, sizes.define("SIDE", side));
  }
};

}  // namespace

bool suits_tiles(const Block& square) {
  const Tiling tiling(square);
  return tiling.side >= step &&
         tiling.groups(square.rows, tiling.tuning.panel) <= tiling.tuning.abreast;
}

bool is_one_panel(const Block& square) {
  return suits_tiles(square) && square.rows <= Tiling(square).tuning.panel;
}

void cholesky_by_tiles(const Block& matrix, const Block& rest, const Block& factor, Index first,
                       const Buffer& failed_minor) {
  const Tiling tiling(matrix);
  Device& device = *matrix.device;
  const Index order = matrix.rows;
  for (Index done = first; done < order; done += tiling.tuning.panel) {
    const Index tile = tiling.tile(order - done);
    const Block& a = done == first ? matrix : rest;
    device.launch(tiling.source(matrix.type, "cholesky_tiles.cl", Source().define("TILE", tile))
                      .kernel(device, "cholesky_tiles"),
                  {tiling.tuning.group_size, tiling.groups(order - done, tile)},
                  Arguments(a.buffer, a.down(), a.across(), order, done, rest.buffer, factor.buffer,
                            factor.down(), factor.across(), failed_minor));
  }
}

Block invert_from_cholesky(const Block& factor, const Buffer& first_zero) {
  const Tiling tiling(factor);
  Device& device = *factor.device;
  Block inverse = Block::uninitialised(device, factor.type, factor.rows, factor.rows);
  device.launch(
      tiling.source(factor.type, "cholesky_inverse.cl").kernel(device, "invert_from_cholesky"),
      {tiling.tuning.group_size, 1},
      Arguments(factor.buffer, static_cast<cl_int>(factor.down()),
                static_cast<cl_int>(factor.across()), static_cast<cl_int>(factor.rows),
                inverse.buffer, first_zero));
  return inverse;
}

}  // namespace clm::kernels
