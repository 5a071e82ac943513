#pragma once

#include "sparse/pattern.h"

namespace clm::sparse {

// Real values on a pattern, or the transpose of that. Copies are cheap and have value semantics.
class Matrix {
 public:
  Matrix(std::shared_ptr<Pattern> pattern, Array values, bool is_transposed);

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] bool is_transposed() const { return is_transposed_; }
  [[nodiscard]] const Pattern& pattern() const { return *pattern_; }

  // These three have an element for each entry. Positions are integers from 0.
  [[nodiscard]] const Array& values() const { return values_; }
  [[nodiscard]] Array entry_rows() const;
  [[nodiscard]] Array entry_columns() const;

  [[nodiscard]] Matrix transposed() const;
  [[nodiscard]] Matrix with_values(const Array& values) const;
  // The same matrix, not held as a transpose. The first call sorts the entries.
  [[nodiscard]] Matrix by_rows() const;

  // `x` is a matrix or a column that conforms. Elements that are not stored take no part, even
  // where `x` is infinite or missing.
  [[nodiscard]] Array times(const Array& x) const;
  [[nodiscard]] Array diagonal() const;

 private:
  // A loaded matrix goes to the device of its values when it is first computed with.
  [[nodiscard]] Pattern& placed() const;

  std::shared_ptr<Pattern> pattern_;
  Array values_;
  bool is_transposed_;
  std::shared_ptr<std::optional<Array>> transposed_values_;
};

}  // namespace clm::sparse
