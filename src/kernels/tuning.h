#pragma once

#include <vector>

#include "runtime/description.h"

namespace clm::kernels {

// Intel's and Apple's GPUs give a work-item about half the registers of AMD's and NVIDIA's.
bool has_few_registers(const Description& description);

// For kernels that pass over their data once.
struct StreamTuning {
  bool serial_items;  // Work-items run one after another, so each should take neighbouring data.
  Index group_size;
  Index lanes;            // Elements that a work-item has in flight.
  Index groups_per_unit;  // Work-groups that a reduction gives each compute unit.
  Index longest_interpreted;
  bool interprets_special;       // A GPU's compiler takes many seconds over all special functions.
  Index runs_to_compile;         // How often an expression on short arrays runs first; 0 for never.
  double steps_worth_a_compile;  // Interpreted ones, over all positions.
};

StreamTuning stream_tuning(const Description& description);

// The same for kernels whose work-items cooperate. On a CPU each works alone, on its own part.
StreamTuning team_tuning(const Description& description);

// The length, a multiple of `tile`, of the parts that keep the device busy with `length` elements.
Index part_length(const Description& description, Index length, Index tile);

// The block of a product that a work-group computes, and the part of it that a work-item holds.
struct Tile {
  Index rows;
  Index columns;
  Index depth;
  Index item_rows;
  Index item_columns;
  double speed;         // Relative to the other tiles in its list.
  Index overhead = 32;  // Starting and storing it take as long as this much depth.
  double alone = 1.5;   // How much longer it takes with no other group to hide its waits.
  Index teams = 1;      // Of work-items, each of which takes a share of the depth.

  [[nodiscard]] Index group_size() const {
    return teams * (rows / item_rows) * (columns / item_columns);
  }
};

struct ProductTuning {
  bool tensor_cores;
  std::vector<Tile> tiles;
};

bool has_double_tensor_cores(const Description& description);

// Tensor cores serve only plain products, and need more local memory than the device reports.
ProductTuning product_tuning(const Description& description, bool tensor_cores_usable);

}  // namespace clm::kernels
