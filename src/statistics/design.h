#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/array.h"

namespace clm::statistics {

// The matrix of a linear model, in blocks of rows that are built when they are needed. So it can be
// larger than a device's memory, or on several devices.
class Design {
 public:
  struct Block {
    Index first;
    Index rows;
    std::function<Array()> build;
  };

  // Vectors with an element for each row are on `device`. If `keeps_blocks`, each is built once.
  Design(std::vector<Block> blocks, Index columns, Type type, Device& device, bool keeps_blocks);

  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] Index rows() const { return blocks_.back().first + blocks_.back().rows; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Device& device() const { return *device_; }

  Array matrix(std::size_t block);
  // The block's rows of a vector or matrix, as a matrix on `device`.
  [[nodiscard]] Array part(const Array& x, std::size_t block, Device& device) const;
  // Frees the blocks, and keeps none from now on.
  void release();

  // X %*% coefficients.
  Array times(const Array& coefficients);
  // t(X) %*% W %*% y by columns, after t(X) %*% W %*% X if `with_gram`. W has the squares of
  // `roots` on its diagonal. With a square `change` of basis, X stands for X %*% change.
  std::vector<double> cross_products(const std::optional<Array>& roots, const Array& y,
                                     bool with_gram, const std::optional<Array>& change);

 private:
  std::vector<Block> blocks_;
  std::vector<std::optional<Array>> kept_;
  Index columns_;
  Type type_;
  Device* device_;
  bool keeps_blocks_;
};

// The products of one column of each matrix, with those of the first changing fastest.
Array interaction(const std::vector<Array>& variables);

}  // namespace clm::statistics
