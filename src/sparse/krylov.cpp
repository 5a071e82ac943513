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
  const KrylovRun& run;
  bool is_weighted;
};

struct Jacobi {
  const Array& weights;
  void apply(Vector& x) const { x.weigh(weights); }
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

static Vector prod(const clm::sparse::Operator& a, Vector x) {
  if (a.is_weighted) x.weigh(*a.run.weights);
  return x.like(clm::sparse::stored(a.run.multiply(x.array())));
}

static double inner_prod(const Vector& x, const Vector& y) {
  return clm::sparse::dot(x.array(), y.array());
}

static double norm_2(const Vector& x) { return x.norm(); }

namespace detail {

// The general forms of these would wait for the device at every element or reflection.
static void gmres_copy_helper(const Vector& from, Vector& to, std::size_t /*rest*/,
                              std::size_t first) {
  to.copy_tail(from, first);
}

static void gmres_copy_helper(const Vector& from, std::vector<double>& to, std::size_t count) {
  from.copy_to(to.data(), 0, count);
}

static void gmres_householder_reflect(Vector& x, const Vector& normal, double beta) {
  x.reflect(normal, beta);
}

}  // namespace detail
}  // namespace linalg
}  // namespace viennacl

#define VIENNACL_WITH_OPENCL
#define RCPP_NO_MODULES
#define RCPP_NO_SUGAR
#include <viennacl/linalg/bicgstab.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/gmres.hpp>

namespace clm::sparse {
namespace {

template <typename Tag, typename Preconditioner>
void run_solver(const Operator& a, const Vector& b, const Tag& tag,
                const Preconditioner& preconditioner) {
  struct Watched {
    const Operator& a;
    const Tag& tag;
  } watched{a, tag};
  bool (*monitor)(const Vector&, double, void*) = [](const Vector& x, double estimate, void* data) {
    const auto& seen = *static_cast<const Watched*>(data);
    Vector solution = x;
    if (seen.a.is_weighted) solution.weigh(*seen.a.run.weights);
    return seen.a.run.monitor(solution.array(), estimate, static_cast<Index>(seen.tag.iters()));
  };
  viennacl::linalg::detail::solve_impl(a, b, tag, preconditioner, monitor, &watched);
}

}  // namespace

void iterate(const KrylovRun& run, const Array& target) {
  using namespace viennacl::linalg;
  const auto most =
      static_cast<unsigned>(std::min<Index>(run.most_iterations, std::numeric_limits<int>::max()));
  KrylovSpace space{Reflections(target, run.method == Method::gmres ? most : 0),
                    run.method == Method::bicgstab ? least_bicgstab_norm : 0};
  const Vector b(space, stored(target));
  // From the right, so that these two estimate the residual of the system itself.
  const Operator weighted{run, run.weights.has_value()};
  if (run.method == Method::bicgstab) {
    run_solver(weighted, b, bicgstab_tag(0, most, most), no_precond());
  } else if (run.method == Method::gmres) {
    run_solver(weighted, b, gmres_tag(run.reduction, most, most), no_precond());
  } else if (run.weights) {
    run_solver({run, false}, b, cg_tag(0, most), Jacobi{*run.weights});
  } else {
    run_solver({run, false}, b, cg_tag(0, most), no_precond());
  }
}

}  // namespace clm::sparse
