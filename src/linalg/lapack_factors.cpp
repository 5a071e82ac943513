#define USE_FC_LEN_T
#include <R_ext/Applic.h>
#include <R_ext/Lapack.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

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

// NaN if any element is.
double one_norm(const HostMatrix& x) {
  double largest = 0;
  for (Index j = 0; j < x.columns; ++j) {
    const double sum = F77_CALL(dasum)(&x.rows, x.column(j), &step);
    if (sum > largest || std::isnan(sum)) largest = sum;
  }
  return largest;
}

// Puts the sides in `to`, with their rows in the given order, and the trials after them.
void lay_out(const kernels::RightSides& sides, const std::vector<Index>& order, const Block& to) {
  const HostMatrix x(to, Access::update);
  std::optional<HostMatrix> b;
  if (sides.values) b.emplace(*sides.values, Access::read);
  for (Index j = 0; j < sides.columns; ++j) {
    std::transform(order.begin(), order.end(), x.column(j), [&](Index row) {
      return b ? b->data()[sides.values->at(row, j)] : static_cast<double>(row == j);
    });
  }
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same system must get the same verdict.
  std::minstd_rand bits;
  std::generate(x.column(sides.columns), x.column(x.columns),
                [&] { return static_cast<double>(bits()) * 0x1p-30 - 1; });
}

void substitute_on_host(const Triangle& triangle, const Block& b) {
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

}  // namespace

Block working_copy(const Array& x) {
  constexpr Index longest_quicker_than_launch = 65536;
  if (x.length() == 0 || x.length() > longest_quicker_than_launch) return writable_copy(x);
  Block copy = Block::uninitialised(x.device(), x.type(), x.rows(), x.columns());
  const HostMatrix from({copy.device, x.buffer(), copy.type, copy.rows, copy.columns},
                        Access::read);
  std::copy_n(from.data(), x.length(), HostMatrix(copy, Access::update).data());
  return copy;
}

Index first_zero_on_diagonal(const Block& square) {
  // The diagonal is a row of a matrix whose columns are one element further apart.
  const HostMatrix diagonal(
      {square.device, square.buffer, square.type, 1, square.rows, square.stride + 1, square.offset},
      Access::read);
  for (Index j = 0; j < square.rows; ++j) {
    if (*diagonal.column(j) == 0) return j + 1;
  }
  return 0;
}

void solve_triangular(const Triangle& triangle, const Block& b) {
  const HostStep counted("substitute");
  substitute_on_host(triangle, b);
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

kernels::LuSummary lu(const kernels::LuFactors& factors, const kernels::RightSides& sides,
                      const Block& solutions) {
  const HostStep counted("eliminate");
  const Block& x = factors.square;
  kernels::LuSummary summary;
  std::vector<int> partners(x.rows);
  {
    const HostMatrix a(x, Access::update);
    if (sides.trials > 0) summary.growth = one_norm(a);
    in_host_slices(*x.device, a.rows, 2.0 * a.rows * a.rows, [&](int first, int count) {
      const int zero_pivot = eliminate(a, first, count, partners.data());
      if (summary.zero_pivot == 0) summary.zero_pivot = zero_pivot;
    });
    for (Index j = 0; j < a.rows; ++j) {
      summary.log_modulus += std::log(std::abs(a.column(j)[j]));
      summary.sign_changes += static_cast<int>(a.column(j)[j] < 0);
    }
  }
  std::vector<Index> order(x.rows);
  std::iota(order.begin(), order.end(), 0);
  for (Index row = 0; row < x.rows; ++row) {
    summary.sign_changes += static_cast<int>(partners[row] - 1 != row);
    std::swap(order[row], order[partners[row] - 1]);
  }
  upload(*x.device, {factors.row_order.buffer, Type::index, x.rows}, order.data());
  if (solutions.length() == 0 || summary.zero_pivot != 0) return summary;
  lay_out(sides, order, solutions);
  substitute_on_host({x, Half::lower, Diagonal::unit}, solutions);
  substitute_on_host({x, Half::upper}, solutions);
  if (sides.trials > 0) {
    summary.growth *= one_norm(HostMatrix(solutions.from(0, sides.columns), Access::read));
  }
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
