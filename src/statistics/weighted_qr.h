#pragma once

#include <memory>

#include "statistics/design.h"

namespace clm::statistics {

// By columns.
struct SmallMatrix {
  Index rows = 0;
  Index columns = 0;
  std::vector<double> values;

  SmallMatrix(Index row_count, Index column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}
  double& operator()(Index i, Index j) { return values[i + j * rows]; }
  double operator()(Index i, Index j) const { return values[i + j * rows]; }
};

// LINPACK's QR of a weighted design A, and the effects of the responses y, without forming either.
//
// The "top" is the first rows of A, as many as it has columns. Householder's steps change the other
// rows only by adding multiples of columns to columns. So if those rows are B %*% T for a tall B
// and a small T, they are B %*% Z afterwards, and Z and the top come from a small problem on the
// host. B is the rows themselves, or after reduce() the orthogonal factors of their blocks.
class WeightedQr {
 public:
  // Only the `used` rows count, which ascend from 0. Without them, all do.
  WeightedQr(std::shared_ptr<Design> design, std::optional<Array> roots, Array y,
             std::optional<std::vector<Index>> used);

  [[nodiscard]] Index rows() const;

  // The top of A beside that of y.
  SmallMatrix top();
  // T beside t(B) %*% y, by a QR of each block. Values that are not finite give a row of NaN.
  // Factors that are not kept are computed again when they are needed.
  SmallMatrix reduce(bool keeps_factors);
  // Writes B %*% z, plus y if `adds_response`, below the top of a matrix with rows() rows.
  void fill_below_top(const SmallMatrix& z, bool adds_response, double* matrix);

 private:
  // Some of the used rows, all in one block. They are numbered among those that are used.
  struct Run {
    std::size_t block;
    Index first;
    Index count;
  };
  struct Reflectors {
    Array packed;
    Array heads;
  };
  struct Reduced {
    Index rank;
    std::optional<Reflectors> kept;
  };

  [[nodiscard]] Index top_rows() const { return std::min(rows(), design_->columns()); }
  [[nodiscard]] std::vector<Run> runs(Index first, Index end) const;
  // The run's rows of a block, times the roots of their weights.
  [[nodiscard]] Array weighted(const Array& block, const Run& run) const;
  Array design_rows(const Run& run);
  [[nodiscard]] Array response_rows(const Run& run, Device& device) const;

  std::shared_ptr<Design> design_;
  std::optional<Array> roots_;
  Array y_;
  std::optional<std::vector<Index>> used_;
  std::vector<Reduced> reduced_;  // For each run below the top.
};

// Householder's steps on a matrix whose first `order` columns are orthonormal, and orthogonal to
// the others. That gives every inner product, so `x` need hold only its top, above any rows that
// are to be combined in the same way. The vectors replace those columns from the diagonal down, and
// the signs of the triangle's diagonal are returned.
std::vector<double> reflect_orthonormal(SmallMatrix& x, Index order);

}  // namespace clm::statistics
