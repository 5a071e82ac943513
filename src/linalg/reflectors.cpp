#include "linalg/reflectors.h"

#include <algorithm>

#include "linalg/lapack.h"
#include "linalg/triangular.h"

namespace clm::linalg {
namespace {

// Q is I - U T U', and the inverse of T is the upper half of U' U with its diagonal halved. `dots`
// is U' x, and is overwritten.
void reflect_by_products(const Block& vectors, const Block& gram, const Block& dots, Times times,
                         const Block& x) {
  solve_in_place({gram, times == Times::q ? Half::upper : Half::lower, Diagonal::halved}, dots);
  subtract_product(x, vectors, dots);
}

class Triangulariser {
 public:
  Triangulariser(const Block& x, const Block& triangle, Convention convention)
      : x_(x), tuning_(x), panels_(x, triangle, convention) {}

  // The columns must be up to date with all those before them.
  void triangularise(Index first, Index count) {
    if (count <= tuning_.panel) {
      panels_.reflect(first, count);
      return;
    }
    const Index early = split_point(count, tuning_.panel, tuning_.block);
    const Index late = count - early;
    triangularise(first, early);
    const Block columns = x_.from(first, first).some_columns(0, count);
    const Block vectors = columns.some_columns(0, early);
    const Block products = product_of(vectors.transposed(), columns);
    reflect_by_products(vectors, products.some_columns(0, early), products.from(0, early),
                        Times::q_transposed, columns.from(0, early));
    triangularise(first + early, late);
  }

 private:
  Block x_;
  kernels::FactorTuning tuning_;
  kernels::PanelReflection panels_;
};

}  // namespace

void reflect(const Block& vectors, Times times, const Block& x) {
  if (vectors.length() == 0 || x.length() == 0) return;
  if (kernels::uses_host_blas(*x.device)) {
    lapack::reflect(vectors, times == Times::q_transposed, x);
    return;
  }
  // The Gram matrix of a wide block would cost more than reflecting a few columns.
  const kernels::FactorTuning tuning(x);
  const Index width =
      std::min(tuning.block, std::max(tuning.leaf, power_of_two_at_least(x.columns)));
  const Index blocks = ceil_div(vectors.columns, width);
  for (Index turn = 0; turn < blocks; ++turn) {
    const Index first = width * (times == Times::q ? blocks - 1 - turn : turn);
    const Block some =
        vectors.from(first, first).some_columns(0, std::min(width, vectors.columns - first));
    const Block rows = x.from(first, 0);
    reflect_by_products(some, product_of(some.transposed(), some, kernels::Symmetry::symmetric),
                        product_of(some.transposed(), rows), times, rows);
  }
}

Householder householder(const Block& x, Convention convention) {
  const Index count = std::min(x.rows, x.columns);
  Householder result{x.some_columns(0, count), Block::zeros(*x.device, x.type, count, x.columns)};
  Triangulariser(x, result.triangle, convention).triangularise(0, count);
  reflect(result.vectors, Times::q_transposed, x.from(0, count));
  copy(result.triangle.from(0, count), x.part(0, count, count, x.columns - count));
  return result;
}

}  // namespace clm::linalg
