#include "sparse/pattern.h"

#include <algorithm>
#include <functional>

#include "graph/elementwise.h"
#include "graph/scans.h"
#include "graph/selection.h"
#include "graph/sorting.h"
#include "graph/views.h"

namespace clm::sparse {
namespace {

Array plus(const Array& x, int amount) {
  return apply("+", {x, Array::constant(amount, x.type())});
}

// For each of 1, ..., `bins`, how many elements of `x` are from 1 to that.
Array running_counts(const Array& x, Index bins) {
  return cumulative(tabulate(x, bins), Reducer::sum);
}

Array in_order(const Array& x, const Array& order) {
  Array result = gather(x, plus(cast(order, Type::index), -1));
  result.compute();
  return result;
}

}  // namespace

void Pattern::place(Device& device) const {
  starts_.node()->place(device);
  indices_.node()->place(device);
}

Array Pattern::entry_rows() const {
  if (entries() == 0) return indices_;
  return running_counts(plus(view(starts_, {1, 1}, Shape::vector(rows() - 1)), 1), entries());
}

const std::shared_ptr<Pattern>& Pattern::transposed() {
  if (!transposed_) {
    transposed_order_ = order(indices_, {});
    transposed_ = std::make_shared<Pattern>(running_counts(plus(indices_, 2), columns_ + 1),
                                            in_order(entry_rows(), *transposed_order_), rows());
  }
  return transposed_;
}

Array Pattern::transposed_values(const Array& values) {
  transposed();
  return in_order(values, *transposed_order_);
}

kernels::CompressedRows Pattern::compressed() {
  if (!longest_row_) {
    const Shape shape = Shape::vector(rows());
    const Array lengths = apply("-", {view(starts_, {1, 1}, shape), view(starts_, {}, shape)});
    longest_row_ = static_cast<Index>(reduce_all(lengths, Reducer::max).number());
  }
  return {rows(), entries(), *longest_row_, starts_.buffer(), indices_.buffer()};
}

Array Pattern::multiply(const Array& values, const Array& x) {
  Device& device = values.device();
  const Type type = values.type();
  const Shape shape = Shape::matrix(rows(), x.columns());
  if (entries() == 0 || shape.length() == 0) return Array::constant(0, type, shape, &device);

  const kernels::CompressedRows matrix = compressed();
  kernels::update_tiling(device, type, matrix, tiling_);
  const bool by_rows =
      x.columns() > 1 && kernels::prefers_rows(device.description(), entries() * x.columns(),
                                               untransposed(x).has_value());
  const Buffer out =
      kernels::multiply(device, type, matrix, tiling_, values.buffer(),
                        {(by_rows ? transpose(x) : x).buffer(), columns_, x.columns(), by_rows});
  if (!by_rows) return Array::stored(device, out, type, shape);
  return transpose(Array::stored(device, out, type, Shape::matrix(shape.columns, shape.rows)));
}

Array Pattern::diagonal(const Array& values) {
  Device& device = values.device();
  const Shape shape = Shape::vector(std::min(rows(), columns_));
  Array zeros = Array::constant(0, values.type(), shape, &device);
  if (entries() == 0) return zeros;
  const Array found = Array::stored(
      device, kernels::find_diagonal(device, values.type(), compressed(), shape.length()),
      Type::index, shape);
  const Array present = gather(values, apply("or_else", {found, Array::constant(0, Type::index)}));
  return apply("ifelse", {apply("is.na", {found}), zeros, present});
}

const char* flaw_in(const std::int32_t* starts, Index rows, const std::int32_t* indices,
                    Index entries, Index columns) {
  if (starts[0] != 0 || starts[rows] != entries || !std::is_sorted(starts, starts + rows + 1)) {
    return "its pointers do not rise from 0 to the number of entries";
  }
  for (Index row = 0; row < rows; ++row) {
    const std::int32_t* first = indices + starts[row];
    const std::int32_t* end = indices + starts[row + 1];
    if (first == end) continue;
    if (*first < 0 || end[-1] >= columns) return "an index is out of range";
    if (std::adjacent_find(first, end, std::greater_equal<>()) != end) {
      return "its indices are not in rising order";
    }
  }
  return nullptr;
}

}  // namespace clm::sparse
