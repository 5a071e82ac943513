#pragma once

#include <vector>

#include "kernels/block.h"

namespace clm::kernels {

// A diagonal matrix with one full row, after deflation. Its elements are at most about 1.
struct Arrow {
  // Moves the weight in one place to another.
  struct Rotation {
    int emptied;
    int kept;
    double cosine;
    double sine;
  };

  std::vector<double> poles;    // Rising from 0, and apart by more than rounding.
  std::vector<double> weights;  // The full row, which is that of the first pole.
  std::vector<int> places;      // Those of the poles, then those that were deflated.
  std::vector<Rotation> rotations;
  // The last place is a column with no row, and the first rotation empties it.
  bool has_extra_column = false;
};

enum class Side { left, right };

// The singular value decomposition of an arrow: see secular.cl.
class SecularSolution {
 public:
  SecularSolution(Device& device, Type type, const Arrow& arrow);

  // One for each pole.
  [[nodiscard]] std::vector<double> values() const;
  // A column for each place, in their order, with the rotations undone.
  [[nodiscard]] Block vectors(Side side) const;

 private:
  const Arrow& arrow_;
  cl_int count_;
  Block roots_;
  Buffer reals_;
  Buffer places_;
};

}  // namespace clm::kernels
