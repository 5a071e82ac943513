// Exports for sweep() and outer(), which line up two operands for the user's function.
#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/products.h"
#include "graph/views.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

SEXP pair_of(SEXP first, const Array& second) {
  const Rcpp::Shield<SEXP> kept(first);
  const Rcpp::Shield<SEXP> pair(Rf_allocVector(VECSXP, 2));
  SET_VECTOR_ELT(pair, 0, first);
  SET_VECTOR_ELT(pair, 1, to_r(second));
  return pair;
}

// The operator that the string `function` names in `env`, if it is base R's. Applying it here saves
// a second call.
std::optional<std::string_view> operator_in(SEXP function, SEXP env) {
  if (TYPEOF(function) != STRSXP || XLENGTH(function) != 1) return std::nullopt;
  const std::string_view name = CHAR(STRING_ELT(function, 0));
  for (const char* known : {"+", "-", "*", "/", "^", "==", "!=", "<", ">", "<=", ">=", "&", "|"}) {
    if (name != known) continue;
    SEXP symbol = Rf_installChar(STRING_ELT(function, 0));
    if (Rf_findFun(symbol, env) == Rf_findFun(symbol, R_BaseEnv)) return name;
  }
  return std::nullopt;
}

// From 1, and one or two of them.
std::vector<double> margins_of(SEXP x, SEXP given) {
  SEXP titles = names_of(dimnames_of(x));
  const Rcpp::Shield<SEXP> numbers(TYPEOF(given) == STRSXP ? Rf_match(titles, given, 0) : given);
  std::vector<double> margins;
  if (Rf_isNumeric(numbers) != 0) margins = Rcpp::as<std::vector<double>>(numbers);
  const auto is_margin = [](double margin) { return margin == 1 || margin == 2; };
  if (margins.empty() || margins.size() > 2 || !is_margin(margins[0]) ||
      (margins.size() == 2 && margins[0] + margins[1] != 3)) {
    fail(ErrorKind::argument, "sweep", "`MARGIN` must be 1, 2, both, or their names");
  }
  return margins;
}

// The result, if `function` is an operator. Otherwise the list of its operands: `x` on the device,
// and `statistics` spread over its shape.
SEXP sweep(SEXP given, SEXP given_margins, SEXP statistics, SEXP checks_margin, SEXP function,
           SEXP env) {
  const Rcpp::Shield<SEXP> matrix(plain_operands("sweep", {given}, OtherClasses::kept));
  SEXP x = VECTOR_ELT(matrix, 0);
  const Rcpp::Shield<SEXP> list(plain_operands("sweep", {x, statistics}, OtherClasses::dropped));
  const Shape shape = matrix_shape_of(x, "sweep");
  const std::vector<double> margins = margins_of(x, given_margins);
  const bool is_by_rows = margins[0] == 1;
  const Index swept = margins.size() == 2 ? shape.length()
                      : is_by_rows        ? shape.rows
                                          : shape.columns;
  const Index supplied = shape_of(VECTOR_ELT(list, 1)).length();
  if (flag_of(checks_margin, "sweep", "check.margin") && supplied > 0 && swept % supplied != 0) {
    session().warnings.emplace_back("STATS does not recycle exactly across MARGIN");
  }
  if (is_split(x) && margins.size() == 1 && supplied == swept) {
    return on_pieces("split_sweep", is_by_rows ? "rows" : "columns", list);
  }
  const std::vector<Array> operands = operands_of("sweep", elements_of(list));
  const Array values = supplied == 0
                           ? Array::constant(NA_REAL, operands[1].type(), {}, &operands[0].device())
                           : operands[1];
  const Array spread = is_by_rows ? recycle(values, shape)
                       : values.length() == shape.columns
                           ? spread_across_columns(values, shape.rows)
                           : transpose(recycle(values, Shape::matrix(shape.columns, shape.rows)));
  if (const auto operation = operator_in(function, env)) {
    const Array result = apply(*operation, {operands[0], spread}, shape);
    if (result.type() != Type::logical) return to_r_like(result, x);
    return to_r(result, {}, R_NilValue, dimnames_of(x));
  }
  return pair_of(is_device_object(x) ? x : to_r_like(operands[0], x), spread);
}
EXPORT_TO_R(sweep);

std::vector<Array> outer_vectors(SEXP x, SEXP y) {
  const Rcpp::Shield<SEXP> list(plain_operands("outer", {x, y}, OtherClasses::dropped));
  std::vector<Array> operands = operands_of("outer", elements_of(list));
  for (Array& operand : operands) {
    if (operand.shape().is_matrix()) {
      fail(ErrorKind::unsupported, "outer", "device objects have at most two dimensions");
    }
    operand = operand.reshaped(Shape::matrix(operand.length(), 1));
  }
  return operands;
}

SEXP outer_dimnames(SEXP x, SEXP y) {
  const auto side = [](SEXP vector) {
    SEXP titles = names_of(dimnames_of(vector));  // An array of one dimension can have one.
    return MarginLabels{names_of(vector), titles == R_NilValue ? nullptr : STRING_ELT(titles, 0)};
  };
  return new_dimnames(side(x), side(y));
}
EXPORT_TO_R(outer_dimnames);

// The device object `values` as the matrix of those pairs.
SEXP outer_result(SEXP values, SEXP x, SEXP y) {
  const Shape shape = Shape::matrix(shape_of(x).length(), shape_of(y).length());
  const Rcpp::Shield<SEXP> dimnames(outer_dimnames(x, y));
  return to_r(from_r<Array>(values).reshaped(shape), {values}, R_NilValue, dimnames);
}
EXPORT_TO_R(outer_result);

// The result, if `function` is an operator. Otherwise the list of its operands: every pair of
// elements, in two vectors.
SEXP outer(SEXP x, SEXP y, SEXP function, SEXP env) {
  const std::vector<Array> sides = outer_vectors(x, y);
  const Shape shape = Shape::matrix(sides[0].length(), sides[1].length());
  const Rcpp::Shield<SEXP> dimnames(outer_dimnames(x, y));
  const auto operation = operator_in(function, env);
  if (operation == "*") {
    return to_r(product(ProductForm::transposed_cross, sides[0], sides[1]), {}, R_NilValue,
                dimnames);
  }
  const Array left = recycle(sides[0], shape);
  const Array right = spread_across_columns(sides[1], shape.rows);
  if (operation) return to_r(apply(*operation, {left, right}, shape), {}, R_NilValue, dimnames);
  const Shape all = Shape::vector(shape.length());
  return pair_of(to_r(left.reshaped(all)), right.reshaped(all));
}
EXPORT_TO_R(outer);

}  // namespace
}  // namespace clm::glue
