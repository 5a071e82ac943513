#pragma once

#include <algorithm>
#include <cstring>

#include "glue/download.h"
#include "glue/objects.h"
#include "graph/shorthand.h"
#include "optim/objective.h"

// R functions as the optimiser's objective.
namespace clm::glue {

using optim::DeviceVector;
using optim::HostVector;

template <typename Vector>
Vector vector_from_r(SEXP value);

template <>
inline HostVector vector_from_r(SEXP value) {
  return Eigen::Map<const HostVector>(static_cast<const double*>(read_only_data_of(value)),
                                      Rf_xlength(value));
}

template <>
inline DeviceVector vector_from_r(SEXP value) {
  return DeviceVector(flat(from_r<Array>(value)));
}

inline Rcpp::RObject vector_to_r(const HostVector& vector, SEXP names) {
  Rcpp::RObject result(new_vector(REALSXP, vector.size()));
  std::copy_n(vector.data(), vector.size(), REAL(result));
  if (names != R_NilValue) Rf_setAttrib(result, R_NamesSymbol, names);
  return result;
}

inline Rcpp::RObject vector_to_r(const DeviceVector& vector, SEXP names) {
  return to_r(vector.array(), {}, names, R_NilValue);
}

// Whether `par` now holds `vector`. It is overwritten only if the user's functions have not kept
// it.
inline bool reuse(SEXP par, const HostVector& vector) {
  if (par == R_NilValue) return false;
  const std::size_t bytes = bytes_of(Type::float64, vector.size());
  if (std::memcmp(REAL(par), vector.data(), bytes) == 0) return true;
  if (MAYBE_SHARED(par)) return false;
  std::memcpy(REAL(par), vector.data(), bytes);
  return true;
}

inline bool reuse(SEXP /*par*/, const DeviceVector& /*vector*/) { return false; }

// `run` is the environment that optim_run() describes.
template <typename Vector>
class RObjective final : public optim::Objective<Vector> {
 public:
  RObjective(const Rcpp::Environment& run, SEXP names)
      : run_(run),
        names_(names),
        source_(Rcpp::as<bool>(run.get("is_automatic")) ? optim::GradientSource::with_value
                                                        : optim::GradientSource::function) {}

  double value(const Vector& x, optim::Call kind) override {
    return first_number(call(kind == optim::Call::step ? "value" : "probe_value", x));
  }

  Vector gradient(const Vector& x, optim::Call kind) override {
    return vector_from_r<Vector>(
        call(kind == optim::Call::step ? "gradient" : "probe_gradient", x));
  }

  [[nodiscard]] optim::GradientSource gradient_source() const override { return source_; }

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
  optim::GradientSource source_;
};

}  // namespace clm::glue
