#pragma once

#include <optional>

#include "sparse/host_rows.h"

namespace clm::sparse {

// An incomplete LU factorisation with a threshold and pivoting (ILUTP), on the host. The matrix is
// equilibrated first, and its rows are taken in an order that makes little fill. ViennaCL's ILUT
// does none of these, so it fails on a zero pivot.
class ThresholdLu {
 public:
  // Drops what is below `threshold` in a row of unit size. None if the factors would take far more
  // memory or work than the matrix warrants.
  static std::optional<ThresholdLu> of(const HostRows& a, double threshold);

  [[nodiscard]] std::vector<double> solve(const std::vector<double>& b) const;

 private:
  class Elimination;

  void equilibrate(const HostRows& a);

  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  // These have an element or a row for each step.
  std::vector<std::int32_t> pivot_rows_;
  std::vector<std::int32_t> pivot_columns_;
  std::vector<double> pivots_;
  HostRows lower_;  // Its columns are earlier steps.
  HostRows upper_;  // Its columns are those of the matrix.
};

}  // namespace clm::sparse
