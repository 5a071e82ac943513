#include "statistics/distances.h"

#include <algorithm>
#include <cmath>

#include "graph/products.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "runtime/session.h"
#include "statistics/blocks.h"

namespace clm::statistics {
namespace {

using kernels::Term;

struct Problem {
  Array x;
  Array y;
  Distance method;
  double power;  // To which the differences are raised.

  [[nodiscard]] Blocks totals(Term term) const { return pairwise(x, y, term, power); }
};

// Clean data has only finite values.
Term term_of(Distance method, bool is_clean) {
  switch (method) {
    case Distance::euclidean:
      return is_clean ? Term::square : Term::present_square;
    case Distance::manhattan:
      return is_clean ? Term::absolute : Term::present_absolute;
    case Distance::maximum:
      return Term::largest;
    case Distance::canberra:
      return Term::canberra;
    default:
      return Term::power;
  }
}

Blocks from_sums(const Problem& problem, Blocks sums, bool is_clean) {
  if (!is_clean) {
    // The columns that are there stand for those that are not.
    const auto width = static_cast<int>(problem.x.columns());
    const Blocks counts = problem.method == Distance::canberra
                              ? problem.totals(Term::canberra_count)
                              : width - problem.totals(Term::absent_count);
    if (problem.method != Distance::maximum) sums = sums / (counts / width);
    sums = where(equals(counts, 0), Missing{}, sums);
  }
  if (problem.method == Distance::euclidean) return map("sqrt", {sums});
  return problem.method == Distance::minkowski ? map("^", {sums, 1 / problem.power}) : sums;
}

Blocks summed(const Problem& problem, bool is_clean) {
  return from_sums(problem, problem.totals(term_of(problem.method, is_clean)), is_clean);
}

template <typename Test>
bool holds_for_both(const Problem& problem, const Test& test) {
  return untraced([&] {
    return all(test(problem.x)) && (problem.x.node() == problem.y.node() || all(test(problem.y)));
  });
}

// The least and the greatest size of the elements that are finite and not 0, or else Inf and 0.
struct Span {
  double least;
  double most;
};

Span span_of(const Blocks& x) {
  if (x.rows() == 0) return {HUGE_VAL, 0};
  return untraced([&] {
    const auto size_or = [&](double otherwise) {
      return where(is_finite(x) & !equals(x, 0), map("abs", {x}), otherwise);
    };
    return Span{peek(size_or(HUGE_VAL), Reducer::min), peek(size_or(0), Reducer::max)};
  });
}

// Each pair of rows is measured in units of its own `largest` difference.
Blocks in_own_units(const Problem& problem, const Blocks& largest, bool is_clean) {
  const Blocks unit = where(is_finite(largest) & (largest > 0), largest, 1);
  const auto column = [](const Array& x, Index j) { return slice(x, j * x.rows(), x.rows()); };
  Blocks sums = number_like(0, largest.whole());
  for (Index j = 0; j < problem.x.columns(); ++j) {
    const Blocks across = spread_across_columns(column(problem.y, j), problem.x.rows());
    const Blocks gap = map("abs", {across - column(problem.x, j)});
    sums = evaluated(sums + map("^", {where(is_na(gap), 0, gap / unit), problem.power}));
  }
  return unit * from_sums(problem, sums, is_clean);
}

// The powers of floats leave their range long before a distance does. Each step here costs more
// than the one before it, and is for rarer data.
Blocks float_power_distances(const Problem& problem) {
  // Between these, the power of any difference of two elements is in range, and so are their sums.
  const auto width = static_cast<double>(problem.x.columns());
  const double least = std::exp2(24 - 126 / problem.power);
  const double most = std::pow(0x1p126 / width, 1 / problem.power) / 2;
  const auto is_in_range = [&](const Blocks& x) {
    const Blocks size = map("abs", {x});
    return (size <= most) & ((least <= size) | equals(x, 0));
  };
  if (holds_for_both(problem, is_in_range)) return summed(problem, true);

  const bool is_clean = holds_for_both(problem, is_finite);
  const Span left = span_of(problem.x);
  const Span right = span_of(problem.y);
  const Span span{std::min(left.least, right.least), std::max(left.most, right.most)};
  const double scale = std::exp2(std::min({std::max(std::ceil(std::log2(least / span.least)), 0.0),
                                           std::floor(std::log2(most / span.most)), 126.0}));
  if (span.least * scale >= least && scale >= 0x1p-126) {
    const auto scaled = [&](const Blocks& x) { return (x * scale).whole(); };
    return summed({scaled(problem.x), scaled(problem.y), problem.method, problem.power}, is_clean) /
           scale;
  }
  const Blocks largest = untraced([&] { return evaluated(problem.totals(Term::largest)); });
  const Span gaps = span_of(largest);
  if (gaps.least >= std::pow(0x1p-100 * width, 1 / problem.power) && gaps.most <= 2 * most) {
    return summed(problem, is_clean);
  }
  return in_own_units(problem, largest, is_clean);
}

Blocks binary_distances(const Array& x, const Array& y) {
  if (any(map("is.infinite", {x})) || any(map("is.infinite", {y}))) {
    session().warnings.emplace_back("treating non-finite values as NA");
  }
  const Type type = real_type({x, y});
  const auto shared = [&](const Blocks& left, const Blocks& right) -> Blocks {
    return product(ProductForm::transposed_cross, cast(left.whole(), type),
                   cast(right.whole(), type));
  };
  const auto is_on = [](const Blocks& side) { return is_finite(side) & !equals(side, 0); };
  const Blocks in_both = shared(is_on(x), is_on(y));
  const Blocks in_either =
      shared(is_on(x), is_finite(y)) + shared(is_finite(x), is_on(y)) - in_both;
  return where(equals(shared(is_finite(x), is_finite(y)), 0), Missing{},
               (in_either - in_both) / map("pmax", {in_either, 1}));
}

}  // namespace

Array distances(const Array& x, const Array& y, Distance method, double power) {
  if (method == Distance::binary) return binary_distances(x, y).whole();
  if (method != Distance::minkowski) power = method == Distance::euclidean ? 2 : 1;
  if (power > 1 && x.columns() > 0 && real_type({x, y}) == Type::float32) {
    return float_power_distances({cast(x, Type::float32), cast(y, Type::float32), method, power})
        .whole();
  }
  const Problem problem{x, y, method, power};
  const bool is_clean =
      method != Distance::canberra && x.columns() > 0 && holds_for_both(problem, is_finite);
  return summed(problem, is_clean).whole();
}

}  // namespace clm::statistics
