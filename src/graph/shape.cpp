#include "graph/shape.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "runtime/error.h"

namespace clm {
namespace {

constexpr Index most_elements = Index{1} << 52;
constexpr Index longest_side = std::numeric_limits<std::int32_t>::max();

}  // namespace

Shape Shape::of(const std::vector<Index>& extents) {
  if (extents.empty()) return {};
  if (extents.size() == 1) return vector(extents[0]);
  if (extents.size() == 2) return matrix(extents[0], extents[1]);
  static std::set<std::vector<Index>> lists;
  Shape shape{Rank::array, extents[0], 1,
              &*lists.emplace(extents.begin() + 1, extents.end()).first};
  double room = 1;
  for (const Index extent : extents) {
    room *= static_cast<double>(std::max<Index>(extent, 1));
    if (extent < 0 || extent > longest_side || room > static_cast<double>(most_elements)) {
      fail(ErrorKind::shape, "dim", "R cannot hold ", shape);
    }
  }
  for (const Index extent : *shape.later_extents) shape.columns *= extent;
  return shape;
}

std::vector<Index> Shape::extents() const {
  if (rank == Rank::scalar) return {};
  std::vector<Index> all{rows};
  if (rank == Rank::matrix) all.push_back(columns);
  if (rank == Rank::array) all.insert(all.end(), later_extents->begin(), later_extents->end());
  return all;
}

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
  if (shape.rank < Rank::matrix) return out << "a vector of length " << shape.rows;
  const char* separator = "a ";
  for (const Index extent : shape.extents()) out << std::exchange(separator, " x ") << extent;
  return out << (shape.is_matrix() ? " matrix" : " array");
}

}  // namespace clm
