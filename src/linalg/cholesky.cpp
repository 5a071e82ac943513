#include "linalg/cholesky.h"

#include "graph/elementwise.h"
#include "graph/views.h"
#include "kernels/cholesky_tiles.h"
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
    require_positive(count_in(failed_minor_));
    return array_of(factor_.transposed());
  }

 private:
  // The columns must be up to date with all those before them.
  void factorise_columns(Index first, Index count) {
    if (first + count == rest_.rows && suits_tiles(rest_.from(first, first))) {
      cholesky_by_tiles(rest_, rest_, factor_, first, failed_minor_.buffer);
      return;
    }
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

// Of a matrix that suits tiles, and is read where it lies.
Array by_tiles(const Block& upper) {
  const auto square = [&] {
    return Block::uninitialised(*upper.device, upper.type, upper.rows, upper.rows);
  };
  const Block failed_minor = Block::uninitialised(*upper.device, Type::integer, 1, 1);
  // Writing the factor transposed is slow, but for one panel quicker than transposing it later.
  const bool is_one_panel = kernels::is_one_panel(upper);
  const Block factor = is_one_panel ? square().transposed() : square();
  cholesky_by_tiles(upper.transposed(), is_one_panel ? factor : square(), factor, 0,
                    failed_minor.buffer);
  require_positive(count_in(failed_minor));
  return array_of(factor.transposed());
}

}  // namespace

Array cholesky(const Array& x) {
  require_square("chol", x.shape());
  const Array real = cast(x, real_type({x}));
  if (kernels::uses_host_blas(x.device())) {
    const Block factor = lapack::working_copy(real);
    require_positive(lapack::cholesky(factor));
    return array_of(factor);
  }
  return suits_tiles(outline_of(real)) ? by_tiles(block_of(real)) : Factorisation(real).finish();
}

Array cholesky_inverse(const Array& factor) {
  require_square("chol2inv", factor.shape());
  const Array real = cast(factor, real_type({factor}));
  Device& device = real.device();
  if (kernels::uses_host_blas(device)) {
    const Block inverse = lapack::working_copy(real);
    require_no_zero_diagonal("chol2inv", lapack::first_zero_on_diagonal(inverse));
    lapack::cholesky_inverse(inverse);
    return array_of(inverse);
  }
  if (is_one_panel(outline_of(real))) {
    const Block first_zero = Block::uninitialised(device, Type::integer, 1, 1);
    const Block inverse = invert_from_cholesky(block_of(real).transposed(), first_zero.buffer);
    require_no_zero_diagonal("chol2inv", count_in(first_zero));
    return array_of(inverse);
  }
  const Block root = solve_checked("chol2inv", transpose(real), Half::lower,
                                   identity(device, real.type(), real.rows(), real.rows()));
  return array_of(product_of(root.transposed(), root, kernels::Symmetry::symmetric));
}

}  // namespace clm::linalg
