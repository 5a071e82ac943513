#pragma once

#include "graph/views.h"
#include "statistics/blocks.h"

// Arithmetic on matrices that have a row for each parameter and a column for each chain.
namespace clm::sampler {

using statistics::Blocks;
using statistics::is_finite;
using statistics::map;
using statistics::square;
using statistics::where;
using statistics::operator+;
using statistics::operator-;
using statistics::operator*;
using statistics::operator/;
using statistics::operator<;
using statistics::operator>;
using statistics::operator&;

inline Array column_sums(const Blocks& x) {
  return reduce(x.whole(), Reducer::sum, Axis::each_column);
}

inline Array column_means(const Blocks& x) {
  return reduce(x.whole(), Reducer::mean, Axis::each_column);
}

inline Array row_means(const Blocks& x) { return reduce(x.whole(), Reducer::mean, Axis::each_row); }

// A value for each column of `model`, in all its rows.
inline Array by_column(const Blocks& values, const Array& model) {
  return spread_across_columns(values.whole(), model.rows());
}

}  // namespace clm::sampler
