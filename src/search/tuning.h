#pragma once

#include "runtime/description.h"

namespace clm::search {

// Vectors in a block of codes, and columns in a chunk of it: see search_common.cl.
constexpr Index block_vectors = 32;
constexpr Index chunk_columns = 16;

// Rows and queries that are scored together, from registers.
struct Blocking {
  Index rows;
  Index queries;
};

// The work-items in a group of search_tiles.cl, along each side.
constexpr Index tiled_side = 16;

// The partial sums of an exact score, whatever the device: see search_exact.cl.
constexpr Index most_strands = 16;
Index strand_count(Index width);

struct Tuning {
  bool serial_items;
  bool shuffles;
  bool tensor_cores;
  Index group_size;
  Index busy_groups;  // Work-groups that fill the device.
  Index scan_lanes;   // Loads that a work-item has in flight, of codes and of values.
  Index score_lanes;
  Blocking plain;           // In vectors, for a batch without bounds.
  Index tiled_item;         // The side of the same for a large batch, in floats.
  Index least_tiled;        // Fewer queries are not a large batch.
  Index most_ranked_pairs;  // Beyond this in a pass, finalists are sorted in runs.
  Blocking tile;            // In blocks, for a batch of bounds.
  Index tile_group_size;
  Index least_batch;   // Fewer queries scan the codes one by one.
  Index least_bytes;   // Smaller indexes are read whole, which saves launches.
  Index most_ranked;   // More finalists are sorted, since ranking is quadratic.
  Index pass_bytes;    // Working memory for the queries of one pass.
  Index pass_work;     // Multiplications in one pass: about half a second of a slow device.
  Index merged_bytes;  // Segments are not merged beyond this.

  // The work-items that share one row: one for each strand, or one for all.
  [[nodiscard]] Index team_size(Index width) const;
};

Tuning tuning_for(const Description& description, Type type);

}  // namespace clm::search
