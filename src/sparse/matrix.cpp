#include "sparse/matrix.h"

#include "graph/elementwise.h"

namespace clm::sparse {

Matrix::Matrix(std::shared_ptr<Pattern> pattern, Array values, bool is_transposed)
    : pattern_(std::move(pattern)),
      values_(std::move(values)),
      is_transposed_(is_transposed),
      transposed_values_(std::make_shared<std::optional<Array>>()) {}

Pattern& Matrix::placed() const {
  pattern_->place(values_.device());
  return *pattern_;
}

Shape Matrix::shape() const {
  return is_transposed_ ? Shape::matrix(pattern_->columns(), pattern_->rows())
                        : Shape::matrix(pattern_->rows(), pattern_->columns());
}

Array Matrix::entry_rows() const {
  return is_transposed_ ? placed().entry_columns() : placed().entry_rows();
}

Array Matrix::entry_columns() const { return transposed().entry_rows(); }

Matrix Matrix::transposed() const {
  Matrix other = *this;
  other.is_transposed_ = !is_transposed_;
  return other;
}

Matrix Matrix::with_values(const Array& values) const { return {pattern_, values, is_transposed_}; }

Matrix Matrix::by_rows() const {
  if (!is_transposed_) return *this;
  if (!*transposed_values_) *transposed_values_ = placed().transposed_values(values_);
  return {pattern_->transposed(), **transposed_values_, false};
}

Array Matrix::times(const Array& x) const {
  const Matrix left = by_rows();
  const Type type = real_type({values_, x});
  return left.placed().multiply(cast(left.values_, type), cast(x, type));
}

Array Matrix::diagonal() const { return placed().diagonal(values_); }

}  // namespace clm::sparse
