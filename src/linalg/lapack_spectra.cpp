#define USE_FC_LEN_T
#include <R_ext/Lapack.h>

#include <algorithm>

#include "linalg/lapack.h"
#include "runtime/error.h"
#include "runtime/profile.h"

namespace clm::linalg::lapack {
namespace {

using kernels::HostMatrix;
using Access = HostMatrix::Access;

void require_success(const char* routine, int status) {
  if (status != 0) fail(ErrorKind::argument, routine, "LAPACK's routine failed with code ", status);
}

// A square on the host, which starts as an identity.
struct Square {
  int order;
  std::vector<double> elements;

  explicit Square(Index size) : order(static_cast<int>(size)), elements(size * size) {
    for (Index i = 0; i < size; ++i) elements[i * (size + 1)] = 1;
  }

  void transpose() {
    for (Index j = 0; j < order; ++j) {
      for (Index i = 0; i < j; ++i) std::swap(elements[i + j * order], elements[j + i * order]);
    }
  }

  [[nodiscard]] Block uploaded(Device& device, Type type) const {
    return Block::uploaded(device, type, elements, order);
  }
};

// The arguments that dsyevr and dstevr share, set to find every eigenvalue.
struct EigenCall {
  int order;
  std::vector<double> values;
  std::vector<int> support;
  double no_bound = 0;
  int no_index = 0;
  int found = 0;

  explicit EigenCall(Index size) : order(static_cast<int>(size)), values(size), support(2 * size) {}

