// The exports for R/optim.R, which has checked the arguments and checks what the functions return.
#include <type_traits>

#include "glue/download.h"
#include "glue/optim_objective.h"
#include "optim/differences.h"
#include "optim/hessian.h"
#include "optim/problem.h"

namespace clm::glue {
namespace {

template <typename Value>
std::optional<Value> optional_field(const Rcpp::List& list, const char* name) {
  if (!list.containsElementNamed(name) || Rf_isNull(list[name]) != 0) return std::nullopt;
  return from_r<Value>(list[name]);
}

// R/optim-matrix.R describes the list.
optim::InverseHessian inverse_hessian_from(SEXP matrix, Type type) {
  // Adopting one that is still in R's memory would open a device.
  const bool is_in_r = TYPEOF(matrix) == REALSXP && resident_in(matrix) == nullptr;
  if (is_device_object(matrix) && (!is_in_r || is_split(matrix))) return {from_r<Array>(matrix)};
  if (TYPEOF(matrix) != VECSXP) {
    return {Array::on_host(read_only_data_of(matrix), Layout::r, type, shape_of(matrix))};
  }
  const Rcpp::List parts(matrix);
  return {from_r<Array>(parts["diagonal"]), optional_field<Array>(parts, "terms"),
          from_r<double>(parts["scale"])};
}

Rcpp::RObject inverse_hessian_to_r(const optim::InverseHessian& matrix) {
  if (matrix.is_dense()) {
    if (matrix.base.node()->device_if_placed() != nullptr) return to_r(matrix.expanded());
    return matrix.base.type() == Type::float64 ? download({matrix.base}) : to_r(matrix.base);
  }
  const Rcpp::RObject diagonal(to_r(matrix.base));
  const Rcpp::RObject terms(matrix.terms ? to_r(*matrix.terms) : R_NilValue);
  using Rcpp::Named;
  return Rcpp::wrap(Rcpp::List::create(Named("diagonal") = diagonal, Named("terms") = terms,
                                       Named("scale") = matrix.scale));
}

SEXP expand_inverse_hessian(SEXP parts) {
  return to_r(inverse_hessian_from(parts, Type::float64).expanded());
}
EXPORT_TO_R(expand_inverse_hessian);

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

std::optional<HostVector> difference_steps(const Rcpp::List& vectors) {
  if (!vectors.containsElementNamed("steps")) return std::nullopt;
  return vector_from_r<HostVector>(vectors["steps"]);
}

// A call's arguments as the optimiser takes them. `vectors` holds parscale and any bounds, each of
// the same kind as `par`, and any steps for finite differences.
template <typename Vector>
class Task {
 public:
  Task(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors, const Rcpp::List& control)
      : objective_(run, names_of(par)),
        settings_(settings_from(control)),
        start_(vector_from_r<Vector>(par)),
        scale_(vector_from_r<Vector>(vectors["parscale"])) {
    if (vectors.containsElementNamed("lower")) {
      bounds_ = {vector_from_r<Vector>(vectors["lower"]), vector_from_r<Vector>(vectors["upper"])};
    }
    if constexpr (std::is_same_v<Vector, HostVector>) {
      if (run.get("gradient") != R_NilValue) return;
      differences_.emplace(objective_, optim::box_of(bounds_, start_.size()), scale_,
                           difference_steps(vectors), settings_.epsilon());
    }
  }

  [[nodiscard]] const optim::Settings& settings() const { return settings_; }
  optim::Differences& differences() { return differences_.value(); }

  optim::Problem<Vector> problem() {
    if constexpr (std::is_same_v<Vector, HostVector>) {
      if (differences_) return {*differences_, start_, scale_, bounds_};
    }
    return {objective_, start_, scale_, bounds_};
  }

 private:
  RObjective<Vector> objective_;
  optim::Settings settings_;
  Vector start_;
  Vector scale_;
  std::optional<optim::Bounds<Vector>> bounds_;
  std::optional<optim::Differences> differences_;
};

template <typename Vector>
Rcpp::List optimize_vector(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                           const Rcpp::List& control) {
  SEXP names = names_of(par);
  Task<Vector> task(par, run, vectors, control);
  optim::Settings settings = task.settings();
  if (SEXP matrix = control["inverse_hessian"]; matrix != R_NilValue) {
    settings.inverse_hessian = inverse_hessian_from(matrix, settings.type);
  }
  const optim::Result<Vector> result = optim::minimize(task.problem(), settings);
  run.assign("has_point", false);

  const optim::Verdict verdict = optim::verdict_of(result.stop);
  Rcpp::RObject inverse_hessian;
  if (result.inverse_hessian) inverse_hessian = inverse_hessian_to_r(*result.inverse_hessian);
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

Rcpp::List optimize(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                    const Rcpp::List& control) {
  return is_device_object(par) ? optimize_vector<DeviceVector>(par, run, vectors, control)
                               : optimize_vector<HostVector>(par, run, vectors, control);
}
EXPORT_TO_R(optimize);

Rcpp::List difference_hessian(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                              const Rcpp::List& control) {
  const auto of = [&](auto&& task) {
    return optim::hessian_of(task.problem(), task.settings(), difference_steps(vectors));
  };
  const optim::Hessian hessian = is_device_object(par)
                                     ? of(Task<DeviceVector>(par, run, vectors, control))
                                     : of(Task<HostVector>(par, run, vectors, control));
  const HostVector values =
      Eigen::Map<const HostVector>(hessian.matrix.data(), hessian.matrix.size());
  return Rcpp::List::create(Rcpp::Named("values") = vector_to_r(values, R_NilValue),
                            Rcpp::Named("error") = hessian.error);
}
EXPORT_TO_R(difference_hessian);

Rcpp::List difference_gradient(SEXP par, const Rcpp::Environment& run, const Rcpp::List& vectors,
                               const Rcpp::List& control) {
  Task<HostVector> task(par, run, vectors, control);
  const auto estimate = task.differences().estimate_at(vector_from_r<HostVector>(par));
  return Rcpp::List::create(Rcpp::Named("gradient") = vector_to_r(estimate.gradient, R_NilValue),
                            Rcpp::Named("error") = vector_to_r(estimate.error, R_NilValue));
}
EXPORT_TO_R(difference_gradient);

// An object that keeps the environment `value` alive. R saves a weak reference as an empty one, so
// the holder is saved with its value only if `is_saved`.
SEXP new_holder(SEXP value, bool is_saved) {
  const Rcpp::Shield<SEXP> holder(
      R_MakeExternalPtr(nullptr, R_NilValue, is_saved ? value : R_NilValue));
  if (!is_saved) R_SetExternalPtrTag(holder, R_MakeWeakRef(holder, value, R_NilValue, FALSE));
  return holder;
}
EXPORT_TO_R(new_holder);

SEXP held_value(SEXP holder) {
  if (TYPEOF(holder) != EXTPTRSXP) return R_NilValue;
  SEXP weak = R_ExternalPtrTag(holder);
  return TYPEOF(weak) == WEAKREFSXP ? R_WeakRefValue(weak) : R_ExternalPtrProtected(holder);
}
EXPORT_TO_R(held_value);

}  // namespace
}  // namespace clm::glue
