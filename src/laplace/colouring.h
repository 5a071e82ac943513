#pragma once

#include "laplace/dependence.h"

namespace clm::laplace {

// An element of a symmetric matrix, which stands for its mirror image too.
struct Entry {
  int row;
  int column;
};

// Puts columns into sets, the colours, so that each entry can be read from the sum of the columns
// that have its column's colour. So the matrix costs one product with a vector for each colour.
struct Colouring {
  std::vector<int> colours;  // Of each column, from 0.
  int count = 0;
  std::vector<Entry> entries;  // In the order of their columns' colours, with the whole diagonal.
};

Colouring coloured(Neighbours neighbours, int order);

}  // namespace clm::laplace
