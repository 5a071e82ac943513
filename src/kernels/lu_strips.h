#pragma once

#include <optional>

#include "kernels/factor_tuning.h"

// The LU factorisation of a matrix whose columns are short enough for one work-group to hold
// several: see lu_strips.cl. It is one launch for each panel, and for a small matrix one in all.
namespace clm::kernels {

struct LuFactors {
  Block square;
  Block row_order;   // The row of the matrix that each row of the factors is for.
  Buffer exchanges;  // One integer, for summarise().
};

struct LuSummary {
  Index sign_changes = 0;  // Of the determinant: exchanges and negative pivots.
  Index zero_pivot = 0;    // The first column, from 1, that has one; else 0.
  double log_modulus = 0;
  double growth = 0;  // The 1-norm of the matrix times that of the solutions of the trials.
};

struct RightSides {
  Index columns = 0;
  std::optional<Block> values;  // Without them, those of the identity.
  Index trials = 0;             // Random columns after those; no more than 8.
};

// A work-group is `down` by `across` work-items, each with `item_rows` rows.
struct StripShape {
  Index down;
  Index item_rows;
  Index across;
  Index panel;
  Index strip;
};

class Strips {
 public:
  // `sides` counts the trials.
  Strips(const Block& matrix, Index sides);

  [[nodiscard]] bool fits() const { return shape_.has_value(); }
  [[nodiscard]] bool carries_sides() const { return carries_sides_; }
  [[nodiscard]] bool solves() const { return carries_sides_ && is_whole_; }

  struct Result {
    LuFactors factors;
    Block sides;    // With the trials. Unless this solves(), the upper factor is yet to be applied.
    Block summary;  // For read_summary(), if this solves().
  };
  // The blocks must start their buffers.
  [[nodiscard]] Result eliminate(const Block& matrix, const RightSides& sides) const;

 private:
  FactorTuning tuning_;
  std::optional<StripShape> shape_;
  bool is_whole_ = false;
  bool carries_sides_ = false;
};

// Both wait. `column_sums` are those of the sizes of the matrix's elements, if there are trials.
LuSummary summarise(const LuFactors& factors, const Buffer& column_sums, const Block& trials);
LuSummary read_summary(const Block& summary);

}  // namespace clm::kernels
