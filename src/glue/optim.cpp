// The export for R/optim.R, which has checked the arguments and checks what the functions return.
#include <algorithm>
#include <cstring>

#include "glue/objects.h"
#include "optim/problem.h"

namespace clm::glue {
namespace {

using optim::DeviceVector;
using optim::HostVector;

template <typename Vector>
Vector vector_from_r(SEXP value);

template <>
HostVector vector_from_r(SEXP value) {
  return Eigen::Map<const HostVector>(static_cast<const double*>(read_only_data_of(value)),
                                      Rf_xlength(value));
}

template <>
DeviceVector vector_from_r(SEXP value) {
  const auto array = from_r<Array>(value);
  return DeviceVector(array.reshaped(Shape::vector(array.length())));
}

Rcpp::RObject vector_to_r(const HostVector& vector, SEXP names) {
  Rcpp::RObject result(new_vector(REALSXP, vector.size()));
  std::copy_n(vector.data(), vector.size(), REAL(result));
  if (names != R_NilValue) Rf_setAttrib(result, R_NamesSymbol, names);
  return result;
}

Rcpp::RObject vector_to_r(const DeviceVector& vector, SEXP names) {
  return to_r(vector.array(), {}, names, R_NilValue);
}

// Whether `par` now holds `vector`. It is overwritten only if the user's functions have not kept
// it.
bool reuse(SEXP par, const HostVector& vector) {
  if (par == R_NilValue) return false;
  const std::size_t bytes = bytes_of(Type::float64, vector.size());
  if (std::memcmp(REAL(par), vector.data(), bytes) == 0) return true;
  if (MAYBE_SHARED(par)) return false;
  std::memcpy(REAL(par), vector.data(), bytes);
  return true;
}

bool reuse(SEXP /*par*/, const DeviceVector& /*vector*/) { return false; }

// `run` is the environment that run_optimizer() describes.
template <typename Vector>
class RObjective final : public optim::Objective<Vector> {
 public:
  RObjective(const Rcpp::Environment& run, SEXP names) : run_(run), names_(names) {}

  double value(const Vector& x) override { return Rf_asReal(call("value", x)); }

  Vector gradient(const Vector& x) override { return vector_from_r<Vector>(call("gradient", x)); }

  std::optional<Vector> gradient_error(const Vector& x) override {
    if (run_.get("gradient_error") == R_NilValue) return std::nullopt;
    return vector_from_r<Vector>(call("gradient_error", x));
  }

  bool refine_gradient(const Vector& x) override {
    return run_.get("refine") != R_NilValue && Rcpp::as<bool>(call("refine", x));
  }

  void observe(const optim::Progress& progress) override {
    if (progress.iteration == 0) run_.assign("has_point", true);
    if (run_.get("report") == R_NilValue) return;
    Rcpp::Function(run_.get("report"))(progress.iteration, progress.value, progress.gradient_size,
                                       progress.evaluations);
  }

  bool absorb_interrupt(const std::exception_ptr& exception) override {
    try {
      std::rethrow_exception(exception);
    } catch (const Rcpp::LongjumpException& jump) {
      if (!Rcpp::as<bool>(run_.get("interrupted"))) return false;
      R_ReleaseObject(jump.token);
      return true;
    }
  }

 private:
  // By name, so that a traceback shows neither the function's text nor all the parameters.
  Rcpp::RObject call(const char* function, const Vector& x) {
    if (!reuse(run_.get("par"), x)) run_.assign("par", vector_to_r(x, names_));
    const Rcpp::Shield<SEXP> expression(Rf_lang2(Rf_install(function), Rf_install("par")));
    return Rcpp::Rcpp_fast_eval(expression, run_);
  }

