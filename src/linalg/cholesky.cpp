#include "linalg/cholesky.h"

#include "graph/elementwise.h"
#include "graph/views.h"
#include "kernels/factor_tuning.h"
#include "linalg/lapack.h"
#include "linalg/triangular.h"

namespace clm::linalg {
namespace {

void require_positive(Index failed_minor) {
  if (failed_minor == 0) return;
  fail(ErrorKind::singular, "chol", "the leading minor of order ", failed_minor,
       " is not positive definite");
}

// Works on the lower half of the transpose, where neighbouring work-items read neighbouring
// elements.
class Factorisation {
 public:
  explicit Factorisation(const Array& x)
      : rest_(writable_copy(transpose(x))),
        factor_(Block::zeros(x.device(), x.type(), x.rows(), x.rows())),
        failed_minor_(Block::zeros(x.device(), Type::integer, 1, 1)),
        tuning_(rest_) {}

  Array finish() {
    factorise_columns(0, rest_.rows);
    require_positive(static_cast<Index>(array_of(failed_minor_).number()));
    return array_of(factor_.transposed());
  }

 private:
  // The columns must be up to date with all those before them.
  void factorise_columns(Index first, Index count) {
    if (count <= tuning_.leaf) {
      cholesky_columns(rest_, factor_, first, count, failed_minor_.buffer);
      return;
    }
    const Index early = split_point(count, tuning_.leaf, tuning_.block);
    const Index middle = first + early;
    const Index late = count - early;
    factorise_columns(first, early);
    const Block done = factor_.from(middle, first).some_columns(0, early);
    subtract_product(rest_.from(middle, middle).some_columns(0, late), done,
                     done.some_rows(0, late).transposed(),
                     late == done.rows ? kernels::Symmetry::lower_half : kernels::Symmetry::none);
    factorise_columns(middle, late);
  }

  Block rest_;
  Block factor_;
  Block failed_minor_;
  kernels::FactorTuning tuning_;
};

}  // namespace

Array cholesky(const Array& x) {
  require_square("chol", x.shape());
  const Array real = cast(x, real_type({x}));
  if (!kernels::uses_host_blas(x.device())) return Factorisation(real).finish();
  const Block factor = writable_copy(real);
  require_positive(lapack::cholesky(factor));
  return array_of(factor);
}

Array cholesky_inverse(const Array& factor) {
  require_square("chol2inv", factor.shape());
  const Array real = cast(factor, real_type({factor}));
  require_no_zero_diagonal("chol2inv", real);
  if (kernels::uses_host_blas(real.device())) {
    const Block inverse = writable_copy(real);
    lapack::cholesky_inverse(inverse);
    return array_of(inverse);
  }
  const Block root = writable_copy(identity(real.device(), real.type(), real.rows(), real.rows()));
  solve_in_place({block_of(real).transposed(), Half::lower}, root);
  return array_of(product_of(root.transposed(), root, kernels::Symmetry::symmetric));
}

}  // namespace clm::linalg
