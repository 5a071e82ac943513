#include "graph/shape.h"

#include <limits>

#include "runtime/error.h"

namespace clm {
namespace {

constexpr Index most_elements = Index{1} << 52;
constexpr Index longest_side = std::numeric_limits<std::int32_t>::max();

}  // namespace

Shape Shape::vector(Index length) {
  const Shape shape{Rank::vector, length, 1};
  if (length < 0 || length > most_elements)
    fail(ErrorKind::shape, "length", "R cannot hold ", shape);
  return shape;
}

Shape Shape::longest_vector() { return vector(most_elements); }

Shape Shape::matrix(Index rows, Index columns) {
  const Shape shape{Rank::matrix, rows, columns};
  if (rows < 0 || columns < 0 || rows > longest_side || columns > longest_side ||
      rows * columns > most_elements) {
    fail(ErrorKind::shape, "dim", "R cannot hold ", shape);
  }
  return shape;
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  if (shape.is_matrix()) return out << "a " << shape.rows << " x " << shape.columns << " matrix";
  return out << "a vector of length " << shape.rows;
}

}  // namespace clm
