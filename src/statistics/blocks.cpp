#include "statistics/blocks.h"

#include "graph/binding.h"
#include "graph/moves.h"
#include "graph/products.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "runtime/session.h"

namespace clm::statistics {
namespace {

std::vector<Array> on_current_device(const std::vector<Array>& arrays) {
  return moved(arrays, std::vector(arrays.size(), &session().current_device()));
}

// A matrix on the current device, with a column for each piece.
Array side_by_side(const Blocks& vectors) {
  const auto count = static_cast<Index>(vectors.pieces.size());
  return concatenate(on_current_device(vectors.pieces))
      .reshaped(Shape::matrix(vectors.pieces.front().length(), count));
}

// For each row. The second step makes the mean of equal numbers that number exactly.
Blocks weighted_means(const Blocks& means, const Blocks& counts) {
  const Blocks sizes = converted(counts, means.type());
  const Blocks all_sizes = totals(sizes, Reducer::sum, Axis::each_row);
  const Blocks is_idle = equals(sizes, 0) & (all_sizes > 0);
  const Blocks weights = sizes / all_sizes;
  const auto average = [&](const Blocks& x) {
    return totals(where(is_idle, 0, x) * weights, Reducer::sum, Axis::each_row);
  };
  const Blocks rough = average(means);
  const Blocks rest = average(means - rough);
  return rough + where(is_finite(rest), rest, 0);
}

Blocks totals_down_pieces(const Blocks& x, Reducer reducer, bool remove_missing) {
  const Array partials = side_by_side(x.each([&](const Array& piece) {
    return reduce(piece, reducer, Axis::each_column, remove_missing);
  }));
  if (reducer != Reducer::mean) {
    // A NaN that a sum has made is a result, not a missing value.
    const bool chooses = reducer == Reducer::min || reducer == Reducer::max;
    return reduce(partials, reducer, Axis::each_row, remove_missing && chooses);
  }
  const Blocks counts = x.each([&](const Array& piece) {
    if (remove_missing) return reduce((!is_na(piece)).whole(), Reducer::sum, Axis::each_column);
    return Array::constant(static_cast<double>(piece.rows()), Type::index,
                           Shape::vector(piece.columns()));
  });
  return weighted_means(partials, side_by_side(counts));
}

}  // namespace

Index Blocks::rows() const {
  Index count = 0;
  for (const Array& piece : pieces) count += piece.rows();
  return count;
}

Blocks map(std::string_view operation, std::initializer_list<Operand> operands) {
  const auto* model = std::find_if(operands.begin(), operands.end(),
                                   [](const Operand& operand) { return operand.blocks; });
  Blocks result = *model->blocks;
  for (std::size_t i = 0; i < result.pieces.size(); ++i) {
    std::vector<Array> given;
    for (const Operand& operand : operands) {
      if (operand.blocks) given.push_back(operand.blocks->pieces[i]);
    }
    std::vector<Array> arrays;
    for (const Operand& operand : operands) {
      arrays.push_back(
          operand.blocks
              ? operand.blocks->pieces[i]
              : Array::constant(operand.number, operand.type ? *operand.type : real_type(given)));
    }
    result.pieces[i] = apply(operation, std::move(arrays));
  }
  return result;
}

Blocks converted(const Blocks& x, Type type) {
  return x.each([&](const Array& piece) { return cast(piece, type); });
}

Blocks evaluated(const Blocks& x) {
  for (const Array& piece : x.pieces) piece.compute();
  return x;
}

Blocks totals(const Blocks& x, Reducer reducer, Axis axis, bool remove_missing) {
  if (x.is_split && axis == Axis::each_column)
    return totals_down_pieces(x, reducer, remove_missing);
  return x.each([&](const Array& piece) { return reduce(piece, reducer, axis, remove_missing); });
}

Array total(const Blocks& x, Reducer reducer, bool remove_missing) {
  if (!x.is_split) return reduce_all(x.whole(), reducer, remove_missing);
  return totals_down_pieces(x.each(flat), reducer, remove_missing).whole().reshaped({});
}

Blocks spread(const Blocks& values, const Blocks& x, Axis axis) {
  if (axis == Axis::each_row) return values;
  std::vector<Device*> devices;
  for (const Array& piece : x.pieces) devices.push_back(&piece.device());
  std::vector<Array> copies(devices.size(), values.whole());
  if (x.is_split) copies = moved(copies, devices);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    copies[i] = spread_across_columns(copies[i], x.pieces[i].rows()).reshaped(x.pieces[i].shape());
  }
  return {copies, x.is_split};
}

Array cross_product(const Blocks& x, const Blocks& y) {
  std::vector<Array> terms;
  for (std::size_t i = 0; i < x.pieces.size(); ++i) {
    terms.push_back(product(ProductForm::cross, x.pieces[i], y.pieces[i]));
  }
  if (x.is_split) terms = on_current_device(terms);
  Array sum = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) sum = apply("+", {sum, terms[i]});
  return sum;
}

double peek(const Blocks& x, Reducer reducer) {
  return untraced([&] { return total(x, reducer).number(); });
}

bool any(const Blocks& flags) {
  return flags.rows() * flags.columns() > 0 &&
         peek(converted(map("or_else", {flags, 0}), Type::logical), Reducer::max) == 1;
}

bool all(const Blocks& flags) { return !any(is_na(flags) | !flags); }

}  // namespace clm::statistics
