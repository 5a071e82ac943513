#include "optim/dense.h"

#include <cmath>
#include <vector>

#define USE_FC_LEN_T
#include <R_ext/Lapack.h>

namespace clm::optim {

Spectrum spectrum_of(Square symmetric) {
  const int size = static_cast<int>(symmetric.rows());
  Eigen::ArrayXd values(size);
  const int work_size = 1 + 6 * size + 2 * size * size;
  const int integers_size = 3 + 5 * size;
  std::vector<double> work(work_size);
  std::vector<int> integers(integers_size);
  int info = 0;
  F77_CALL(dsyevd)
  ("V", "L", &size, symmetric.data(), &size, values.data(), work.data(), &work_size,
   integers.data(), &integers_size, &info FCONE FCONE);
  if (info != 0) values.setConstant(NAN);
  return {std::move(values), std::move(symmetric)};
}

Square times_transposed(const Square& left, const Square& right) {
  const int size = static_cast<int>(left.rows());
  const double one = 1;
  const double zero = 0;
  Square product(size, size);
  F77_CALL(dgemm)
  ("N", "T", &size, &size, &size, &one, left.data(), &size, right.data(), &size, &zero,
   product.data(), &size FCONE FCONE);
  return product;
}

Square inverse_of(Square matrix) {
  const int size = static_cast<int>(matrix.rows());
  Square inverse = Square::Identity(size, size);
  std::vector<int> pivots(size);
  int info = 0;
  F77_CALL(dgesv)(&size, &size, matrix.data(), &size, pivots.data(), inverse.data(), &size, &info);
  if (info != 0) inverse.setConstant(NAN);
  return inverse;
}

}  // namespace clm::optim
