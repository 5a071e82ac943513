#include "linalg/cholesky.h"

#include "graph/elementwise.h"
#include "graph/products.h"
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

class Factorisation {
 public:
  explicit Factorisation(const Array& x)
      : rest_(writable_copy(x)),
        factor_(Block::zeros(x.device(), x.type(), x.rows(), x.rows())),
        failed_minor_(Block::zeros(x.device(), Type::integer, 1, 1)),
        tuning_(rest_) {}

  Array finish() {
    factorise_rows(0, rest_.rows);
    require_positive(static_cast<Index>(array_of(failed_minor_).number()));
    return array_of(factor_);
  }

 private:
  // The rows must be up to date with all those above them.
  void factorise_rows(Index first, Index count) {
    if (count <= tuning_.leaf) {
      cholesky_rows(rest_, factor_, first, count, failed_minor_.buffer);
      return;
    }
    const Index early = split_point(count, tuning_.leaf, tuning_.block);
    const Index middle = first + early;
    const Index late = count - early;
    factorise_rows(first, early);
    const Block done = factor_.from(first, middle).some_rows(0, early);
    subtract_product(rest_.from(middle, middle).some_rows(0, late),
                     done.some_columns(0, late).transposed(), done,
                     late == done.columns ? kernels::Symmetry::symmetric : kernels::Symmetry::none);
    if (late > tuning_.block) allow_interrupt(*rest_.device);
    factorise_rows(middle, late);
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
  const Array inverse_root = array_of(root);
  return multiply(transpose(inverse_root), inverse_root);
}

}  // namespace clm::linalg
