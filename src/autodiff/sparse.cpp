#include "autodiff/sparse.h"

#include "autodiff/arrays.h"
#include "autodiff/tape.h"
#include "graph/reductions.h"

namespace clm::autodiff {
namespace {

Array rows_at(const Array& x, const Array& rows) {
  return Selection::crossing(Selection::listed(cast(rows, Type::index), false),
                             Selection::regular({}, Shape::vector(x.columns())), x.rows(),
                             x.device())
      .read(x);
}

}  // namespace

Array sparse_product(const sparse::Matrix& a, const Array& x) {
  return recorded(
      {a.values(), x}, [&] { return a.times(x); },
      [=](const Array& /*result*/, const Array& adjoint, Adjoints& adjoints) {
        if (Adjoints::wants(x)) adjoints.add(x, a.transposed().times(adjoint));
        if (!Adjoints::wants(a.values())) return;
        const Array terms = chain(rows_at(adjoint, a.entry_rows()), rows_at(x, a.entry_columns()));
        adjoints.add(a.values(), reduce(terms, Reducer::sum, Axis::each_row));
      });
}

}  // namespace clm::autodiff
