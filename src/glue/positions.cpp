// Exports that make positions on the device.
#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/scans.h"
#include "graph/shorthand.h"

namespace clm::glue {
namespace {

// The positions, from 1, of the elements of `x` that have these `indexes`, one for each dimension.
SEXP linear_positions(const Array& x, SEXP indexes) {
  const std::vector<Index> extents = x.shape().extents();
  const auto index_along = [&](std::size_t margin) {
    return from_r<Array>(VECTOR_ELT(indexes, static_cast<R_xlen_t>(margin)));
  };
  Array positions = cast(index_along(0), Type::index);
  double stride = 1;
  for (std::size_t margin = 1; margin < extents.size(); ++margin) {
    stride *= static_cast<double>(extents[margin - 1]);
    const Array before =
        apply("*", {shifted(index_along(margin), -1), Array::constant(stride, Type::index)});
    positions = apply("+", {positions, before});
  }
  return to_r(cast(positions, position_type(x.length())));
}
EXPORT_TO_R(linear_positions);

// 1, 2, ..., `length`, on the device of `like` and in no memory.
SEXP sequence(const Array& like, Index length) {
  const Array positions = Array::positions(Shape::vector(length), &like.device());
  return to_r(
      cast(apply("offset", {positions, Array::constant(1, Type::index)}), position_type(length)));
}
EXPORT_TO_R(sequence);

// Whether each element of `x`, or if it is no matrix of one column, lies in a `comparison` such as
// "<" of its row with its column.
SEXP triangle(const Array& x, std::string_view comparison) {
  const Shape shape = x.shape().is_matrix() ? x.shape() : Shape::matrix(x.length(), 1);
  return to_r(row_with_column(comparison, x.device(), shape));
}
EXPORT_TO_R(triangle);

SEXP which_true(const Array& mask, Index count) { return to_r(true_positions(mask, count)); }
EXPORT_TO_R(which_true);

}  // namespace
}  // namespace clm::glue
