// Exports that make positions on the device.
#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/scans.h"
#include "graph/shorthand.h"

namespace clm::glue {
namespace {

// The positions, from 1, of the elements in these rows and columns of `x`.
SEXP linear_positions(const Array& x, const Array& rows, const Array& columns) {
  const auto whole = [](Index value) {
    return Array::constant(static_cast<double>(value), Type::index);
  };
  const Array before =
      apply("*", {apply("-", {cast(columns, Type::index), whole(1)}), whole(x.rows())});
  return to_r(cast(apply("+", {before, cast(rows, Type::index)}), position_type(x.length())));
}
EXPORT_TO_R(linear_positions);

// 1, 2, ..., `length`, on the device of `like` and in no memory.
SEXP sequence(const Array& like, Index length) {
  const Array positions = Array::positions(Shape::vector(length), &like.device());
  return to_r(
      cast(apply("offset", {positions, Array::constant(1, Type::index)}), position_type(length)));
}
EXPORT_TO_R(sequence);

// Whether each element of `x`, or of a vector as one column, lies in a `comparison` such as "<" of
// its row with its column.
SEXP triangle(const Array& x, std::string_view comparison) {
  return to_r(row_with_column(comparison, x.device(), Shape::matrix(x.rows(), x.columns())));
}
EXPORT_TO_R(triangle);

SEXP which_true(const Array& mask, Index count) { return to_r(true_positions(mask, count)); }
EXPORT_TO_R(which_true);

}  // namespace
}  // namespace clm::glue
