// Exports for R/gradient.R.
#include "glue/autodiff.h"

#include <algorithm>

#include "autodiff/derivatives.h"
#include "glue/download.h"
#include "glue/labels.h"
#include "glue/parts.h"
#include "graph/recording.h"
#include "graph/shorthand.h"

namespace clm::glue {

Array value_of_fn(const Rcpp::Environment& frame) {
  const Rcpp::Shield<SEXP> call(Rf_lang2(Rf_install("fn"), Rf_install("x")));
  const Rcpp::RObject result(Rcpp::Rcpp_fast_eval(call, frame));
  if (is_device_object(result)) return from_r<Array>(result);
  const double number = first_number(result);
  return Array::on_host(&number, Layout::r, Type::float64, {});
}

namespace {

using autodiff::Zeros;
using Rcpp::Named;

// Calls `fn(x)` in `frame`, with a traced array in the likeness of `x`.
autodiff::Function function_in(const Rcpp::Environment& frame, SEXP x) {
  return [frame, x](const Array& traced) {
    frame.assign("x", Rcpp::RObject(to_r_like(traced, x)));
    return value_of_fn(frame);
  };
}

// The one number that a function gave. Where it is missing, or an infinite constant, the function
// is not defined and has no derivatives.
class Value {
 public:
  explicit Value(const autodiff::Differentiated& found)
      : value_(found.value.reshaped({})), is_constant_(found.is_constant) {
    if (!is_followed(value_)) number_ = value_.number();
  }

  [[nodiscard]] Rcpp::RObject for_r() const {
    return number_ ? Rf_ScalarReal(*number_) : to_r(value_);
  }

  [[nodiscard]] Array if_defined(const Array& derivative) const {
    const Array unknown = number_like(R_NaN, derivative);
    if (number_) {
      return (is_constant_ ? std::isfinite(*number_) : !std::isnan(*number_)) ? derivative
                                                                              : unknown;
    }
    const Array is_defined =
        is_constant_ ? apply("is.finite", {value_}) : apply("!", {apply("is.na", {value_})});
    return apply("ifelse", {is_defined, derivative, unknown}, derivative.shape());
  }

 private:
  Array value_;
  bool is_constant_;
  std::optional<double> number_;
};

Rcpp::RObject labelled_as(const Array& gradient, SEXP x) {
  return to_r(gradient, {}, names_of(x), dimnames_of(x));
}

Rcpp::List gradient(SEXP x, const Rcpp::Environment& frame, bool zeros_matter) {
  const auto found = autodiff::gradient(from_r<Array>(x), function_in(frame, x),
                                        zeros_matter ? Zeros::matter : Zeros::are_ignored);
  const Value value(found);
  return Rcpp::List::create(Named("value", value.for_r()),
                            Named("gradient", labelled_as(value.if_defined(found.derivative), x)));
}
EXPORT_TO_R(gradient);

// Both stay on the device, in the type of `x`. The gradient does not depend on the value, so it can
// be had without that, and means nothing where that is not finite. A chain is right
// whatever the error of a gradient, and almost never meets an exact 0.
Rcpp::List bare_gradient(SEXP x, const Rcpp::Environment& frame) {
  const auto [value, slopes, is_constant] =
      autodiff::gradient(from_r<Array>(x), function_in(frame, x), Zeros::are_ignored);
  const Array number = value.host_bytes() == nullptr
                           ? cast(value, slopes.type())
                           : Array::constant(value.number(), slopes.type(), {}, &slopes.device());
  return Rcpp::List::create(Named("value", Rcpp::RObject(to_r(flat(number)))),
                            Named("gradient", Rcpp::RObject(to_r(flat(slopes)))));
}
EXPORT_TO_R(bare_gradient);

Rcpp::List hessian(SEXP x, const Rcpp::Environment& frame) {
  const auto [found, matrix] = autodiff::hessian(from_r<Array>(x), function_in(frame, x));
  const Value value(found);
  return Rcpp::List::create(Named("value", value.for_r()),
                            Named("gradient", labelled_as(value.if_defined(found.derivative), x)),
                            Named("hessian", Rcpp::RObject(to_r(value.if_defined(matrix)))));
}
EXPORT_TO_R(hessian);

// `fn` must give a device object. The row of a missing element is NaN.
Rcpp::List jacobian(SEXP x, const Rcpp::Environment& frame) {
  const auto found = autodiff::jacobian(from_r<Array>(x), function_in(frame, x));
  const Array& matrix = found.derivative;
  const Array value = flat(found.value);
  const Array defined =
      matrix.length() == 0
          ? matrix
          : apply("ifelse", {apply("is.na", {value}), number_like(R_NaN, matrix), matrix},
                  matrix.shape());
  return Rcpp::List::create(Named("value", Rcpp::RObject(to_r(value))),
                            Named("jacobian", Rcpp::RObject(to_r(defined))));
}
EXPORT_TO_R(jacobian);

bool is_being_traced(SEXP x) {
  const Resident* resident = any_resident_in(x);
  if (resident == nullptr) return false;
  const std::vector<Array> arrays = resident->arrays();
  return std::any_of(arrays.begin(), arrays.end(), [](const Array& y) { return is_traced(y); });
}
EXPORT_TO_R(is_being_traced);

bool is_tracing() { return Tracer::active != nullptr; }
EXPORT_TO_R(is_tracing);

SEXP without_derivative(SEXP x) {
  if (!is_being_traced(x)) return x;
  const Untraced untraced;
  const Array values = alias(from_r<Array>(x));
  return to_r_like(has_dim(values.shape()) ? values : flat(values), x);
}
EXPORT_BY_PARTS(without_derivative, 0);

bool is_same_array(const Array& x, const Array& y) { return x.node() == y.node(); }
EXPORT_TO_R(is_same_array);

}  // namespace
}  // namespace clm::glue
