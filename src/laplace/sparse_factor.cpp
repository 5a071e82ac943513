// The only file that includes Eigen's sparse headers, which are slow to compile.
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>

#include "laplace/factor.h"
#include "linalg/matrices.h"
#include "runtime/session.h"

namespace clm::laplace {
namespace {

using Matrix = Eigen::SparseMatrix<double, Eigen::ColMajor, Eigen::Index>;

constexpr Eigen::Index columns_between_interrupts = 256;

// Among the stored elements of a lower triangle.
Eigen::Index place_in(const Matrix& lower, Eigen::Index first, Eigen::Index second) {
  const auto [column, row] = std::minmax(first, second);
  const Eigen::Index* rows = lower.innerIndexPtr();
  const Eigen::Index* starts = lower.outerIndexPtr();
  return std::lower_bound(rows + starts[column], rows + starts[column + 1], row) - rows;
}

struct PartialInverse {
  std::vector<double> diagonal;
  std::vector<double> below;
};

// Takahashi's recurrence gives the inverse of L D L' on the pattern of L, from the last column
// back, for about the cost of the factorisation. `lower` is L without its diagonal of ones.
PartialInverse partial_inverse(const Matrix& lower, const Eigen::VectorXd& pivots) {
  const Eigen::Index* starts = lower.outerIndexPtr();
  const Eigen::Index* rows = lower.innerIndexPtr();
  const double* values = lower.valuePtr();
  PartialInverse inverse{std::vector<double>(lower.cols()),
                         std::vector<double>(starts[lower.cols()])};
  std::vector<Eigen::Index> places(lower.cols(), -1);
  for (Eigen::Index j = lower.cols(); j-- > 0;) {
    if (j % columns_between_interrupts == 0) session().check_interrupt();
    for (Eigen::Index p = starts[j]; p < starts[j + 1]; ++p) places[rows[p]] = p;
    for (Eigen::Index p = starts[j]; p < starts[j + 1]; ++p) {
      const Eigen::Index k = rows[p];
      inverse.below[p] -= values[p] * inverse.diagonal[k];
      for (Eigen::Index q = starts[k]; q < starts[k + 1]; ++q) {
        const Eigen::Index other = places[rows[q]];
        if (other < 0) continue;
        inverse.below[other] -= values[p] * inverse.below[q];
        inverse.below[p] -= values[other] * inverse.below[q];
      }
    }
    inverse.diagonal[j] = 1 / pivots[j];
    for (Eigen::Index p = starts[j]; p < starts[j + 1]; ++p) {
      inverse.diagonal[j] -= values[p] * inverse.below[p];
      places[rows[p]] = -1;
    }
  }
  return inverse;
}

class SparseFactor final : public Factor {
 public:
  SparseFactor(const std::vector<Entry>& entries, int order, Type type, Device& device)
      : entries_(entries), type_(type), device_(device), matrix_(order, order) {
    std::vector<Eigen::Triplet<double, Eigen::Index>> triplets;
    triplets.reserve(entries.size());
    for (const auto& [row, column] : entries) {
      triplets.emplace_back(std::max(row, column), std::min(row, column), 1);
    }
    matrix_.setFromTriplets(triplets.begin(), triplets.end());
    for (const auto& [row, column] : entries) places_.push_back(place_in(matrix_, row, column));
    solver_.analyzePattern(matrix_);
  }

  [[nodiscard]] Form form() const override { return Form::sparse; }

  std::optional<double> factorise(const Array& values) override {
    const std::vector<double> numbers = linalg::on_host(values);
    for (std::size_t i = 0; i < numbers.size(); ++i) matrix_.valuePtr()[places_[i]] = numbers[i];
    solver_.factorize(matrix_);
    if (solver_.info() != Eigen::Success) return std::nullopt;
    const Eigen::VectorXd pivots = solver_.vectorD();
    long double total = 0;
    for (Eigen::Index i = 0; i < pivots.size(); ++i) total += std::log(pivots[i]);
    return std::isfinite(total) ? std::optional(static_cast<double>(total)) : std::nullopt;
  }

  Array solve(const Array& vector) override {
    const std::vector<double> side = linalg::on_host(vector);
    const Eigen::VectorXd solution =
        solver_.solve(Eigen::Map<const Eigen::VectorXd>(side.data(), matrix_.rows()));
    return Array::uploaded(device_, solution.data(), type_, Shape::vector(solution.size()));
  }

  Array inverse() override {
    const Matrix& lower = solver_.matrixL().nestedExpression();
    const auto [diagonal, below] = partial_inverse(lower, solver_.vectorD());
    const auto& moved = solver_.permutationP().indices();
    std::vector<double> values;
    values.reserve(entries_.size());
    for (const auto& [row, column] : entries_) {
      values.push_back(row == column ? diagonal[moved[row]]
                                     : below[place_in(lower, moved[row], moved[column])]);
    }
    return Array::uploaded(device_, values.data(), type_,
                           Shape::vector(static_cast<Index>(values.size())));
  }

 private:
  std::vector<Entry> entries_;
  Type type_;
  Device& device_;
  Matrix matrix_;
  std::vector<Eigen::Index> places_;
  Eigen::SimplicialLDLT<Matrix> solver_;
};

}  // namespace

std::unique_ptr<Factor> sparse_factor(const std::vector<Entry>& entries, int order, Type type,
                                      Device& device) {
  return std::make_unique<SparseFactor>(entries, order, type, device);
}

}  // namespace clm::laplace
