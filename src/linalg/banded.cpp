#include "linalg/banded.h"

#include <algorithm>

#include "graph/views.h"
#include "kernels/two_sided.h"
#include "runtime/session.h"

namespace clm::linalg {
namespace {

using kernels::ReflectedSide;
using kernels::Symmetry;

constexpr Index columns_between_interrupts = 256;

// Applies `count` terms to a matrix, from one element of its diagonal on.
void apply_terms(const Block& matrix, const Block& terms, const Block& other_terms, Index first,
                 Index count, Symmetry symmetry = Symmetry::none) {
  const auto pending = [&](const Block& all) { return all.from(first, 0).some_columns(0, count); };
  subtract_product(matrix.from(first, first), pending(terms), pending(other_terms).transposed(),
                   symmetry);
}

// Makes a column of the matrix, which must be up to date, the next line to be reflected.
void start_from(const ReflectedSide& side, Index column) {
  if (column > 0 && column % columns_between_interrupts == 0) {
    side.matrix().device->finish();  // Queued kernels cannot be stopped.
    session().check_interrupt();
  }
  copy(side.terms().some_columns(0, 1), side.matrix().some_columns(column, 1));
}

}  // namespace

Tridiagonal tridiagonalise(const Array& symmetric) {
  Device& device = symmetric.device();
  const Type type = symmetric.type();
  const Index order = symmetric.rows();
  if (kernels::fits_one_group({&device, nullptr, type, order, order})) {
    const Block vectors = Block::uninitialised(device, type, order, order - 1);
    const std::vector<double> band = kernels::tridiagonalise_in_one_group(
        writable_copy(with_halves(transpose(symmetric), symmetric)), vectors);
    return {{{band.begin(), band.begin() + order}, {band.begin() + order, band.end()}},
            vectors.from(1, 0)};
  }
  ReflectedSide side(device, type, order, order, order - 1, Symmetry::lower_half);
  assign(side.matrix(), symmetric);
  const Block other_terms = Block::uninitialised(device, type, order, side.terms().columns);
  const Block diagonal = copy_of(side.matrix().some_columns(0, 1));

  const Index width = side.terms().columns / 2;
  for (Index first = 0; first < order - 1; first += width) {
    if (first > 0)
      apply_terms(side.matrix(), side.terms(), other_terms, first, 2 * width, Symmetry::lower_half);
    start_from(side, first);
    for (Index column = first; column < std::min(first + width, order - 1); ++column) {
      side.reflect_symmetric(column, 2 * (column - first), other_terms, diagonal);
    }
  }
  return {{diagonal.downloaded(), side.values().downloaded()}, side.vectors().from(1, 0)};
}

Bidiagonal bidiagonalise(const Array& x) {
  const Index columns = x.columns();
  // Each side reads its own copy of the matrix, down the columns.
  ReflectedSide left(x.device(), x.type(), x.rows(), columns, columns, Symmetry::none);
  ReflectedSide right(x.device(), x.type(), columns, x.rows(), columns - 1, Symmetry::none);
  assign(left.matrix(), x);
  copy(right.matrix(), left.matrix().transposed());

  const Index width = left.terms().columns / 2;
  for (Index first = 0; first < columns; first += width) {
    if (first > 0) {
      apply_terms(left.matrix(), left.terms(), right.terms(), first, 2 * width);
      apply_terms(right.matrix(), right.terms(), left.terms(), first, 2 * width);
    }
    start_from(left, first);
    for (Index column = first; column < std::min(first + width, columns); ++column) {
      const Index count = 2 * (column - first);
      const Index next = column + 1;
      left.reflect(column, column, next, count, right.terms());
      if (next < columns) right.reflect(column, next, next, count + 1, left.terms());
    }
  }
  return {{left.values().downloaded(), right.values().downloaded()},
          left.vectors(),
          right.vectors().from(1, 0)};
}

}  // namespace clm::linalg
