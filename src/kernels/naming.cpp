#include "kernels/naming.h"

#include <algorithm>
#include <vector>

#include "runtime/error.h"

namespace clm::kernels {
namespace {

// Rows of the operation table that are not named as R's functions are.
std::string_view r_name(const Operation& operation) {
  if (operation.name == "chain") return "*";
  if (operation.name == "chain_over") return "/";
  if (operation.name == "or_else") return "ifelse";
  const bool is_variant = !operation.helpers.empty() || operation.name.rfind("pm", 0) == 0;
  return is_variant ? operation.name.substr(0, operation.name.find('.')) : operation.name;
}

// Each after a space. Arithmetic on positions and conversions are not the user's steps.
std::string functions_in(const Expression& expression) {
  std::vector<std::string_view> names;
  std::string listed;
  for (const Expression::Step& step : expression.steps()) {
    if (step.code != Expression::Code::apply || step.result_type() == Type::index) continue;
    const std::string_view name = r_name(step.operation());
    if (name.rfind("as.", 0) == 0 || std::count(names.begin(), names.end(), name) != 0) continue;
    names.push_back(name);
    listed += text(" ", name);
  }
  return listed;
}

const char* name_of(const Reduction& reduction) {
  const bool is_whole = reduction.outputs() == 1;
  const bool is_by_row = reduction.axis == Axis::each_row;
  switch (reduction.reducer) {
    case Reducer::sum:
      if (is_whole) return "sum";
      return is_by_row ? "rowSums or matrix %*% vector" : "colSums or crossprod with a vector";
    case Reducer::mean:
      return is_whole ? "mean" : is_by_row ? "rowMeans" : "colMeans";
    case Reducer::product:
      return "prod";
    case Reducer::min:
      return "min or all";
    case Reducer::max:
      return "max or any";
    case Reducer::which_min:
      return "which.min";
    case Reducer::which_max:
      break;
  }
  return "which.max";
}

}  // namespace

std::string words_for_store(const Expression& expression) {
  const std::string functions = functions_in(expression);
  return functions.empty() ? "copying ([, t, cbind, rep)" : "elementwise" + functions;
}

std::string words_for(const Reduction& reduction, const Expression& expression) {
  const std::string functions = functions_in(expression);
  return text(name_of(reduction), functions.empty() ? "" : ", fused with", functions);
}

}  // namespace clm::kernels
