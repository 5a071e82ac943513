#pragma once

#include <optional>
#include <vector>

#include "graph/array.h"

namespace clm::sparse {

// The Householder reflections of a cycle of GMRES, x - beta h h'x, side by side in one matrix. Any
// sequence of them takes two products with that, where one by one they take two passes each.
class Reflections {
 public:
  Reflections(const Array& model, Index most);

  // Gives its number.
  std::size_t add(const Array& normal, double beta);

  // None may come twice.
  [[nodiscard]] Array applied(const std::vector<std::size_t>& sequence, const Array& x) const;

 private:
  [[nodiscard]] Array columns(std::size_t first, std::size_t count) const;

  Array normals_;
  std::vector<double> betas_;
  std::vector<std::vector<double>> overlaps_;  // Of each normal with those before it.
};

}  // namespace clm::sparse
