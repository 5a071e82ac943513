#include "glue/optim_callable.h"

#include "glue/convert.h"
#include "optim/problem.h"

// After Rcpp, which must be the first to include R's headers.
#include <clmatrix.h>

namespace clm::glue {
namespace {

using optim::HostVector;

class CompiledObjective final : public optim::Objective<HostVector> {
 public:
  CompiledObjective(clmatrix_value* fn, clmatrix_gradient* gr, void* data)
      : value_(fn), gradient_(gr), data_(data) {}

  double value(const HostVector& x, optim::Call call) override {
    double result = NAN;
    protect(call, [&] { result = value_(static_cast<int>(x.size()), x.data(), data_); });
    return result;
  }

  HostVector gradient(const HostVector& x, optim::Call call) override {
    HostVector result = optim::filled_like(x, 0);
    bool has_returned = false;
    protect(call, [&] {
      gradient_(static_cast<int>(x.size()), x.data(), result.data(), data_);
      has_returned = true;
    });
    if (!has_returned) result.setConstant(NAN);
    return result;
  }

  [[nodiscard]] optim::GradientSource gradient_source() const override {
    return optim::GradientSource::with_value;
  }

  // An interrupt goes on to R's handlers, as in R's own optimisers.
  bool absorb_interrupt(const std::exception_ptr& /*exception*/) override { return false; }

 private:
  // An R error would otherwise jump over the solver's destructors. That of a probe is dropped.
  template <typename Body>
  static void protect(optim::Call call, Body body) {
    const auto run = [](void* data) {
      (*static_cast<Body*>(data))();
      return R_NilValue;
    };
    const auto ignore = [](SEXP /*error*/, void* /*data*/) { return R_NilValue; };
    Rcpp::unwindProtect([&] {
      return call == optim::Call::probe ? R_tryCatchError(run, &body, ignore, nullptr) : run(&body);
    });
  }

  clmatrix_value* value_;
  clmatrix_gradient* gradient_;
  void* data_;
};

void require(bool holds, const char* message) {
  if (!holds) fail(ErrorKind::argument, "clmatrix_optim", message);
}

optim::Settings settings_from(const clmatrix_optim_control& control) {
  require(control.gradtol >= 0 && control.maxit >= 0 && control.lmm >= 0,
          "gradtol, maxit and lmm must not be negative");
  optim::Settings settings;
  if (control.gradtol != 0) settings.gradient_tolerance = control.gradtol;
  if (control.maxit != 0) settings.most_iterations = control.maxit;
  if (control.lmm != 0) {
    settings.method = optim::Method::limited_memory;
    settings.remembered_steps = control.lmm;
  }
  if (control.device != 0) {
    settings.device = from_r<Device*>(r_function("device_id")(control.device, "clmatrix_optim"));
  }
  if (control.use_float != 0) settings.type = Type::float32;
  return settings;
}

optim::Problem<HostVector> problem_from(CompiledObjective& objective, const HostVector& start,
                                        const clmatrix_optim_control& control) {
  const auto given_or = [&](const double* values, double otherwise) -> HostVector {
    if (values == nullptr) return optim::filled_like(start, otherwise);
    return Eigen::Map<const HostVector>(values, start.size());
  };
  optim::Problem<HostVector> problem{objective, start, given_or(control.parscale, 1), std::nullopt};
  require(start.allFinite(), "par must be finite");
  require(problem.scale.allFinite() && (problem.scale > 0).all(), "parscale must be positive");
  if (control.lower != nullptr || control.upper != nullptr) {
    problem.bounds = {given_or(control.lower, R_NegInf), given_or(control.upper, R_PosInf)};
    require((problem.bounds->lower <= problem.bounds->upper).all(), "lower must not exceed upper");
  }
  return problem;
}

clmatrix_optim_result optimize(int n, double* par, clmatrix_value* value,
                               clmatrix_gradient* gradient, void* data,
                               const clmatrix_optim_control* given) {
  clmatrix_optim_result summary{};
  guarded([&] {
    require(n > 0 && par != nullptr && value != nullptr && gradient != nullptr,
            "it needs at least one parameter, and both functions");
    const clmatrix_optim_control control = given != nullptr ? *given : clmatrix_optim_control{};
    CompiledObjective objective(value, gradient, data);
    Eigen::Map<HostVector> x(par, n);
    const auto result = minimize(problem_from(objective, x, control), settings_from(control));
    x = result.x;
    const optim::Verdict verdict = optim::verdict_of(result.stop);
    summary = {result.value,
               verdict.code,
               verdict.message,
               static_cast<int>(result.history.size() - 1),
               static_cast<int>(result.evaluations),
               static_cast<int>(result.gradient_evaluations)};
    return R_NilValue;
  });
  return summary;
}

}  // namespace

void register_optim_callable() {
  register_callable<clmatrix_optim_function>(CLMATRIX_OPTIM_NAME, optimize);
}

}  // namespace clm::glue
