#include "linalg/qr.h"

#include <algorithm>
#include <numeric>

#include "graph/elementwise.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "linalg/lapack.h"
#include "linalg/rank.h"

namespace clm::linalg {
namespace {

// Each column is scaled by itself, which changes no reflector and keeps its squares in range.
struct ScaledQr {
  Array scales;
  Block work;
  Householder parts;

  explicit ScaledQr(const Array& x)
      : scales(scale_of(column_sizes(x))),
        work(writable_copy(apply("/", {x, spread_across_columns(scales, x.rows())}, x.shape()))),
        parts(householder(work, Convention::linpack_reflects)) {}

  static Array column_sizes(const Array& x) {
    Array sizes = reduce(apply("abs", {x}), Reducer::max, Axis::each_column);
    require_finite("qr", reduce_all(sizes, Reducer::max).number());
    return sizes;
  }

  // Where LINPACK has no reflector, in the last row and beyond, it leaves the size of what remains.
  [[nodiscard]] Qr pack(Index rank, std::vector<Index> pivot) const {
    const Index count = parts.triangle.rows;
    const Index reflectors = std::min(work.rows - 1, work.columns);
    const Array triangle =
        apply("*", {array_of(parts.triangle), spread_across_columns(scales, count)},
              Shape::matrix(count, work.columns));
    const Block heads = writable_copy(
        apply("abs", {view(triangle, {count - 1, count}, Shape::vector(work.columns))}));
    const Array vectors = array_of(work);
    assign(heads.some_rows(0, reflectors),
           view(vectors, {0, work.rows + 1}, Shape::vector(reflectors)));
    assign(work.some_rows(0, count),
           with_halves(triangle, submatrix(vectors, 0, 0, count, work.columns)));
    return {array_of(work), array_of(heads).reshaped(Shape::vector(work.columns)), rank,
            std::move(pivot)};
  }
};

}  // namespace

Qr qr(const Array& x, double tolerance) {
  const Array real = as_matrix(cast(x, real_type({x})));
  std::vector<Index> unmoved(x.columns());
  std::iota(unmoved.begin(), unmoved.end(), 0);
  if (x.length() == 0) {
    return {real, Array::constant(0, real.type(), Shape::vector(x.columns()), &x.device()), 0,
            unmoved};
  }
  real.buffer();
  if (kernels::uses_host_blas(x.device())) {
    finite_scale("qr", real);
    const Block packed = writable_copy(real);
    const Block heads = Block::zeros(x.device(), real.type(), x.columns(), 1);
    auto [rank, pivot] = lapack::qr(packed, heads, tolerance);
    return {array_of(packed), array_of(heads).reshaped(Shape::vector(x.columns())), rank,
            std::move(pivot)};
  }
  ColumnOrder order;
  {
    const ScaledQr in_order(real);
    order = order_columns(array_of(in_order.parts.triangle), tolerance);
    if (order.pivot == unmoved) return in_order.pack(order.rank, unmoved);
  }
  const Array reordered = chosen_columns(real, order.pivot);
  reordered.buffer();
  return ScaledQr(reordered).pack(order.rank, order.pivot);
}

Array reflect_packed(const Array& packed, const Array& heads, Index count, Times times,
                     const Array& y) {
  if (y.rows() != packed.rows()) {
    fail(ErrorKind::shape, "qr", "the factorisation of ", packed.shape(), " and ", y.shape(),
         " must have the same number of rows");
  }
  if (count < 0 || count > std::min({packed.rows(), packed.columns(), heads.length()})) {
    fail(ErrorKind::argument, "qr", "the factorisation has no ", count, " reflectors");
  }
  shared_device("qr", {packed, heads, y});
  const Type type = real_type({packed, y});
  if (count == 0 || y.length() == 0) return cast(y, type);

  const Array first_heads = cast(view(heads, {}, Shape::vector(count)), type);
  const Array in_use = apply("!=", {first_heads, number_like(first_heads, 0)});
  const Array columns = cast(submatrix(packed, 0, 0, packed.rows(), count), type);
  const Block vectors = writable_copy(
      apply("*", {columns, spread_across_columns(in_use, packed.rows())}, columns.shape()));
  const Array diagonal = apply("*", {identity(packed.device(), type, count, count), first_heads},
                               Shape::matrix(count, count));
  assign(vectors.some_rows(0, count),
         with_halves(diagonal, submatrix(array_of(vectors), 0, 0, count, count)));
  y.node()->place(packed.device());
  const Block result = writable_copy(cast(y, type));
  reflect(vectors, times, result);
  return array_of(result).reshaped(y.shape());
}

}  // namespace clm::linalg
