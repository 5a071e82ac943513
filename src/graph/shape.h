#pragma once

#include <ostream>
#include <vector>

#include "runtime/element.h"

namespace clm {

// A scalar is what base R gives as one number, and an array has three extents or more.
enum class Rank : std::uint8_t { scalar, vector, matrix, array };

// Any number of extents. Every shape can also be read as a matrix: `rows` is the first extent, and
// `columns` the product of the rest.
struct Shape {
  Rank rank = Rank::scalar;
  Index rows = 1;
  Index columns = 1;
  const std::vector<Index>* later_extents = nullptr;  // Of an array. Equal lists are one object.

  // These refuse sizes that R could not hold.
  static Shape of(const std::vector<Index>& extents);
  static Shape vector(Index length);
  static Shape matrix(Index rows, Index columns);
  static Shape longest_vector();

  [[nodiscard]] std::vector<Index> extents() const;
  [[nodiscard]] Index length() const { return rows * columns; }
  [[nodiscard]] bool is_matrix() const { return rank == Rank::matrix; }

  bool operator==(const Shape& other) const {
    return rank == other.rank && rows == other.rows && columns == other.columns &&
           later_extents == other.later_extents;
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }
};

// For messages: "a 2 x 3 matrix", "a 2 x 3 x 4 array", "a vector of length 4".
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace clm
