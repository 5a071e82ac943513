#pragma once

#include "kernels/product.h"
#include "kernels/tuning.h"

namespace clm::kernels {

constexpr Index tile_padding = 4;  // Keeps a warp's reads of a tile in different banks.

// How a product is dealt out to work-groups: one for each tile and part of the depth.
struct ProductPlan {
  Tile tile{};
  bool tensor_cores = false;
  bool symmetric = false;
  Index tiles = 0;
  Index part_depth = 0;
  Index parts = 1;
};

struct ProductNeeds {
  Type type;
  bool may_split = false;
  bool computes_factor = false;  // Which takes registers away from the sums.
  std::optional<Tile> same_tiles_as = std::nullopt;
  bool may_use_teams = true;
};

// The plan that should finish first, counting the work wasted on edges and on idle compute units.
ProductPlan plan_product(Device& device, const ProductShape& shape, const ProductNeeds& needs);

}  // namespace clm::kernels
