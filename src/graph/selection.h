#pragma once

#include <optional>

#include "graph/array.h"

namespace clm {

// Which elements of an array an index picks, in which order and in what shape.
class Selection {
 public:
  static Selection regular(const Mapping& mapping, Shape shape) { return {mapping, shape}; }
  // Zero-based, and in range unless they are NA.
  static Selection listed(const Array& positions, bool may_be_missing);
  // Where some rows and some columns cross, in a matrix of `matrix_rows` rows.
  static Selection crossing(const Selection& rows, const Selection& columns, Index matrix_rows,
                            Device& device);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Array positions(Device& device) const;
  // A missing position gives NA.
  [[nodiscard]] Array read(const Array& x) const;

 private:
  Selection(std::variant<Mapping, Array> where, Shape shape, bool may_be_missing = false)
      : where_(std::move(where)), shape_(shape), may_be_missing_(may_be_missing) {}

  std::variant<Mapping, Array> where_;
  Shape shape_;
  bool may_be_missing_;
};

}  // namespace clm
