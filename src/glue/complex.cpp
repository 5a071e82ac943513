// Exports for R/complex.R.
#include "fourier/complex.h"

#include "glue/operands.h"
#include "glue/parts.h"

namespace clm::glue {
namespace {

using fourier::Complex;

EXPORT_TO_R(from_parts);

// A device object of any type.
SEXP as_complex(SEXP x) { return complex_like(complex_operands("as.complex", {x}).front(), x); }
EXPORT_TO_R(as_complex);

SEXP complex_total(const Complex& z, SEXP name, SEXP na_rm) {
  const bool remove_missing = flag_of(na_rm, from_r<std::string_view>(name), "na.rm");
  const Complex result = total(z, from_r<Reducer>(name), remove_missing);
  return to_r(Resident::of(result), {}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(complex_total);

SEXP complex_running(SEXP z, Reducer reducer) {
  return to_r(Resident::of(running(from_r<Complex>(z), reducer)), {}, names_of(z), R_NilValue);
}
EXPORT_TO_R(complex_running);

}  // namespace
}  // namespace clm::glue
