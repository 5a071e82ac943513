#include "linalg/matrices.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/elementwise.h"
#include "graph/evaluate.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/views.h"
#include "kernels/store.h"
#include "runtime/error.h"

namespace clm::linalg {
namespace {

Array elements_at(const Array& x, const Array& rows, const Array& columns) {
  return gather(x, apply("stride", {rows, columns, Array::constant(x.rows(), Type::index)}));
}

double least_normal(Type type) {
  return type == Type::float32 ? std::numeric_limits<float>::min()
                               : std::numeric_limits<double>::min();
}

}  // namespace

Block block_of(const Array& x) {
  if (const std::optional<Array> original = untransposed(x))
    return block_of(*original).transposed();
  return {&x.device(), x.buffer(), x.type(), x.rows(), x.columns()};
}

Block outline_of(const Array& x) { return {&x.device(), nullptr, x.type(), x.rows(), x.columns()}; }

Block writable_copy(const Array& x) {
  Device& device = x.device();
  return {&device, kernels::store(device, fuse(x.node()), x.length()), x.type(), x.rows(),
          x.columns()};
}

Array array_of(const Block& block) {
  if (block.is_transposed) return transpose(array_of(block.transposed()));
  if (block.offset != 0 || block.stride != block.rows) return array_of(copy_of(block));
  return Array::stored(*block.device, block.buffer, block.type,
                       Shape::matrix(block.rows, block.columns));
}

void assign(const Block& to, const Array& values) {
  if (to.length() != 0) fill(to, fuse(values.node(), to.rows));
}

Array submatrix(const Array& x, Index row, Index column, Index rows, Index columns) {
  return view(x, Mapping::block(row + column * x.rows(), rows, x.rows()),
              Shape::matrix(rows, columns));
}

Array diagonal_of(const Array& x) {
  return view(x, {0, x.rows() + 1}, Shape::vector(std::min(x.rows(), x.columns())));
}

Array identity(Device& device, Type type, Index rows, Index columns) {
  const Shape shape = Shape::matrix(rows, columns);
  if (shape.length() == 0) return Array::constant(0, type, shape, &device);
  return cast(row_with_column("==", device, shape), type);
}

Array with_halves(const Array& upper, const Array& lower) {
  const Shape shape = upper.shape();
  return apply("ifelse", {row_with_column("<=", upper.device(), shape), upper, lower}, shape);
}

Array chosen_rows(const Array& x, const Array& rows) {
  const Shape shape = Shape::matrix(rows.length(), x.columns());
  return elements_at(x, recycle(rows, shape), column_numbers(x.device(), shape)).reshaped(shape);
}

Array chosen_columns(const Array& x, const std::vector<Index>& columns) {
  const Shape shape = Shape::matrix(x.rows(), static_cast<Index>(columns.size()));
  const Array chosen =
      Array::uploaded(x.device(), columns.data(), Type::index, Shape::vector(shape.columns));
  return elements_at(x, row_numbers(x.device(), shape), spread_across_columns(chosen, shape.rows))
      .reshaped(shape);
}

Array number_like(const Array& x, double value) { return Array::constant(value, x.type()); }

std::vector<double> on_host(const Array& x) {
  std::vector<double> values(x.length());
  x.download(values.data());
  return values;
}

Index count_in(const Block& block) { return static_cast<Index>(array_of(block).number()); }

Array scale_of(const Array& sizes) {
  const double least = least_normal(sizes.type());
  const Array normal = apply(
      "pmin", {apply("pmax", {sizes, number_like(sizes, least)}), number_like(sizes, 1 / least)});
  return apply("^", {number_like(sizes, 2), apply("floor", {apply("log2", {normal})})});
}

double finite_scale(std::string_view operation, const Array& x) {
  const double largest = reduce_all(apply("abs", {x}), Reducer::max).number();
  require_finite(operation, largest);
  const double least = least_normal(x.type());
  return std::ldexp(1, std::ilogb(std::clamp(largest, least, 1 / least)));
}

void require_finite(std::string_view operation, double largest) {
  if (!std::isfinite(largest)) {
    fail(ErrorKind::argument, operation, "infinite or missing values in the matrix");
  }
}

void require_square(std::string_view operation, const Shape& shape) {
  if (shape.rows != shape.columns) {
    fail(ErrorKind::shape, operation, "the matrix must be square, not ", shape);
  }
  if (shape.rows == 0) fail(ErrorKind::shape, operation, "the matrix must not be 0 x 0");
}

double epsilon_of(Type type) {
  return type == Type::float32 ? std::numeric_limits<float>::epsilon()
                               : std::numeric_limits<double>::epsilon();
}

Index split_point(Index count, Index leaf, Index most) {
  return std::min(ceil_div(count, 2 * leaf) * leaf, std::max(most, leaf));
}

}  // namespace clm::linalg
