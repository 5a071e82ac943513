#pragma once

#include "kernels/factor_tuning.h"

// The panels of LU and QR: a few columns, from the diagonal down, of a matrix that fills its
// buffer.
namespace clm::kernels {

// Launches a kernel that takes a step for each column and one more: see letters.cl.
class Stepper {
 public:
  Stepper(const Block& matrix, const char* file, const char* name, Index most_groups);

  [[nodiscard]] const FactorTuning& tuning() const { return tuning_; }

  // With a work-item for each row, if that does not take too many groups.
  template <typename... Values>
  void run(Index rows, Index width, const Values&... values) {
    const Grid grid{tuning_.group_size, groups_for(rows)};
    const auto steps = static_cast<cl_int>(width + 1);
    const cl_int per_launch = takes_all_steps(grid) ? steps : 1;
    const bool groups_wait = per_launch > 1 && grid.groups_x > 1;
    cl_mem status = groups_wait ? device_.status_word() : nullptr;
    for (cl_int step = 0; step < steps; step += per_launch) {
      device_.launch(kernel_, grid,
                     Arguments(step, step + per_launch, stamp_, mail_, status, values...));
    }
    stamp_ += steps;
  }

 private:
  [[nodiscard]] Index groups_for(Index rows) const;
  [[nodiscard]] bool takes_all_steps(const Grid& grid) const;

  Device& device_;
  FactorTuning tuning_;
  Index most_groups_;
  cl_kernel kernel_;
  Buffer mail_;
  cl_uint stamp_ = 1;  // No letter has had it yet.
};

class Elimination {
 public:
  // `row_order` holds an index for each row, and undergoes the same exchanges.
  Elimination(const Block& square, Buffer row_order);

  // Also exchanges the rows of all other columns.
  void eliminate(Index first, Index width);

  // One integer: how many there have been.
  [[nodiscard]] const Buffer& exchanges() const { return exchanges_; }

 private:
  Block square_;
  Stepper stepper_;
  Buffer row_order_;
  Buffer places_;
  Buffer pivot_rows_;
  Buffer exchanges_;
};

// What becomes of a column that is already zero below its diagonal, unless that is in the last row.
enum class Convention { linpack_reflects, lapack_keeps };

class PanelReflection {
 public:
  // The elements must be at most about 1. `triangle` must start as zeros.
  PanelReflection(const Block& matrix, Block triangle, Convention convention);

  // These columns move their rows down to the diagonal to the triangle, and become the vectors u of
  // reflectors I - u u' / u[diagonal]. A vector of zeros stands for no reflection.
  void reflect(Index first, Index width);

 private:
  Block matrix_;
  Block triangle_;
  Convention convention_;
  Stepper stepper_;
};

}  // namespace clm::kernels
