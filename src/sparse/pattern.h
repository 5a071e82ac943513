#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "graph/array.h"
#include "kernels/sparse.h"

namespace clm::sparse {

// Which elements of a matrix are stored, in compressed rows. What is derived from that is kept, for
// all the matrices that share it.
class Pattern {
 public:
  // Integer vectors from 0 that flaw_in() would accept.
  Pattern(Array starts, Array indices, Index columns)
      : starts_(std::move(starts)), indices_(std::move(indices)), columns_(columns) {}

  [[nodiscard]] Index rows() const { return starts_.length() - 1; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index entries() const { return indices_.length(); }
  [[nodiscard]] const Array& starts() const { return starts_; }
  [[nodiscard]] const Array& entry_columns() const { return indices_; }
  [[nodiscard]] Array entry_rows() const;

  void place(Device& device) const;

  // The pattern of the transpose, and this one's values in the order of that.
  const std::shared_ptr<Pattern>& transposed();
  Array transposed_values(const Array& values);

  // `values` and the matrix `x` have one real type.
  Array multiply(const Array& values, const Array& x);
  Array diagonal(const Array& values);

 private:
  kernels::CompressedRows compressed();

  Array starts_;
  Array indices_;
  Index columns_;
  std::optional<Index> longest_row_;
  kernels::Tiling tiling_;
  std::shared_ptr<Pattern> transposed_;
  std::optional<Array> transposed_order_;
};

// Why these arrays on the host are not compressed rows, or null if they are.
const char* flaw_in(const std::int32_t* starts, Index rows, const std::int32_t* indices,
                    Index entries, Index columns);

}  // namespace clm::sparse
