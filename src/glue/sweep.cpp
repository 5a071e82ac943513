// Exports for sweep() and outer(), which line up two operands for the user's function.
#include <algorithm>
#include <numeric>

#include "glue/labels.h"
#include "glue/operands.h"
#include "graph/elementwise.h"
#include "graph/permutation.h"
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

std::vector<Index> extents_along(const Shape& shape, const std::vector<int>& margins) {
  const std::vector<Index> all = shape.extents();
  std::vector<Index> extents(margins.size());
  std::transform(margins.begin(), margins.end(), extents.begin(), [&](int at) { return all[at]; });
  return extents;
}

// Base R's warnings for `statistics` that do not suit the `swept` extents.
void check_statistics(SEXP statistics, std::vector<Index> swept) {
  const Index supplied = shape_of(statistics).length();
  Index below = 1;  // The nearest counts of elements in some leading extents.
  Index above = 1;
  for (const Index extent : swept) {
    if (above < supplied) above *= extent;
    if (above <= supplied) below = above;
  }
  std::vector<std::string>& warnings = session().warnings;
  if (supplied > std::accumulate(swept.begin(), swept.end(), Index{1}, std::multiplies<>())) {
    warnings.emplace_back("STATS is longer than the extent of 'dim(x)[MARGIN]'");
  } else if (dim_attribute(statistics) == R_NilValue) {
    if (supplied > 0 && (above % supplied != 0 || supplied % below != 0)) {
      warnings.emplace_back("STATS does not recycle exactly across MARGIN");
    }
  } else {
    std::vector<Index> own = shape_of(statistics).extents();
    for (std::vector<Index>* extents : {&own, &swept}) {
      extents->erase(std::remove_if(extents->begin(), extents->end(),
                                    [](Index extent) { return extent <= 1; }),
                     extents->end());
    }
    if (own != swept)
      warnings.emplace_back("length(STATS) or dim(STATS) do not match dim(x)[MARGIN]");
  }
}

// `values` recycled along the `margins` of `shape` first, and then along the others.
Array spread_along(const Array& values, std::vector<int> margins, const Shape& shape) {
  const std::vector<Index> extents = shape.extents();
  const auto rank = static_cast<int>(extents.size());
  if (margins == std::vector{rank - 1} && values.length() == extents.back()) {
    return view(values, Mapping::repeating_each(shape.length() / values.length()), shape);
  }
  for (int margin = 0; margin < rank; ++margin) {
    if (std::count(margins.begin(), margins.end(), margin) == 0) margins.push_back(margin);
  }
  return aperm(recycle(values, Shape::of(extents_along(shape, margins))), inverse_order(margins));
}

// The result, if `function` is an operator. Otherwise the list of its operands: `x` on the device,
// and `statistics` spread over its shape.
SEXP sweep(SEXP given, SEXP given_margins, SEXP statistics, SEXP checks_margin, SEXP function,
           SEXP env) {
  const Rcpp::Shield<SEXP> matrix(plain_operands("sweep", {given}, OtherClasses::kept));
  SEXP x = VECTOR_ELT(matrix, 0);
  const Rcpp::Shield<SEXP> list(plain_operands("sweep", {x, statistics}, OtherClasses::dropped));
  const Shape shape = shape_of(x);
  if (!has_dim(shape) && dim_attribute(x) == R_NilValue) {
    fail(ErrorKind::shape, "sweep", "`x` must be a matrix or an array, not ", describe(x));
  }
  const std::vector<int> margins = margins_of(x, given_margins, "sweep", "MARGIN");
  const std::vector<Index> swept = extents_along(shape, margins);
  const Index supplied = shape_of(VECTOR_ELT(list, 1)).length();
  if (flag_of(checks_margin, "sweep", "check.margin")) check_statistics(VECTOR_ELT(list, 1), swept);
  if (is_split(x) && shape.is_matrix() && swept == std::vector{supplied}) {
    return on_pieces("split_sweep", margins[0] == 0 ? "rows" : "columns", list);
  }
  const std::vector<Array> operands = operands_of("sweep", elements_of(list));
  const Array values = supplied == 0
                           ? Array::constant(NA_REAL, operands[1].type(), {}, &operands[0].device())
                           : operands[1];
  const Array spread = spread_along(values, margins, shape);
  if (const auto operation = operator_in(function, env)) {
    const Array result = apply(*operation, {operands[0], spread}, shape);
    if (result.type() != Type::logical) return to_r_like(result, x);
    return to_r(result, {}, R_NilValue, dimnames_of(x), dim_attribute(x));
  }
  return pair_of(is_device_object(x) ? x : to_r_like(operands[0], x), spread);
}
EXPORT_TO_R(sweep);

std::vector<Array> outer_vectors(SEXP x, SEXP y) {
  const Rcpp::Shield<SEXP> list(plain_operands("outer", {x, y}, OtherClasses::dropped));
  std::vector<Array> operands = operands_of("outer", elements_of(list));
  for (Array& operand : operands) operand = operand.reshaped(Shape::matrix(operand.length(), 1));
  return operands;
}

// The result, if `function` is an operator. Otherwise the list of its operands: every pair of
// elements, in two vectors. R gives the result for arrays its dimensions.
SEXP outer(SEXP x, SEXP y, SEXP function, SEXP env) {
  const std::vector<Array> sides = outer_vectors(x, y);
  const Shape shape = Shape::matrix(sides[0].length(), sides[1].length());
  const Rcpp::Shield<SEXP> dimnames(new_dimnames({names_of(x)}, {names_of(y)}));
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
