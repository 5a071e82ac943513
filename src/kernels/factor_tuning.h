#pragma once

#include "kernels/block.h"
#include "kernels/source.h"

namespace clm::kernels {

// About how many operations a bisection of the bits spends on each term of its function.
constexpr double bisection_work = 1000;

// The sizes that the factorisations are cut into. Those of blocks and groups are powers of two.
struct FactorTuning {
  Index group_size;
  Index leaf;   // Rows of the triangle that one launch solves or factorises.
  Index panel;  // Columns that one kernel eliminates or reflects.
  Index block;  // Columns that are finished before the rest of the matrix is updated.
  Index terms;  // Rank-one terms that a two-sided reduction gathers before it applies them.
  // Kernels that save launches by doing the same work in every group need a large group, and gain
  // only while their groups all run at once.
  Index wide_group;
  Index most_held;  // Elements in the registers of a work-item.
  Index abreast;    // Groups.
  bool is_gpu;
  bool groups_can_wait;  // For each other, within a launch that has no more than there are units.

  explicit FactorTuning(const Block& matrix);

  // One of the factorisations' .cl files, with these sizes defined after what `source` has.
  [[nodiscard]] Source source(Type type, const char* file, Source source = {}) const;
};

}  // namespace clm::kernels
