#include "laplace/colouring.h"

#include <algorithm>
#include <numeric>

#include "runtime/error.h"
#include "runtime/session.h"

namespace clm::laplace {
namespace {

// Its elements can still be counted in integers.
constexpr int largest_dense_order = 46'340;

Colouring dense(int order) {
  if (order > largest_dense_order) {
    fail(ErrorKind::memory, "gpuOptim", "each of the ", order, " random effects interacts with ",
         "all the others, which is too many; a sum or cumsum() of them inside a density does that");
  }
  Colouring colouring{std::vector<int>(order), order, {}};
  for (int column = 0; column < order; ++column) {
    colouring.colours[column] = column;
    for (int row = column; row < order; ++row) colouring.entries.push_back({row, column});
  }
  return colouring;
}

}  // namespace

// Powell and Toint's method. Once a column has been read its row is known too, and later columns
// may clash there. So the fullest go first, and a crossed design needs a colour only for each level
// of its smaller factor.
Colouring coloured(Neighbours neighbours, int order) {
  if (neighbours.empty()) return dense(order);
  for (int i = 0; i < order; ++i) {
    std::vector<int>& row = neighbours[i];
    if (!std::binary_search(row.begin(), row.end(), i)) row.push_back(i);
  }
  std::vector<int> waiting(order);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::stable_sort(waiting.begin(), waiting.end(),
                   [&](int a, int b) { return neighbours[a].size() > neighbours[b].size(); });

  constexpr int unset = -1;
  Colouring colouring{std::vector<int>(order, unset), 0, {}};
  std::vector<int> taken_by(order, unset);
  for (; !waiting.empty(); ++colouring.count) {
    session().check_interrupt();
    const int colour = colouring.count;
    const auto is_known = [&](int row) {
      return colouring.colours[row] != unset && colouring.colours[row] < colour;
    };
    std::vector<int> later;
    for (const int column : waiting) {
      const std::vector<int>& rows = neighbours[column];
      if (std::any_of(rows.begin(), rows.end(), [&](int row) { return taken_by[row] == colour; })) {
        later.push_back(column);
        continue;
      }
      colouring.colours[column] = colour;
      for (const int row : rows) {
        if (is_known(row)) continue;
        taken_by[row] = colour;
        colouring.entries.push_back({row, column});
      }
    }
    waiting = std::move(later);
  }
  return colouring;
}

}  // namespace clm::laplace