  Rcpp::Environment run_;
  SEXP names_;
};

template <typename Value>
std::optional<Value> optional_field(const Rcpp::List& list, const char* name) {
  if (!list.containsElementNamed(name) || Rf_isNull(list[name]) != 0) return std::nullopt;
  return from_r<Value>(list[name]);
}

optim::Settings settings_from(const Rcpp::List& control) {
  optim::Settings settings;
  settings.method = choose<optim::Method>(
      control["method"], "method",
      {{"BFGS", optim::Method::bfgs}, {"L-BFGS", optim::Method::limited_memory}});
  settings.scaling = choose<optim::Scaling>(
      control["scaling"], "control$scaling",
      {{"adaptive", optim::Scaling::adaptive}, {"none", optim::Scaling::none}});
  settings.most_iterations =
      optional_field<Index>(control, "maxit").value_or(settings.most_iterations);
  settings.remembered_steps =
      optional_field<Index>(control, "lmm").value_or(settings.remembered_steps);
  settings.value_scale = from_r<double>(control["fnscale"]);
  settings.gradient_tolerance = optional_field<double>(control, "gradtol");
  settings.relative_tolerance = optional_field<double>(control, "reltol");
  settings.target_value = optional_field<double>(control, "abstol");
  settings.type = from_r<Type>(control["type"]);
  settings.device = optional_field<Device*>(control, "device").value_or(nullptr);
  if (SEXP matrix = control["inverse_hessian"]; matrix != R_NilValue) {
    settings.inverse_hessian =
        is_device_object(matrix)
            ? from_r<Array>(matrix)
            : Array::on_host(read_only_data_of(matrix), Layout::r, settings.type, shape_of(matrix));
  }
  return settings;
}

Rcpp::List history_to_r(const std::vector<optim::Progress>& history) {
  const auto column = [&](auto field) {
    std::vector<double> values;
    values.reserve(history.size());
    for (const optim::Progress& row : history) values.push_back(static_cast<double>(row.*field));
    return values;
  };
  using Rcpp::Named;
  return Rcpp::List::create(Named("iteration") = column(&optim::Progress::iteration),
                            Named("value") = column(&optim::Progress::value),
                            Named("gradient") = column(&optim::Progress::gradient_size),
                            Named("evaluations") = column(&optim::Progress::evaluations));
}

template <typename Vector>
Rcpp::List optimize_vector(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                           const Rcpp::List& control) {
  SEXP names = names_of(par);
  RObjective<Vector> objective(run, names);
  optim::Problem<Vector> problem{objective, vector_from_r<Vector>(par),
                                 vector_from_r<Vector>(vectors["parscale"]), std::nullopt};
  if (vectors.containsElementNamed("lower")) {
    problem.bounds = {vector_from_r<Vector>(vectors["lower"]),
                      vector_from_r<Vector>(vectors["upper"])};
  }
  const optim::Result<Vector> result = optim::minimize(problem, settings_from(control));
  run.assign("has_point", false);

  const optim::Verdict verdict = optim::verdict_of(result.stop);
  Rcpp::RObject inverse_hessian;
  if (result.inverse_hessian) inverse_hessian = to_r(*result.inverse_hessian);
  using Rcpp::Named;
  return Rcpp::List::create(
      Named("par") = vector_to_r(result.x, names), Named("value") = result.value,
      Named("counts") = Rcpp::IntegerVector::create(
          Named("function") = static_cast<int>(result.evaluations),
          Named("gradient") = static_cast<int>(result.gradient_evaluations)),
      Named("convergence") = verdict.code, Named("message") = verdict.message,
      Named("gradient") = vector_to_r(result.gradient, names),
      Named("iterations") = static_cast<int>(result.history.size() - 1),
      Named("inverse_hessian") = inverse_hessian, Named("history") = history_to_r(result.history));
}

// `vectors` holds parscale and any bounds, each of the same kind as `par`.
Rcpp::List optimize(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                    const Rcpp::List& control) {
  return is_device_object(par) ? optimize_vector<DeviceVector>(par, run, vectors, control)
                               : optimize_vector<HostVector>(par, run, vectors, control);
}
EXPORT_TO_R(optimize);

}  // namespace
}  // namespace clm::glue
