#pragma once

#include <optional>

#include "graph/views.h"

namespace clm {

// Which elements of an array an index picks, in which order and in what shape.
class Selection {
 public:
  // All of a selection but its listed positions, which to a primitive are an input.
  struct Form {
    Shape shape;
    std::optional<Mapping> mapping;
    bool may_be_missing = false;
  };

  // The positions are used if the form has no mapping.
  Selection(const Form& form, std::optional<Array> positions)
      : form_(form), listed_(std::move(positions)) {}

  static Selection regular(const Mapping& mapping, Shape shape) {
    return {{shape, mapping}, std::nullopt};
  }
  // Zero-based, and in range unless they are NA.
  static Selection listed(const Array& positions, bool may_be_missing) {
    return {{positions.shape(), std::nullopt, may_be_missing}, positions};
  }
  // Where some rows and some columns cross, in a matrix of `matrix_rows` rows.
  static Selection crossing(const Selection& rows, const Selection& columns, Index matrix_rows,
                            Device& device);

  [[nodiscard]] const Form& form() const { return form_; }
  [[nodiscard]] const Shape& shape() const { return form_.shape; }
  [[nodiscard]] Array positions(Device& device) const;
  // A missing position gives NA, or 0.
  [[nodiscard]] Array read(const Array& x) const { return read_or(x, double_na()); }
  [[nodiscard]] Array read_or_zero(const Array& x) const { return read_or(x, 0); }

 private:
  [[nodiscard]] Array read_or(const Array& x, double if_missing) const;

  Form form_;
  std::optional<Array> listed_;
};

}  // namespace clm
