// Exports for R/gradient.R.
#include <algorithm>

#include "autodiff/tape.h"
#include "glue/download.h"
#include "glue/labels.h"
#include "graph/shorthand.h"

namespace clm::glue {
namespace {

// Calls `fn(x)` in `frame`, with `x` traced. It must give one number, on the device or not.
Rcpp::List differentiate(SEXP x, Rcpp::Environment frame) {
  const auto [value, gradient] =
      autodiff::differentiate(from_r<Array>(x), [&](const Array& traced) {
        frame.assign("x", Rcpp::RObject(to_r_like(traced, x)));
        const Rcpp::Shield<SEXP> call(Rf_lang2(Rf_install("fn"), Rf_install("x")));
        const Rcpp::RObject result(Rcpp::Rcpp_fast_eval(call, frame));
        if (is_device_object(result)) return from_r<Array>(result);
        const double number = first_number(result);
        return Array::on_host(&number, Layout::r, Type::float64, {});
      });
  const double number = value.number();
  // An infinite constant, too, says that the function is not defined there.
  const bool is_defined = value.node()->trace() != 0 ? !std::isnan(number) : std::isfinite(number);
  const Rcpp::RObject slopes(
      to_r(is_defined ? gradient : number_like(R_NaN, gradient), {}, names_of(x), dimnames_of(x)));
  return Rcpp::List::create(Rcpp::Named("value", number), Rcpp::Named("gradient", slopes));
}
EXPORT_TO_R(differentiate);

bool is_being_traced(SEXP x) {
  const Resident* resident = resident_in(x);
  return resident != nullptr && std::any_of(resident->pieces.begin(), resident->pieces.end(),
                                            [](const Array& piece) { return is_traced(piece); });
}
EXPORT_TO_R(is_being_traced);

bool is_tracing() { return Tracer::active != nullptr; }
EXPORT_TO_R(is_tracing);

SEXP without_derivative(SEXP x) {
  if (!is_being_traced(x)) return x;
  const Untraced untraced;
  const Array values = detached(from_r<Array>(x));
  return to_r_like(has_dim(values.shape()) ? values : flat(values), x);
}
EXPORT_TO_R(without_derivative);

bool is_same_array(const Array& x, const Array& y) { return x.node() == y.node(); }
EXPORT_TO_R(is_same_array);

}  // namespace
}  // namespace clm::glue
