#include "graph/assignment.h"
#include "graph/shorthand.h"
#include "statistics/moments.h"
#include "statistics/variances.h"

namespace clm::statistics {
namespace {

constexpr Axis columns = Axis::each_column;

// For each pair of columns, about the means of the rows that they share.
struct Sums {
  Array cross;
  Array left;  // Of squares.
  Array right;
};

// Those for each column of `x` with the one column `y`, from its own means.
Sums sums_against(const Blocks& x, const Blocks& y) {
  const Blocks is_absent = evaluated(is_na(x) | is_na(y));
  const auto about_means = [&](const Blocks& side) {
    return where(is_absent, 0, centred(where(is_absent, Missing{}, side), columns, true));
  };
  const auto sum = [](const Blocks& terms) { return totals(terms, Reducer::sum, columns).whole(); };
  const Blocks left = about_means(x);
  const Blocks right = about_means(y);
  return {sum(left * right), sum(square(left)), sum(square(right))};
}

struct Parts {
  explicit Parts(const Blocks& x)
      : values(evaluated(
            where(is_finite(x), centred(where(is_finite(x), x, Missing{}), columns, true), 0))),
        present(evaluated(converted(!is_na(x), x.type()))),
        infinite(evaluated(converted(map("is.infinite", {x}), x.type()))) {}

  Blocks values;
  Blocks present;
  Blocks infinite;
};

// The columns of `flags` in which any is set.
std::vector<Index> flagged_columns(const Blocks& flags) {
  const Array marks = totals(converted(flags, Type::integer), Reducer::max, columns).whole();
  std::vector<std::int32_t> on_host(marks.length());
  marks.download(on_host.data());
  std::vector<Index> found;
  for (Index j = 0; j < marks.length(); ++j) {
    if (on_host[j] == 1) found.push_back(j);
  }
  return found;
}

// By products, which cancel where the shared rows lie far from a column's mean, and leave out
// infinities. Such columns are done again one at a time.
Sums pairwise_sums(const Blocks& x, const Blocks& y, const Parts& left, const Parts& right,
                   const Blocks& counts) {
  const Blocks left_sums = cross_product(left.values, right.present);
  const Blocks right_sums = cross_product(left.present, right.values);
  const Blocks left_squares = cross_product(square(left.values), right.present);
  const Blocks right_squares = cross_product(left.present, square(right.values));
  const auto about_means = [&](const Blocks& products, const Blocks& first, const Blocks& second) {
    return (products - first * second / counts).whole();
  };
  Sums sums{about_means(cross_product(left.values, right.values), left_sums, right_sums),
            about_means(left_squares, left_sums, left_sums),
            about_means(right_squares, right_sums, right_sums)};
  const Blocks infinities = Blocks(cross_product(left.infinite, right.present)) +
                            cross_product(left.present, right.infinite);
  const Blocks is_doubtful = (counts > 1) & ((infinities > 0) | (sums.left < left_squares / 8) |
                                             (sums.right < right_squares / 8));
  for (const Index j : flagged_columns(map("or_else", {is_doubtful, 0}))) {
    const Sums exact = sums_against(x, y.each([&](const Array& piece) {
      return slice(piece, j * piece.rows(), piece.rows());
    }));
    const Selection column = Selection::regular({j * x.columns(), 1}, Shape::vector(x.columns()));
    sums = {assign(sums.cross, column, exact.cross), assign(sums.left, column, exact.left),
            assign(sums.right, column, exact.right)};
  }
  return sums;
}

}  // namespace

Array pairwise_moments(const Blocks& x, const std::optional<Blocks>& y, Moment moment) {
  const auto prepared = [&](const Blocks& side) {
    return moment == Moment::correlation ? levelled(side) : side;
  };
  const Blocks first = prepared(x);
  const Blocks second = y ? prepared(*y) : first;
  const Parts left(first);
  const Parts right = y ? Parts(second) : left;
  const Blocks counts = cross_product(left.present, right.present);
  const Sums sums = pairwise_sums(first, second, left, right, counts);
  const Blocks offsets = below_diagonal_by(sums.cross);

  Blocks moments = where(counts < 2, Missing{}, sums.cross);
  if (moment == Moment::covariance) {
    moments = moments / (counts - 1);
  } else {
    const auto root = [](const Array& squares) { return map("sqrt", {map("abs", {squares})}); };
    moments = correlations(moments, root(sums.left) * root(sums.right));
    if (!y) moments = where(equals(offsets, 0) & !is_na(moments), 1, moments);
  }
  // Again, since arithmetic may turn NA into NaN.
  moments = where(counts < 2, Missing{}, moments);
  return (y ? moments : where(offsets < 0, transpose(moments.whole()), moments)).whole();
}

}  // namespace clm::statistics
