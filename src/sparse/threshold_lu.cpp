#include "sparse/threshold_lu.h"

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "runtime/session.h"

namespace clm::sparse {
namespace {

constexpr int equilibration_sweeps = 8;
// The diagonal is the pivot unless it is below this share of the largest candidate.
constexpr double pivot_share = 0.1;
// For a row of which nothing is left.
constexpr double stand_in_pivot = 1e-4;

Index most_entries(const HostRows& a) {
  return std::min<Index>((Index{1} << 25) + 10 * a.entries(), Index{1} << 30);
}

Index most_multiplications(const HostRows& a) { return (Index{1} << 33) + 500 * a.entries(); }

// Minimum degree suits a matrix whose pivots may stay on the diagonal. COLAMD suits any pivots.
std::vector<std::int32_t> row_order(const HostRows& a) {
  using Sparse = Eigen::SparseMatrix<double>;
  const Sparse transposed = Eigen::Map<const Sparse>(
      a.rows(), a.rows(), a.entries(), a.starts.data(), a.columns.data(), a.values.data());
  Eigen::PermutationMatrix<Eigen::Dynamic> order;
  if ((transposed.diagonal().array() != 0).all()) {
    Eigen::AMDOrdering<int>()(transposed, order);
  } else {
    Eigen::PermutationMatrix<Eigen::Dynamic> places;
    Eigen::COLAMDOrdering<int>()(transposed, places);
    order = places.inverse();
  }
  return {order.indices().data(), order.indices().data() + a.rows()};
}

}  // namespace

// Adds one row at a time to the factors.
class ThresholdLu::Elimination {
 public:
  Elimination(ThresholdLu& factors, Index order, double threshold)
      : factors_(factors),
        threshold_(threshold),
        row_(order),
        is_present_(order),
        steps_(order, unused) {}

  [[nodiscard]] Index multiplications() const { return multiplications_; }

  void add(Index column, double amount) {
    row_[column] += amount;
    if (is_present_[column] != 0) return;
    is_present_[column] = 1;
    if (steps_[column] == unused) {
      candidates_.push_back(column);
    } else {
      pending_.push(steps_[column]);
    }
  }

  void end_row(Index diagonal) {
    eliminate();
    const Index chosen = pivot_column(diagonal);
    const double pivot = row_[chosen] == 0 ? stand_in_pivot : row_[chosen];
    steps_[chosen] = static_cast<Index>(factors_.pivots_.size());
    factors_.pivots_.push_back(pivot);
    factors_.pivot_columns_.push_back(static_cast<std::int32_t>(chosen));
    const double least = threshold_ * std::min(std::abs(pivot), 1.0);
    for (const Index column : candidates_) {
      const double value = take(column);
      if (column != chosen && std::abs(value) > least) factors_.upper_.add(column, value);
    }
    candidates_.clear();
    factors_.upper_.end_row();
  }

 private:
  static constexpr Index unused = -1;

  double take(Index column) {
    is_present_[column] = 0;
    return std::exchange(row_[column], 0);
  }

  void eliminate() {
    const HostRows& upper = factors_.upper_;
    while (!pending_.empty()) {
      const Index step = pending_.top();
      pending_.pop();
      const double value = take(factors_.pivot_columns_[step]);
      const double multiple = value / factors_.pivots_[step];
      if (std::max(std::abs(value), std::abs(multiple)) <= threshold_) continue;
      factors_.lower_.add(step, multiple);
      upper.for_row(step, [&](Index column, double entry) { add(column, -multiple * entry); });
      multiplications_ += upper.starts[step + 1] - upper.starts[step];
    }
    factors_.lower_.end_row();
  }

  Index pivot_column(Index diagonal) {
    while (steps_[first_unused_] != unused) ++first_unused_;
    Index largest = first_unused_;
    for (const Index column : candidates_) {
      if (std::abs(row_[column]) > std::abs(row_[largest])) largest = column;
    }
    const bool suffices = std::abs(row_[diagonal]) >= pivot_share * std::abs(row_[largest]);
    return steps_[diagonal] == unused && suffices ? diagonal : largest;
  }

  ThresholdLu& factors_;
  double threshold_;
  std::vector<double> row_;
  std::vector<char> is_present_;
  std::vector<Index> steps_;  // At which each column was the pivot's.
  std::vector<Index> candidates_;
  std::priority_queue<Index, std::vector<Index>, std::greater<>> pending_;
  Index first_unused_ = 0;
  Index multiplications_ = 0;
};

// Ruiz's iteration, which brings the largest element of each row and column near 1.
void ThresholdLu::equilibrate(const HostRows& a) {
  row_scales_.assign(a.rows(), 1);
  column_scales_.assign(a.rows(), 1);
  for (int sweep = 0; sweep < equilibration_sweeps; ++sweep) {
    std::vector<double> column_sizes(a.rows());
    for (Index row = 0; row < a.rows(); ++row) {
      double row_size = 0;
      a.for_row(row, [&](Index column, double value) {
        const double size = std::abs(value) * row_scales_[row] * column_scales_[column];
        row_size = std::max(row_size, size);
        column_sizes[column] = std::max(column_sizes[column], size);
      });
      if (row_size > 0) row_scales_[row] /= std::sqrt(row_size);
    }
    for (Index column = 0; column < a.rows(); ++column) {
      if (column_sizes[column] > 0) column_scales_[column] /= std::sqrt(column_sizes[column]);
    }
  }
}

std::optional<ThresholdLu> ThresholdLu::of(const HostRows& a, double threshold) {
  if (a.entries() == 0) return std::nullopt;
  ThresholdLu factors;
  factors.equilibrate(a);
  factors.pivot_rows_ = row_order(a);
  Elimination elimination(factors, a.rows(), threshold);
  for (const Index row : factors.pivot_rows_) {
    if (factors.pivots_.size() % 64 == 0) session().check_interrupt();
    a.for_row(row, [&](Index column, double value) {
      elimination.add(column, value * factors.row_scales_[row] * factors.column_scales_[column]);
    });
    elimination.end_row(row);
    if (factors.lower_.entries() + factors.upper_.entries() > most_entries(a) ||
        elimination.multiplications() > most_multiplications(a)) {
      return std::nullopt;
    }
  }
  return factors;
}

std::vector<double> ThresholdLu::solve(const std::vector<double>& b) const {
  const Index order = lower_.rows();
  std::vector<double> y(order);
  for (Index step = 0; step < order; ++step) {
    double rest = b[pivot_rows_[step]] * row_scales_[pivot_rows_[step]];
    lower_.for_row(step, [&](Index earlier, double value) { rest -= value * y[earlier]; });
    y[step] = rest;
  }
  std::vector<double> x(order);
  for (Index step = order - 1; step >= 0; --step) {
    double rest = y[step];
    upper_.for_row(step, [&](Index column, double value) { rest -= value * x[column]; });
    x[pivot_columns_[step]] = rest / pivots_[step];
  }
  for (Index column = 0; column < order; ++column) x[column] *= column_scales_[column];
  return x;
}

}  // namespace clm::sparse
