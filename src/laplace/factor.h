#pragma once

#include <memory>

#include "graph/array.h"
#include "laplace/colouring.h"

namespace clm::laplace {

// Factorises symmetric matrices of one pattern. Their values are vectors in the order of its
// entries. The other methods are of the last matrix, which must have been positive definite.
class Factor {
 public:
  enum class Form : std::uint8_t { groups, dense, sparse };

  virtual ~Factor() = default;

  [[nodiscard]] virtual Form form() const = 0;

  // The log determinant, or none if the matrix is not positive definite.
  virtual std::optional<double> factorise(const Array& values) = 0;
  virtual Array solve(const Array& vector) = 0;
  // The elements of the inverse at the entries.
  virtual Array inverse() = 0;
};

// On the device, for a matrix of independent blocks that are mostly full and of like size, or that
// is one such block. Null for any other.
std::unique_ptr<Factor> block_factor(const std::vector<Entry>& entries, int order, Type type,
                                     Device& device);

// On the host.
std::unique_ptr<Factor> sparse_factor(const std::vector<Entry>& entries, int order, Type type,
                                      Device& device);

}  // namespace clm::laplace
