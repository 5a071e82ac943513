#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/assignment.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "laplace/factor.h"
#include "laplace/steps.h"
#include "linalg/matrices.h"
#include "linalg/primitives.h"
#include "runtime/error.h"

namespace clm::laplace {
namespace {

// The blocks, padded to one size, may have this many elements for each that is not 0.
constexpr double most_padding = 8;

// The sets of rows that entries connect.
struct Groups {
  std::vector<int> group;  // Of each row.
  std::vector<int> place;  // In its group.
  Index count = 0;
  Index largest = 0;

  Groups(const std::vector<Entry>& entries, int order) : group(order), place(order) {
    std::vector<int> parents(order);
    std::iota(parents.begin(), parents.end(), 0);
    const auto root = [&](int row) {
      while (parents[row] != row) row = parents[row] = parents[parents[row]];
      return row;
    };
    for (const auto& [row, column] : entries) {
      const int first = root(row);
      const int second = root(column);
      parents[std::max(first, second)] = std::min(first, second);
    }
    std::vector<int> sizes(order);
    for (int row = 0; row < order; ++row) {
      group[row] = root(row) == row ? static_cast<int>(count++) : group[root(row)];
      place[row] = sizes[group[row]]++;
      largest = std::max<Index>(largest, sizes[group[row]]);
    }
  }

  [[nodiscard]] Index in_vectors(int row) const { return group[row] * largest + place[row]; }
  [[nodiscard]] Index in_upper_halves(const Entry& entry) const {
    const auto [first, second] = std::minmax(place[entry.row], place[entry.column]);
    return (group[entry.row] * largest + second) * largest + first;
  }
};

using Arrays = std::vector<Array>;

Arrays factor_of_block(const Arrays& block) { return {primitives::cholesky(block[0])}; }
Arrays inverse_of_block(const Arrays& factor) { return {primitives::cholesky_inverse(factor[0])}; }

Arrays solution_of_block(const Arrays& system) {
  const Array half =
      primitives::solve_triangular(transpose(system[0]), linalg::Half::lower, system[1]);
  return {primitives::solve_triangular(system[0], linalg::Half::upper, half)};
}

// Stacks have a column for each block. Small blocks are padded with the identity.
class BlockFactor final : public Factor {
 public:
  BlockFactor(const Groups& groups, const std::vector<Entry>& entries, Type type, Device& device)
      : size_(groups.largest),
        count_(groups.count),
        identity_(linalg::identity(device, type, size_, size_)),
        entry_places_(
            uploaded_positions(device, entries.size(),
                               [&](std::size_t i) { return groups.in_upper_halves(entries[i]); })),
        row_places_(uploaded_positions(
            device, groups.group.size(),
            [&](std::size_t i) { return groups.in_vectors(static_cast<int>(i)); })),
        factors_(identity_) {}

  [[nodiscard]] Form form() const override { return count_ == 1 ? Form::dense : Form::groups; }

  std::optional<double> factorise(const Array& values) override {
    Batch batch{identity_.device(), count_};
    try {
      factors_ =
          in_each(factor_of_block, factoring_, {stacked(identity_, entry_places_, values)}, batch);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::singular) throw;
      return std::nullopt;
    }
    const Array pivots =
        view(factors_, {0, size_ + 1, size_, size_ * size_}, Shape::vector(size_ * count_));
    // A block that failed holds anything, and must not warn.
    Array logarithms = apply("log", {apply("abs", {pivots})}, Shape::matrix(size_, count_));
    for (const Array& failed : batch.failures) {
      logarithms = apply("ifelse", {spread_across_columns(failed, size_),
                                    number_like(std::nan(""), logarithms), logarithms});
    }
    const double half = reduce_all(logarithms, Reducer::sum).number();
    return std::isfinite(half) ? std::optional(2 * half) : std::nullopt;
  }

  Array solve(const Array& vector) override {
    Batch batch{identity_.device(), count_};
    const Array sides = stacked(number_like(0, slice(identity_, 0, size_)), row_places_, vector);
    return gather(in_each(solution_of_block, solving_, {factors_, sides}, batch), row_places_);
  }

  Array inverse() override {
    Batch batch{identity_.device(), count_};
    return gather(in_each(inverse_of_block, inverting_, {factors_}, batch), entry_places_);
  }

 private:
  [[nodiscard]] Array stacked(const Array& blank, const Array& places, const Array& values) const {
    return assign(recycle(blank, Shape::matrix(blank.length(), count_)),
                  Selection::listed(places, false), values);
  }

  // The function takes a square matrix and perhaps a column. It is recorded at its first use.
  Array in_each(Arrays (*function)(const Arrays&), std::optional<Recording>& recording,
                const Arrays& stacks, Batch& batch) const {
    Arrays samples{identity_};
    if (stacks.size() > 1) samples.push_back(linalg::submatrix(identity_, 0, 0, size_, 1));
    if (count_ == 1) {
      for (std::size_t i = 0; i < stacks.size(); ++i) {
        samples[i] = stacks[i].reshaped(samples[i].shape());
      }
      return function(samples).front();
    }
    if (!recording) recording = record(samples, function);
    std::vector<Slices> inputs;
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      inputs.emplace_back(stacks[i], samples[i].shape());
    }
    return apply_steps(*recording, inputs, batch, Guards::checked).front().array();
  }

  Index size_;
  Index count_;
  Array identity_;
  Array entry_places_;
  Array row_places_;
  Array factors_;
  std::optional<Recording> factoring_;
  std::optional<Recording> solving_;
  std::optional<Recording> inverting_;
};

}  // namespace

std::unique_ptr<Factor> block_factor(const std::vector<Entry>& entries, int order, Type type,
                                     Device& device) {
  const Groups groups(entries, order);
  const double padded = static_cast<double>(groups.count) * std::pow(groups.largest, 2);
  if (padded > most_padding * (2 * static_cast<double>(entries.size()) - order)) return nullptr;
  return std::make_unique<BlockFactor>(groups, entries, type, device);
}

}  // namespace clm::laplace
