// Exports for R/optim-random.R.
#include <cmath>

#include "glue/autodiff.h"
#include "glue/objects.h"
#include "laplace/approximation.h"
#include "linalg/matrices.h"

namespace clm::glue {
namespace {

using Handle = Rcpp::XPtr<laplace::Approximation>;

Rcpp::NumericVector numbers_of(const Array& x) {
  const std::vector<double> values = linalg::on_host(x);
  return {values.begin(), values.end()};
}

Array uploaded_for(const Handle& approximation, SEXP numbers) {
  return from_host(numbers, approximation->type(), shape_of(numbers), approximation->device());
}

SEXP new_laplace(const Array& effects) { return Handle(new laplace::Approximation(effects)); }
EXPORT_TO_R(new_laplace);

// The `fn` of `frame` takes a list of the effects and the parameters. If there is no value, the
// result is a string that says why.
SEXP laplace_value(SEXP handle, SEXP parameters, const Rcpp::Environment& frame) {
  const Handle approximation(handle);
  const auto joint = [&](const laplace::Point& point) {
    const Rcpp::RObject effects(to_r(point.effects));
    frame.assign("x", Rcpp::List::create(effects, Rcpp::RObject(to_r(point.parameters))));
    return value_of_fn(frame);
  };
  const double value = approximation->value(joint, uploaded_for(approximation, parameters));
  return std::isnan(value) ? Rf_mkString(approximation->failure().c_str()) : Rf_ScalarReal(value);
}
EXPORT_TO_R(laplace_value);

Rcpp::NumericVector laplace_gradient(SEXP handle) { return numbers_of(Handle(handle)->gradient()); }
EXPORT_TO_R(laplace_gradient);

SEXP laplace_modes(SEXP handle) { return to_r(Handle(handle)->modes()); }
EXPORT_TO_R(laplace_modes);

Rcpp::List laplace_sparsity(SEXP handle) {
  using Form = laplace::Factor::Form;
  const auto [form, nonzeros, colours] = Handle(handle)->sparsity();
  const char* name = form == Form::groups ? "groups" : form == Form::dense ? "dense" : "sparse";
  return Rcpp::List::create(Rcpp::Named("form", name),
                            Rcpp::Named("nonzeros", static_cast<double>(nonzeros)),
                            Rcpp::Named("sweeps", colours));
}
EXPORT_TO_R(laplace_sparsity);

Rcpp::NumericVector laplace_variances(SEXP handle) {
  return numbers_of(Handle(handle)->variances());
}
EXPORT_TO_R(laplace_variances);

Rcpp::NumericVector laplace_sensitivities(SEXP handle) {
  return numbers_of(Handle(handle)->sensitivities());
}
EXPORT_TO_R(laplace_sensitivities);

Rcpp::NumericVector laplace_covariances_times(SEXP handle, SEXP matrix) {
  const Handle approximation(handle);
  return numbers_of(approximation->covariances_times(uploaded_for(approximation, matrix)));
}
EXPORT_TO_R(laplace_covariances_times);

}  // namespace
}  // namespace clm::glue
