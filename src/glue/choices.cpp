// Exports for ifelse(), pmin() and pmax().
#include <unordered_set>

#include "glue/labels.h"
#include "glue/operands.h"
#include "glue/parts.h"
#include "graph/reductions.h"
#include "graph/shorthand.h"
#include "graph/tracing.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

// A traced vector of one element stands for a number.
Array number_if_traced(const Array& x) {
  return x.shape() == Shape::vector(1) && is_traced(x) ? x.reshaped({}) : x;
}

// Any other number that is on the device is a vector.
Shape vector_or_array(const Shape& shape) {
  return has_dim(shape) ? shape : Shape::vector(shape.length());
}

// Waits for the device.
bool has_value(const Array& condition, bool side) {
  const Array matches = are_equal(condition, Array::constant(side ? 1 : 0, Type::logical));
  return matches.length() > 0 && reduce_all(matches, Reducer::max).number() == 1;
}

bool takes_side(SEXP test, bool side) {
  const std::vector<Array> pieces = pieces_of(test);
  return std::any_of(pieces.begin(), pieces.end(), [&](const Array& piece) {
    return has_value(cast(piece, Type::logical), side);
  });
}
EXPORT_TO_R(takes_side);

SEXP choose_between(SEXP test, SEXP yes, SEXP no);

// The result is complex only if a complex branch is taken.
SEXP choose_complex(SEXP test, SEXP yes, SEXP no) {
  SEXP missing = Rf_ScalarLogical(NA_LOGICAL);
  if (Rf_xlength(test) == 0) return choose_between(test, missing, missing);
  const bool is_yes_complex = TYPEOF(yes) == CPLXSXP;
  if (TYPEOF(yes) != TYPEOF(no) && is_device_object(test) && !takes_side(test, is_yes_complex)) {
    return is_yes_complex ? choose_between(test, missing, no) : choose_between(test, yes, missing);
  }
  return by_parts({test, yes, no}, {1, 2}, [](const std::vector<SEXP>& given) {
    return choose_between(given[0], given[1], given[2]);
  });
}

SEXP choose_between(SEXP test, SEXP yes, SEXP no) {
  if (TYPEOF(yes) == CPLXSXP || TYPEOF(no) == CPLXSXP) return choose_complex(test, yes, no);
  const Rcpp::Shield<SEXP> tests(plain_operands("ifelse", {test}, OtherClasses::kept));
  const Rcpp::Shield<SEXP> list(
      plain_operands("ifelse", {VECTOR_ELT(tests, 0), yes, no}, OtherClasses::dropped));
  if (any_split(list)) return on_pieces("split_choice", "ifelse", list);
  const std::vector<Array> operands = operands_of("ifelse", elements_of(list));
  const Array condition = cast(operands[0], Type::logical);
  // The result's type is that of the branches that are taken.
  const bool types_differ = r_type_of(operands[1].type()) != r_type_of(operands[2].type());
  const auto branch = [&](const Array& values, bool side) {
    if (condition.length() == 0 || (types_differ && !has_value(condition, side))) {
      return Array::constant(NA_REAL, Type::logical);
    }
    return values.length() == 0 ? Array::constant(NA_REAL, values.type()) : values;
  };
  const Array result =
      apply("ifelse", {condition, branch(operands[1], true), branch(operands[2], false)},
            vector_or_array(condition.shape()));
  return to_r_like(number_if_traced(result), VECTOR_ELT(list, 0));
}
EXPORT_TO_R(choose_between);

// Whether running this code can do no more than compute, as far as its text shows.
bool is_formula_code(SEXP code) {
  static const std::unordered_set<SEXP> functions = [] {
    std::unordered_set<SEXP> symbols;
    for (const char* name :
         {"(",    "+",    "-",      "*",      "/",     "^",     "%%",    "%/%",
          "%*%",  "<",    "<=",     ">",      ">=",    "==",    "!=",    "!",
          "&",    "|",    "[",      "[[",     "$",     ":",     "c",     "abs",
          "sign", "sqrt", "exp",    "expm1",  "log",   "log1p", "log2",  "log10",
          "sin",  "cos",  "tan",    "tanh",   "floor", "round", "is.na", "is.finite",
          "pmin", "pmax", "ifelse", "plogis", "pnorm", "dnorm", "lgamma"}) {
      symbols.insert(Rf_install(name));
    }
    return symbols;
  }();
  if (TYPEOF(code) != LANGSXP) return true;
  if (functions.count(CAR(code)) == 0) return false;
  for (SEXP rest = CDR(code); rest != R_NilValue; rest = CDR(rest)) {
    if (!is_formula_code(CAR(rest))) return false;
  }
  return true;
}

SEXP random_seed() {
  if (R_existsVarInFrame(R_GlobalEnv, R_SeedsSymbol) == 0) return R_NilValue;
  SEXP seed = Rf_eval(R_SeedsSymbol, R_GlobalEnv);
  MARK_NOT_MUTABLE(seed);  // Or a recent R would draw by changing it in place.
  return seed;
}

// An argument of ifelse(), in its `frame`, that is yet to be evaluated.
struct Branch {
  SEXP frame;
  SEXP name;
  bool side;
};

