#pragma once

#include <cstdint>
#include <vector>

#include "runtime/element.h"

namespace clm::sparse {

// A square matrix in compressed rows, in the host's memory.
struct HostRows {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return static_cast<Index>(starts.size()) - 1; }
  [[nodiscard]] Index entries() const { return static_cast<Index>(values.size()); }

  void add(Index column, double value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
  void end_row() { starts.push_back(static_cast<std::int32_t>(values.size())); }

  // Calls `visit` with the column and the value of each entry.
  template <typename Visit>
  void for_row(Index row, const Visit& visit) const {
    for (Index i = starts[row]; i < starts[row + 1]; ++i) visit(Index{columns[i]}, values[i]);
  }
};

}  // namespace clm::sparse
