#include "sparse/krylov.h"

#include <algorithm>
#include <limits>

#include "sparse/krylov_vector.h"

namespace clm::sparse {
namespace {

using Vector = KrylovVector;

// Where its first half step is exact, as on a diagonal matrix, ViennaCL's BiCGStab divides 0 by the
// square of a norm of 0. With this as the least norm, the second half step is 0 and not NaN.
constexpr double least_bicgstab_norm = 1e-150;

struct Operator {
  const Multiply& multiply;
};

struct Inverse {
  const Preconditioner& preconditioner;

  void apply(Vector& x) const {
    if (preconditioner.weights) {
      x.weigh(*preconditioner.weights);
    } else {
      x = x.like(preconditioner.apply(x.array()));
    }
  }
};

}  // namespace
}  // namespace clm::sparse

// ViennaCL calls these by their full names, so they must come before its templates.
namespace viennacl {
namespace traits {
static void clear(clm::sparse::Vector& x) { x.clear(); }
}  // namespace traits

namespace linalg {

using clm::sparse::Vector;

static Vector prod(const clm::sparse::Operator& a, const Vector& x) {
  return x.like(clm::sparse::stored(a.multiply(x.array())));
}

static double inner_prod(const Vector& x, const Vector& y) {
  return clm::sparse::dot(x.array(), y.array());
}

static double norm_2(const Vector& x) { return x.norm(); }

}  // namespace linalg
}  // namespace viennacl

#define VIENNACL_WITH_OPENCL
#define RCPP_NO_MODULES
#define RCPP_NO_SUGAR
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/detail/ilu/ilu0.hpp>

namespace clm::sparse {
namespace {

template <typename Tag, typename Inverse>
void run_solver(const Operator& a, const Vector& b, const Tag& tag, const Inverse& inverse,
                const Monitor& monitor) {
  struct Watched {
    const Monitor& monitor;
    const Tag& tag;
  } watched{monitor, tag};
  bool (*report)(const Vector&, double, void*) = [](const Vector& x, double estimate, void* data) {
    const auto& seen = *static_cast<const Watched*>(data);
    return seen.monitor(x.array(), estimate, static_cast<Index>(seen.tag.iters()));
  };
  viennacl::linalg::detail::solve_impl(a, b, tag, inverse, report, &watched);
}

unsigned narrow(Index count) {
  return static_cast<unsigned>(std::min<Index>(count, std::numeric_limits<int>::max()));
}

}  // namespace

void run_cg(const Multiply& multiply, const Preconditioner& preconditioner, const Array& target,
            Index most_iterations, const Monitor& monitor) {
  const viennacl::linalg::cg_tag tag(0, narrow(most_iterations));
  run_solver({multiply}, {stored(target), 0}, tag, Inverse{preconditioner}, monitor);
}

void run_bicgstab(const Multiply& multiply, const Array& target, Index most_iterations,
                  const Monitor& monitor) {
  const viennacl::linalg::bicgstab_tag tag(0, narrow(most_iterations), narrow(most_iterations));
  run_solver({multiply}, {stored(target), least_bicgstab_norm}, tag, viennacl::linalg::no_precond(),
             monitor);
}

void factorise_without_fill(HostRows& a) {
  viennacl::compressed_matrix<double> matrix{viennacl::context(viennacl::MAIN_MEMORY)};
  matrix.set(a.starts.data(), a.columns.data(), a.values.data(), a.rows(), a.rows(), a.entries());
  viennacl::linalg::precondition(matrix, viennacl::linalg::ilu0_tag());
  std::copy_n(viennacl::linalg::host_based::detail::extract_raw_pointer<double>(matrix.handle()),
              a.entries(), a.values.data());
}

}  // namespace clm::sparse
