#include "glue/parts.h"

#include <algorithm>

#include "graph/shorthand.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

// Whether R makes both parts missing when it makes a missing integer or logical complex. That
// depends on its version.
bool spreads_missing() {
  static const bool answer = ISNAN(Rf_asComplex(Rf_ScalarLogical(NA_LOGICAL)).i);
  return answer;
}

// Logical, so that it has no say in the type of a result.
Array imaginary_part(const Array& x) {
  Array zero = Array::constant(0, Type::logical, x.shape(), x.node()->device_if_placed());
  if (is_real(x.type()) || !spreads_missing()) return zero;
  return apply("ifelse", {apply("is.na", {x}), Array::constant(NA_REAL, Type::logical), zero});
}

// With its attributes. What is no number is left for the operation to refuse.
SEXP part_of(SEXP value, Part part) {
  if (holds_complex(value)) {
    const auto z = from_r<fourier::Complex>(value);
    return object_like({{part == Part::real ? z.real : z.imaginary}}, value);
  }
  if (TYPEOF(value) != CPLXSXP && part == Part::real) return value;
  if (is_device_object(value)) return object_like({{imaginary_part(from_r<Array>(value))}}, value);
  if (Rf_isObject(value) != 0) {
    fail(ErrorKind::unsupported, "complex", "complex numbers on the device do not combine with ",
         "objects of other classes; call as.vector() first");
  }
  if (TYPEOF(value) != CPLXSXP && (value == R_NilValue || !is_plain_data(value))) return value;
  if (TYPEOF(value) == REALSXP && XLENGTH(value) > 1) {
    return object_like({{Array::constant(0, Type::logical, shape_of(value))}}, value);
  }
  const Rcpp::Shield<SEXP> numbers(
      Rcpp::unwindProtect([&] { return Rf_coerceVector(value, CPLXSXP); }));
  const Rcpp::Shield<SEXP> values(part_on_host(numbers, part));
  SHALLOW_DUPLICATE_ATTRIB(values, value);
  return values;
}

SEXP part_of_each(SEXP value, Part part) {
  if (TYPEOF(value) != VECSXP) return part_of(value, part);
  const Rcpp::Shield<SEXP> list(Rf_shallow_duplicate(value));
  for (R_xlen_t i = 0; i < XLENGTH(list); ++i) {
    SET_VECTOR_ELT(list, i, part_of(VECTOR_ELT(value, i), part));
  }
  return list;
}

}  // namespace

SEXP part_on_host(SEXP vector, Part part) {
  const auto* numbers = static_cast<const Rcomplex*>(read_only_data_of(vector));
  SEXP values = new_vector(REALSXP, XLENGTH(vector));
  std::transform(numbers, numbers + XLENGTH(vector), REAL(values),
                 [&](const Rcomplex& z) { return part == Part::real ? z.r : z.i; });
  return values;
}

SEXP complex_like(const fourier::Complex& z, SEXP model) {
  return to_r(Resident::of(z), {model}, names_of(model), dimnames_of(model), dim_attribute(model));
}

std::vector<fourier::Complex> complex_operands(std::string_view operation,
                                               const std::vector<SEXP>& values) {
  Rcpp::List parts(2 * values.size());
  for (R_xlen_t i = 0; i < parts.size(); ++i) {
    parts[i] = part_of(values[i / 2], i % 2 == 0 ? Part::real : Part::imaginary);
  }
  const std::vector<Array> arrays = operands_of(operation, elements_of(parts));
  const Type type = real_type(arrays);
  std::vector<fourier::Complex> operands;
  for (std::size_t i = 0; i < arrays.size(); i += 2) {
    operands.push_back(
        {cast(arrays[i], type), cast(arrays[i + 1], type).reshaped(arrays[i].shape())});
  }
  return operands;
}

SEXP from_parts(SEXP real, SEXP imaginary) {
  if (!is_device_object(real) && !is_device_object(imaginary)) {
    const Rcpp::RObject numbers(Rcpp::Function("complex", R_BaseEnv)(0, real, imaginary));
    SHALLOW_DUPLICATE_ATTRIB(numbers, real);
    return numbers;
  }
  const std::vector<Array> parts = operands_of("complex", {real, imaginary});
  const Type type = is_real(parts[0].type()) ? parts[0].type() : real_type(parts);
  const Shape shape = parts[is_device_object(real) ? 0 : 1].shape();
  const auto fitted = [&](const Array& x) { return cast(x, type).reshaped(shape); };
  return complex_like({fitted(parts[0]), fitted(parts[1])}, real);
}

bool has_complex(SEXP value) {
  if (TYPEOF(value) != VECSXP) return TYPEOF(value) == CPLXSXP;
  for (R_xlen_t i = 0; i < XLENGTH(value); ++i) {
    if (TYPEOF(VECTOR_ELT(value, i)) == CPLXSXP) return true;
  }
  return false;
}

SEXP by_parts(const std::vector<SEXP>& arguments, const std::vector<std::size_t>& data,
              const std::function<SEXP(const std::vector<SEXP>&)>& operation) {
  const auto on = [&](Part part) {
    std::vector<SEXP> given = arguments;
    std::vector<Rcpp::RObject> kept;
    kept.reserve(data.size());
    for (const std::size_t place : data) {
      given[place] = kept.emplace_back(part_of_each(arguments[place], part));
    }
    return Rcpp::RObject(operation(given));
  };
  const Rcpp::RObject real = on(Part::real);
  const std::vector<std::string> warnings = session().warnings;
  const Rcpp::RObject imaginary = on(Part::imaginary);
  if (session().warnings.size() == 2 * warnings.size() &&
      std::equal(warnings.rbegin(), warnings.rend(), session().warnings.rbegin())) {
    session().warnings = warnings;  // The second call has only repeated them.
  }
  return from_parts(real, imaginary);
}

}  // namespace clm::glue