// If that fails and the test never takes the branch, R returns from ifelse() without it.
SEXP tried(Branch branch) {
  const auto evaluate = [](void* data) {
    return Rf_eval(static_cast<Branch*>(data)->name, static_cast<Branch*>(data)->frame);
  };
  const auto on_error = [](SEXP /*error*/, void* data) {
    const Branch& failed = *static_cast<Branch*>(data);
    return guarded(
        [&]() -> SEXP { return r_function("skip_if_untaken")(failed.frame, failed.side); });
  };
  return Rcpp::unwindProtect(
      [&] { return R_withCallingErrorHandler(evaluate, &branch, on_error, &branch); });
}

// The value of the branch, or NA if the test does not take it. Asking the test waits for the
// device, so plain arithmetic is tried first.
SEXP branch_value(const Branch& branch, SEXP code, SEXP test) {
  if (TYPEOF(code) != SYMSXP && TYPEOF(code) != LANGSXP) return code;
  if (is_formula_code(code)) {
    // A variable can be an argument that draws random numbers when it is evaluated.
    const Rcpp::Shield<SEXP> seed(random_seed());
    SEXP value = tried(branch);
    if (seed == R_NilValue || random_seed() == seed || takes_side(test, branch.side)) return value;
    Rf_defineVar(R_SeedsSymbol, seed, R_GlobalEnv);
  } else if (takes_side(test, branch.side)) {
    return Rcpp::Rcpp_fast_eval(branch.name, branch.frame);
  }
  Rf_defineVar(branch.name, Rf_ScalarLogical(NA_LOGICAL), branch.frame);
  return Rf_ScalarLogical(NA_LOGICAL);
}

// For a `test` on the device. The frame keeps the branches' values.
SEXP choose_lazily(SEXP frame, SEXP test, SEXP yes_code, SEXP no_code) {
  static SEXP yes_name = Rf_install("yes");
  static SEXP no_name = Rf_install("no");
  const Rcpp::Shield<SEXP> yes(branch_value({frame, yes_name, true}, yes_code, test));
  const Rcpp::Shield<SEXP> no(branch_value({frame, no_name, false}, no_code, test));
  return choose_between(test, yes, no);
}
EXPORT_TO_R(choose_lazily);

// Taking operands two at a time would give three that tie unequal shares of a derivative. This adds
// 0 to their `best`, in a form whose derivative evens them out.
Array with_ties_shared(const Array& best, const std::vector<Array>& operands) {
  const Array zero = Array::constant(0, Type::integer);
  Array tied_gaps = zero;
  Array ties = zero;
  for (const Array& operand : operands) {
    const Array gap = apply("-", {operand, best}, best.shape());
    const Array is_tied = are_equal(gap, zero);
    tied_gaps = apply("+", {tied_gaps, zero_unless(is_tied, gap)});
    ties = apply("+", {ties, is_tied});
  }
  const Array count = apply("pmax", {ties, Array::constant(1, Type::integer)});
  return apply("+", {best, apply("/", {tied_gaps, count})});
}

// `step` is a row of the operation table.
Array best_of(std::string_view step, const std::vector<Array>& operands, Shape shape) {
  Array best = recycle(operands[0], shape);
  for (std::size_t i = 1; i < operands.size(); ++i) best = apply(step, {best, operands[i]}, shape);
  return operands.size() > 2 && is_traced(best) ? with_ties_shared(best, operands) : best;
}

// For the pieces of a split array, which R gives their shape and attributes.
SEXP best_of_pieces(std::string_view step, SEXP list) {
  const std::vector<Array> operands = operands_of(step, elements_of(list));
  Index length = 0;
  for (const Array& operand : operands) {
    if (operand.length() == 0) return to_r(best_of(step, operands, Shape::vector(0)));
    length = std::max(length, operand.length());
  }
  return to_r(best_of(step, operands, Shape::vector(length)));
}
EXPORT_TO_R(best_of_pieces);

// `operation` is "pmin" or "pmax". The first operand gives its attributes.
SEXP parallel_extreme(std::string_view operation, SEXP given, SEXP na_rm) {
  const Rcpp::Shield<SEXP> list(plain_operands(operation, given, OtherClasses::kept));
  const std::vector<SEXP> values = elements_of(list);
  const std::string step =
      std::string(operation) + (flag_of(na_rm, operation, "na.rm") ? ".na.rm" : "");
  Index longest = 0;
  bool any_empty = false;
  for (SEXP value : values) {
    longest = std::max(longest, shape_of(value).length());
    any_empty = any_empty || shape_of(value).length() == 0;
  }
  const Index length = any_empty ? 0 : longest;
  if (length > 0 && std::any_of(values.begin(), values.end(), [&](SEXP value) {
        return length % shape_of(value).length() != 0;
      })) {
    session().warnings.emplace_back("an argument will be fractionally recycled");
  }
  if (any_split(list)) return on_pieces("split_extreme", step, list);

  const std::vector<Array> operands = operands_of(operation, values);
  const bool is_like_first = operands[0].length() == length;
  const Shape shape = is_like_first ? vector_or_array(operands[0].shape()) : Shape::vector(length);
  const Array result = best_of(step, operands, shape);
  if (is_like_first) return to_r_like(number_if_traced(result), values[0]);
  return to_r(result, {values[0]}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(parallel_extreme);

}  // namespace
}  // namespace clm::glue
