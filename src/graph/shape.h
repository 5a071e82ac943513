#pragma once

#include <ostream>

#include "runtime/element.h"

namespace clm {

// A scalar is what base R gives as one number. Scalars and vectors have one column.
enum class Rank : std::uint8_t { scalar, vector, matrix };

struct Shape {
  Rank rank = Rank::scalar;
  Index rows = 1;
  Index columns = 1;

  // Both refuse sizes that R could not hold.
  static Shape vector(Index length);
  static Shape matrix(Index rows, Index columns);
  static Shape longest_vector();

  [[nodiscard]] Index length() const { return rows * columns; }
  [[nodiscard]] bool is_matrix() const { return rank == Rank::matrix; }

  bool operator==(const Shape& other) const {
    return rank == other.rank && rows == other.rows && columns == other.columns;
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }
};

// For messages: "a 2 x 3 matrix", "a vector of length 4".
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace clm
