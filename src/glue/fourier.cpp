// Exports for R/fourier.R and R/fourier-filters.R.
#include "fourier/filters.h"
#include "fourier/transform.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "graph/elementwise.h"
#include "graph/views.h"

namespace clm::glue {
namespace {

// Along every dimension, or down each column.
SEXP fourier_transform(SEXP x, SEXP inverse, std::string_view operation) {
  const bool is_inverse = flag_of(inverse, operation, "inverse");
  // Base R's mvfft() must not be given an array of one dimension, whose second it would read.
  const std::vector<Index> extents = operation == "mvfft" && Rf_xlength(dim_attribute(x)) != 1
                                         ? std::vector{matrix_shape_of(x, operation).rows}
                                         : shape_of(x).extents();
  const fourier::Complex z = complex_operands(operation, {x}).front();
  using fourier::Direction;
  return complex_like(transform(z, extents, is_inverse ? Direction::inverse : Direction::forward),
                      x);
}
EXPORT_TO_R(fourier_transform);

std::vector<Array> real_operands(const std::vector<SEXP>& values) {
  std::vector<Array> operands = operands_of("filter", values);
  const Type type = real_type(operands);
  for (Array& operand : operands) operand = cast(operand, type);
  return operands;
}

SEXP correlation(SEXP x, SEXP taps, Index offset, Index count, bool spreads_missing) {
  const std::vector<Array> operands = real_operands({x, taps});
  using fourier::MissingTerms;
  return to_r(fourier::correlate(operands[0], operands[1], offset, count,
                                 spreads_missing ? MissingTerms::spread : MissingTerms::zero_wins));
}
EXPORT_TO_R(correlation);

SEXP recursion(SEXP x, SEXP taps, SEXP initial) {
  const std::vector<Array> operands = real_operands({x, taps, initial});
  const Shape each_column = Shape::matrix(operands[1].rows(), operands[0].columns());
  return to_r(fourier::recursion(operands[0], operands[1], recycle(operands[2], each_column)));
}
EXPORT_TO_R(recursion);

}  // namespace
}  // namespace clm::glue
