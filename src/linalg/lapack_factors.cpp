#define USE_FC_LEN_T
#include <R_ext/Applic.h>
#include <R_ext/Lapack.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "linalg/lapack.h"
#include "runtime/error.h"
#include "runtime/profile.h"
#include "runtime/session.h"
#include "runtime/transfer.h"

namespace clm::linalg::lapack {
namespace {

using kernels::HostMatrix;
using kernels::in_host_slices;
using Access = HostMatrix::Access;

constexpr int step = 1;
constexpr double one = 1;
constexpr double minus_one = -1;

// Factorises some columns and updates the rest. Gives the first zero pivot's place, or 0.
int eliminate(const HostMatrix& a, int first, int count, int* partners) {
  const int height = a.rows - first;
  const int rest = height - count;
  double* corner = a.column(first) + first;
  int zero_pivot = 0;
  F77_CALL(dgetrf)(&height, &count, corner, &a.stride, partners + first, &zero_pivot);
  const int from = first + 1;
  const int to = first + count;
  for (int row = first; row < to; ++row) partners[row] += first;
  F77_CALL(dlaswp)(&first, a.data(), &a.stride, &from, &to, partners, &step);
  if (rest > 0) {
    double* beside = a.column(to) + first;
    F77_CALL(dlaswp)(&rest, a.column(to), &a.stride, &from, &to, partners, &step);
    F77_CALL(dtrsm)
    ("L", "L", "N", "U", &count, &rest, &one, corner, &a.stride, beside,
     &a.stride FCONE FCONE FCONE FCONE);
    F77_CALL(dgemm)
    ("N", "N", &rest, &rest, &count, &minus_one, corner + count, &a.stride, beside, &a.stride, &one,
     beside + count, &a.stride FCONE FCONE);
  }
  return zero_pivot == 0 ? 0 : first + zero_pivot;
}

}  // namespace

void solve_triangular(const Triangle& triangle, const Block& b) {
  const HostStep counted("substitute");
  const HostMatrix t(triangle.square, Access::read);
  const HostMatrix x(b, Access::update);
  const bool is_transposed = triangle.square.is_transposed;
  const char* half = (triangle.half == Half::upper) != is_transposed ? "U" : "L";
  const char* form = is_transposed ? "T" : "N";
  const char* diagonal = triangle.diagonal == Diagonal::unit ? "U" : "N";
  if (x.columns > 2) {
    in_host_slices(*b.device, x.columns, one * x.rows * x.rows, [&](int first, int count) {
      F77_CALL(dtrsm)
      ("L", half, form, diagonal, &x.rows, &count, &one, t.data(), &t.stride, x.column(first),
       &x.stride FCONE FCONE FCONE FCONE);
    });
    return;
  }
  for (Index j = 0; j < x.columns; ++j) {
    F77_CALL(dtrsv)
    (half, form, diagonal, &x.rows, t.data(), &t.stride, x.column(j), &step FCONE FCONE FCONE);
  }
}

Index cholesky(const Block& x) {
  const HostStep counted("cholesky_columns");
  const HostMatrix a(x, Access::update);
  int failed_minor = 0;
  in_host_slices(*x.device, a.rows, one * a.rows * a.rows, [&](int first, int count) {
    if (failed_minor != 0) return;
    double* corner = a.column(first) + first;
    F77_CALL(dpotrf)("U", &count, corner, &a.stride, &failed_minor FCONE);
    if (failed_minor != 0) failed_minor += first;
    const int rest = a.rows - first - count;
    if (failed_minor != 0 || rest == 0) return;
    double* beside = a.column(first + count) + first;
    F77_CALL(dtrsm)
    ("L", "U", "T", "N", &count, &rest, &one, corner, &a.stride, beside,
     &a.stride FCONE FCONE FCONE FCONE);
    F77_CALL(dsyrk)
    ("U", "T", &rest, &count, &minus_one, beside, &a.stride, &one, beside + count,
     &a.stride FCONE FCONE);
  });
  // Not every library stops at a pivot that is not a number.
  for (Index j = 0; j < a.rows && failed_minor == 0; ++j) {
    if (!(a.column(j)[j] > 0)) return j + 1;
    std::fill(a.column(j) + j + 1, a.column(j) + a.rows, 0);
  }
  return failed_minor;
}

void cholesky_inverse(const Block& factor) {
  const HostStep counted("chol2inv");
  const HostMatrix a(factor, Access::update);
  int zero_pivot = 0;
  F77_CALL(dpotri)("U", &a.rows, a.data(), &a.stride, &zero_pivot FCONE);
  a.mirror_upper_half();
}

kernels::Elimination::Summary lu(const Block& x, const Block& row_order) {
  const HostStep counted("eliminate");
  kernels::Elimination::Summary summary{};
  std::vector<int> partners(x.rows);
  {
    const HostMatrix a(x, Access::update);
    in_host_slices(*x.device, a.rows, 2.0 * a.rows * a.rows, [&](int first, int count) {
      const int zero_pivot = eliminate(a, first, count, partners.data());
      if (summary.zero_pivot == 0) summary.zero_pivot = zero_pivot;
    });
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
  const HostStep counted("qr");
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
  const HostStep counted("qr.qy, qr.qty");
  const HostMatrix u(vectors, Access::read);
  const HostMatrix c(x, Access::update);
  std::vector<double> work(c.columns);
  for (Index turn = 0; turn < u.columns; ++turn) {
    const Index j = transposed ? turn : u.columns - 1 - turn;
    session().check_interrupt();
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
