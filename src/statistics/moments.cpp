#include "statistics/moments.h"

#include <cmath>

#include "graph/binding.h"
#include "graph/products.h"
#include "graph/shorthand.h"
#include "linalg/matrices.h"
#include "runtime/session.h"
#include "statistics/variances.h"

namespace clm::statistics {
namespace {

constexpr Axis columns = Axis::each_column;

Blocks within_one(const Blocks& x) { return map("pmax", {map("pmin", {x, 1}), -1}); }

Array outer_product(const Blocks& x, const Blocks& y) {
  return product(ProductForm::transposed_cross, x.whole(), y.whole());
}

// Whether taking off the squared means costs the mean squares of no column more than three bits.
bool is_nearly_centred(const Blocks& means, const Blocks& mean_squares) {
  return all(mean_squares - square(means) > mean_squares / 8);
}

// The cross product of the centred columns from that of `x` itself, if that is as accurate, as the
// first rows usually show. It is quicker where the product's arithmetic outweighs two more waits.
std::optional<Array> uncentred_moments(const Blocks& x, const Blocks& means) {
  constexpr double least_terms = 1e9;
  constexpr Index sampled_rows = 256;
  const auto rows = static_cast<double>(x.rows());
  const auto width = static_cast<double>(x.columns());
  if (x.type() != Type::float64 || rows * width * width < least_terms) return std::nullopt;
  evaluated(means);
  const Array& top = x.pieces.front();
  const Index count = std::min(top.rows(), sampled_rows);
  const Blocks first =
      view(top, Mapping::block(0, count, top.rows()), Shape::matrix(count, x.columns()));
  if (!is_nearly_centred(totals(first, Reducer::mean, columns),
                         totals(square(first), Reducer::mean, columns))) {
    return std::nullopt;
  }
  const Blocks squares = evaluated(cross_product(x, x));
  if (!is_nearly_centred(means, Blocks(linalg::diagonal_of(squares.whole())) / rows))
    return std::nullopt;
  return (squares - rows * Blocks(outer_product(means, means))).whole();
}

// NaN in the data gives NA too.
Blocks with_missing_columns(const Blocks& moments, const Blocks& x, const Blocks& y) {
  const auto has_missing = [](const Blocks& side) {
    return present_counts(side, columns) < static_cast<int>(side.rows());
  };
  return where(spread(has_missing(y), moments, columns) | has_missing(x), Missing{}, moments);
}

Array moments_of(const Blocks& x, const std::optional<Blocks>& y, Moment moment, bool may_level) {
  const Means means = means_of(x, columns, false);
  const std::optional<Array> quick = y ? std::nullopt : uncentred_moments(x, means.front());
  const Blocks left = deviations(x, means, columns);
  const Blocks right = y ? centred(*y, columns) : left;
  Blocks moments = quick ? *quick : cross_product(left, right);
  bool is_sound = quick.has_value();
  if (moment == Moment::covariance) {
    moments = moments / static_cast<int>(x.rows() - 1);
  } else {
    const auto size = [](const Blocks& side) {
      return map("sqrt", {totals(square(side), Reducer::sum, columns)});
    };
    const Blocks down = y ? size(left) : map("sqrt", {linalg::diagonal_of(moments.whole())});
    const Blocks across = y ? size(right) : down;
    const Blocks sizes = y ? concatenate({down.whole(), across.whole()}) : down;
    const auto is_extreme = [&] {
      return equals(sizes, HUGE_VAL) | (sizes < least_sound_size(x.type()));
    };
    is_sound = all(!is_extreme());
    if (!is_sound && may_level && any(is_extreme())) {
      return moments_of(levelled(x), y ? std::optional(levelled(*y)) : y, moment, false);
    }
    const Blocks products = spread(across, moments, columns) * down;
    moments = is_sound ? within_one(moments / products) : correlations(moments, products);
  }
  // Only a result that is missing can have come from missing data.
  if (!is_sound && any(is_na(evaluated(moments)))) {
    moments = with_missing_columns(moments, x, y.value_or(x));
  }
  if (moment == Moment::covariance || y) return moments.whole();
  return where(equals(below_diagonal_by(moments.whole()), 0), 1, moments).whole();
}

}  // namespace

Array complete_moments(const Blocks& x, const std::optional<Blocks>& y, Moment moment) {
  return moments_of(x, y, moment, true);
}

Blocks levelled(const Blocks& x) {
  const Blocks largest = totals(where(is_finite(x), map("abs", {x}), 0), Reducer::max, columns);
  const Blocks power = map("^", {2, map("floor", {map("log2", {largest})})});
  return x / spread(where(largest > 0, power, 1), x, columns);
}

Blocks correlations(const Blocks& moments, const Blocks& sizes) {
  const Blocks is_constant = equals(sizes, 0) & !is_na(sizes) & !is_na(moments);
  if (any(is_constant)) session().warnings.emplace_back("the standard deviation is zero");
  return where(is_constant, Missing{}, within_one(moments / sizes));
}

Blocks below_diagonal_by(const Array& matrix) {
  return row_with_column("-", matrix.device(), matrix.shape());
}

}  // namespace clm::statistics
