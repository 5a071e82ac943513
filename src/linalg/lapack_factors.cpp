#define USE_FC_LEN_T
#include <R_ext/Applic.h>
#include <R_ext/Lapack.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "linalg/lapack.h"
#include "runtime/error.h"
#include "runtime/transfer.h"

namespace clm::linalg::lapack {
namespace {

using kernels::HostMatrix;
using Access = HostMatrix::Access;

constexpr int step = 1;

}  // namespace

void solve_triangular(const Triangle& triangle, const Block& b) {
  const HostMatrix t(triangle.square, Access::read);
  const HostMatrix x(b, Access::update);
  const bool is_transposed = triangle.square.is_transposed;
  const char* half = (triangle.half == Half::upper) != is_transposed ? "U" : "L";
  const char* form = is_transposed ? "T" : "N";
  const char* diagonal = triangle.diagonal == Diagonal::unit ? "U" : "N";
  const double one = 1;
  if (x.columns > 2) {
    F77_CALL(dtrsm)
    ("L", half, form, diagonal, &x.rows, &x.columns, &one, t.data(), &t.stride, x.data(),
     &x.stride FCONE FCONE FCONE FCONE);
    return;
  }
  for (Index j = 0; j < x.columns; ++j) {
    F77_CALL(dtrsv)
    (half, form, diagonal, &x.rows, t.data(), &t.stride, x.column(j), &step FCONE FCONE FCONE);
  }
}

Index cholesky(const Block& x) {
  const HostMatrix a(x, Access::update);
  int failed_minor = 0;
  F77_CALL(dpotrf)("U", &a.rows, a.data(), &a.stride, &failed_minor FCONE);
  // Not every library stops at a pivot that is not a number.
  for (Index j = 0; j < a.rows && failed_minor == 0; ++j) {
    if (!(a.column(j)[j] > 0)) return j + 1;
    std::fill(a.column(j) + j + 1, a.column(j) + a.rows, 0);
  }
  return failed_minor;
}

void cholesky_inverse(const Block& factor) {
  const HostMatrix a(factor, Access::update);
  int zero_pivot = 0;
  F77_CALL(dpotri)("U", &a.rows, a.data(), &a.stride, &zero_pivot FCONE);
  a.mirror_upper_half();
}

kernels::Elimination::Summary lu(const Block& x, const Block& row_order) {
  kernels::Elimination::Summary summary{};
  std::vector<int> partners(x.rows);
  {
    const HostMatrix a(x, Access::update);
    F77_CALL(dgetrf)(&a.rows, &a.rows, a.data(), &a.stride, partners.data(), &summary.zero_pivot);
  }
  std::vector<Index> order(x.rows);
  std::iota(order.begin(), order.end(), 0);
  for (Index row = 0; row < x.rows; ++row) {
    summary.exchanges += static_cast<int>(partners[row] - 1 != row);
    std::swap(order[row], order[partners[row] - 1]);
  }
  upload(*x.device, {row_order.buffer, Type::index, x.rows}, order.data());
  return summary;
}

ColumnOrder qr(const Block& x, const Block& heads, double tolerance) {
  if (x.length() > std::numeric_limits<int>::max()) {
    fail(ErrorKind::shape, "qr", "too large a matrix for LINPACK, which a CPU device uses");
  }
  const HostMatrix a(x, Access::update);
  const HostMatrix first_elements(heads, Access::update);
  int rows = a.rows;
  int columns = a.columns;
  int rank = 0;
  std::vector<int> pivot(columns);
  std::iota(pivot.begin(), pivot.end(), 0);
  std::vector<double> work(2 * pivot.size());
  F77_CALL(dqrdc2)
  (a.data(), &rows, &rows, &columns, &tolerance, &rank, first_elements.data(), pivot.data(),
   work.data());
  return {rank, {pivot.begin(), pivot.end()}};
}

void reflect(const Block& vectors, bool transposed, const Block& x) {
  const HostMatrix u(vectors, Access::read);
  const HostMatrix c(x, Access::update);
  std::vector<double> work(c.columns);
  for (Index turn = 0; turn < u.columns; ++turn) {
    const Index j = transposed ? turn : u.columns - 1 - turn;
    const double* vector = u.column(j) + j;
    const auto length = static_cast<int>(u.rows - j);
    const double squares = F77_CALL(ddot)(&length, vector, &step, vector, &step);
    if (squares == 0) continue;
    const double factor = 2 / squares;
    F77_CALL(dlarf)
    ("L", &length, &c.columns, vector, &step, &factor, c.data() + j, &c.stride, work.data() FCONE);
  }
}

}  // namespace clm::linalg::lapack