  // `call` is first asked how much room it needs. The results are left with the largest first.
  template <typename Call>
  std::vector<double> run(const char* routine, double* vectors, const Call& call) {
    double reals = 0;
    int integers = 0;
    require_success(routine, call(&reals, -1, &integers, -1));
    std::vector<double> work(static_cast<std::size_t>(reals));
    std::vector<int> integer_work(integers);
    require_success(routine,
                    call(work.data(), static_cast<int>(reals), integer_work.data(), integers));
    for (Index j = 0; vectors != nullptr && j < order / 2; ++j) {
      std::swap_ranges(vectors + j * order, vectors + (j + 1) * order,
                       vectors + (order - 1 - j) * order);
    }
    return {values.rbegin(), values.rend()};
  }
};

}  // namespace

Spectrum eigen(const Block& x, bool wants_vectors) {
  const HostStep counted("eigen");
  const Index kept = wants_vectors ? x.rows : 1;
  Spectrum result;
  result.right = Block::zeros(*x.device, x.type, kept, kept);
  const HostMatrix a(x, Access::update);
  const HostMatrix z(*result.right, Access::update);
  EigenCall all(x.rows);
  const auto call = [&](double* work, int reals, int* integer_work, int integers) {
    int status = 0;
    F77_CALL(dsyevr)
    (wants_vectors ? "V" : "N", "A", "L", &all.order, a.data(), &a.stride, &all.no_bound,
     &all.no_bound, &all.no_index, &all.no_index, &all.no_bound, &all.found, all.values.data(),
     z.data(), &z.stride, all.support.data(), work, &reals, integer_work, &integers,
     &status FCONE FCONE FCONE);
    return status;
  };
  result.values = all.run("dsyevr", wants_vectors ? z.data() : nullptr, call);
  return result;
}

Spectrum tridiagonal_eigen(Device& device, Type type, Band band, bool wants_vectors) {
  const HostStep counted("eigen");
  Square z(wants_vectors ? band.order() : 1);
  EigenCall all(band.order());
  band.beside.push_back(0);  // The routine's workspace.
  const auto call = [&](double* work, int reals, int* integer_work, int integers) {
    int status = 0;
    F77_CALL(dstevr)
    (wants_vectors ? "V" : "N", "A", &all.order, band.diagonal.data(), band.beside.data(),
     &all.no_bound, &all.no_bound, &all.no_index, &all.no_index, &all.no_bound, &all.found,
     all.values.data(), z.elements.data(), &z.order, all.support.data(), work, &reals, integer_work,
     &integers, &status FCONE FCONE);
    return status;
  };
  Spectrum result{all.run("dstevr", wants_vectors ? z.elements.data() : nullptr, call)};
  if (wants_vectors) result.right = z.uploaded(device, type);
  return result;
}

Spectrum svd(const Block& x, Index left_count, Index right_count) {
  const HostStep counted("svd");
  const Index least = std::min(x.rows, x.columns);
  const Index most = std::max(left_count, right_count);
  const char* job = most == 0 ? "N" : most <= least ? "S" : "A";
  const auto vectors_as_needed = [&](Index rows, Index columns) {
    return Block::zeros(*x.device, x.type, most == 0 ? 1 : rows, most == 0 ? 1 : columns);
  };
  const Block left = vectors_as_needed(x.rows, most <= least ? least : x.rows);
  const Block right_rows = vectors_as_needed(most <= least ? least : x.columns, x.columns);
  Spectrum result{std::vector<double>(least), left, right_rows.transposed()};

  const HostMatrix a(x, Access::update);
  const HostMatrix u(left, Access::update);
  const HostMatrix vt(right_rows, Access::update);
  std::vector<int> integer_work(8 * least);
  const auto call = [&](double* work, int reals) {
    int status = 0;
    F77_CALL(dgesdd)
    (job, &a.rows, &a.columns, a.data(), &a.stride, result.values.data(), u.data(), &u.stride,
     vt.data(), &vt.stride, work, &reals, integer_work.data(), &status FCONE);
    require_success("dgesdd", status);
  };
  double reals = 0;
  call(&reals, -1);
  std::vector<double> work(static_cast<std::size_t>(reals));
  call(work.data(), static_cast<int>(reals));
  return result;
}

Spectrum bidiagonal_svd(Device& device, Type type, Band band, bool wants_vectors) {
  const HostStep counted("svd");
  auto order = static_cast<int>(band.order());
  Square u(wants_vectors ? order : 1);
  Square v(u.order);
  std::vector<double> work(3 * u.elements.size() + 8 * band.diagonal.size());
  std::vector<int> integer_work(8 * band.diagonal.size());
  int status = 0;
  F77_CALL(dbdsdc)
  ("U", wants_vectors ? "I" : "N", &order, band.diagonal.data(), band.beside.data(),
   u.elements.data(), &u.order, v.elements.data(), &v.order, nullptr, nullptr, work.data(),
   integer_work.data(), &status FCONE FCONE);
  require_success("dbdsdc", status);
  if (!wants_vectors) return {band.diagonal};
  v.transpose();
  return {band.diagonal, u.uploaded(device, type), v.uploaded(device, type)};
}

Spectrum bidiagonal_part(Device& device, Type type, const Band& band, Index first, Index count,
                         bool wants_left) {
  const HostStep counted("svd");
  int extra = static_cast<int>(first + count < band.order());
  Spectrum result{{band.diagonal.begin() + first, band.diagonal.begin() + first + count}};
  std::vector<double> beside(count);
  std::copy_n(band.beside.begin() + first, count - 1 + extra, beside.begin());
  Square u(count);
  Square v(count + extra);
  int left_rows = wants_left ? u.order : 0;
  int none = 0;
  int status = 0;
  std::vector<double> work(4 * (count + 1));
  F77_CALL(dlasdq)
  ("U", &extra, &u.order, &v.order, &left_rows, &none, result.values.data(), beside.data(),
   v.elements.data(), &v.order, u.elements.data(), &u.order, nullptr, &u.order, work.data(),
   &status FCONE);
  require_success("dlasdq", status);
  v.transpose();
  result.right = v.uploaded(device, type);
  if (wants_left) result.left = u.uploaded(device, type);
  return result;
}

}  // namespace clm::linalg::lapack
