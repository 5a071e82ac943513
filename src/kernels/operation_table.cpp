#include "kernels/operations.h"

namespace clm::kernels {
namespace {

using std::string_view;

Operation arithmetic(string_view name, int arity, Cost cost, string_view real,
                     string_view integer = {}) {
  const Domain domain = integer.empty() ? Domain::real : Domain::number;
  return {name, arity, domain, NaRule::arithmetic, cost, real, integer};
}

Operation builtin(string_view name, string_view function, Cost cost = Cost::heavy) {
  return {name, 1, Domain::real, NaRule::builtin, cost, function};
}

Operation math(string_view name, int arity, string_view formula, Cost cost = Cost::special) {
  return {name, arity, Domain::real, NaRule::math, cost, formula};
}

Operation comparison(string_view name, string_view formula) {
  return {name, 2, Domain::any, NaRule::strict, Cost::light, formula, formula, Type::logical};
}

Operation logic(string_view name, int arity, string_view formula) {
  return {name, arity, Domain::logical, NaRule::own, Cost::light, {}, formula};
}

Operation test(string_view name, string_view real, string_view integer) {
  return {name, 1, Domain::any, NaRule::own, Cost::light, real, integer, Type::logical};
}

Operation choice(string_view name, int arity, Domain domain, string_view formula) {
  return {name, arity, domain, NaRule::own, Cost::light, formula, formula};
}

Operation cast(string_view name, Type to, NaRule rule, string_view real, string_view integer) {
  return {name, 1, Domain::any, rule, Cost::light, real, integer, to};
}

// Arithmetic on positions, which are never missing and never overflow.
Operation addressing(string_view name, int arity, string_view formula) {
  return {name, arity, Domain::number, NaRule::own, Cost::light, {}, formula};
}

}  // namespace

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> table{
      arithmetic("+", 2, Cost::light, "a + b", "FN(in_range)((long)a + b, status)"),
      arithmetic("-", 2, Cost::light, "a - b", "FN(in_range)((long)a - b, status)"),
      arithmetic("*", 2, Cost::light, "FN(times)(a, b)", "FN(in_range)((long)a * b, status)"),
      arithmetic("/", 2, Cost::heavy, "a / b"),
      arithmetic("^", 2, Cost::heavy, "b == 2 ? FN(times)(a, a) : FN(power)(a, b)"),
      arithmetic("%%", 2, Cost::heavy, "FN(modulo)(a, b, status)", "FN(modulo)(a, b)"),
      arithmetic("%/%", 2, Cost::heavy, "FN(quotient)(a, b)", "FN(quotient)(a, b)"),
      arithmetic("-", 1, Cost::light, "-a", "-a"),
      arithmetic("+", 1, Cost::light, "a", "a"),
      arithmetic("abs", 1, Cost::light, "fabs(a)", "a < 0 ? -a : a"),
      arithmetic("sign", 1, Cost::light, "a > 0 ? 1 : a < 0 ? -1 : fabs(a)"),
      arithmetic("floor", 1, Cost::light, "floor(a)"),
      arithmetic("ceiling", 1, Cost::light, "ceil(a)"),
      arithmetic("trunc", 1, Cost::light, "trunc(a)"),

      comparison("==", "a == b"),
      comparison("!=", "a != b"),
      comparison("<", "a < b"),
      comparison("<=", "a <= b"),
      comparison(">", "a > b"),
      comparison(">=", "a >= b"),
      logic("&", 2, "a == 0 || b == 0 ? 0 : min(a, b)"),
      logic("|", 2, "a == 1 || b == 1 ? 1 : min(a, b)"),
      logic("!", 1, "a == NA ? NA : !a"),

      test("is.na", "isnan(a)", "a == NA"),
      test("is.nan", "isnan(a) && !FN(is_na)(a)", "0"),
      test("is.finite", "isfinite(a)", "a != NA"),
      test("is.infinite", "isinf(a) != 0", "0"),

      choice("ifelse", 3, Domain::any, "FN(is_missing)(a) ? NA : a != 0 ? b : c"),
      choice("or_else", 2, Domain::any, "FN(is_missing)(a) ? b : a"),
      choice("pmin", 2, Domain::number,
             "FN(is_missing)(b) || (!FN(is_missing)(a) && b < a) ? b : a"),
      choice("pmax", 2, Domain::number,
             "FN(is_missing)(b) || (!FN(is_missing)(a) && b > a) ? b : a"),
      choice("pmin.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b < a) ? b : a"),
      choice("pmax.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b > a) ? b : a"),

      builtin("sqrt", "sqrt"),
      builtin("exp", "exp"),
      builtin("expm1", "expm1"),
      builtin("log", "log"),
      builtin("log1p", "log1p"),
      builtin("log2", "log2"),
      builtin("tanh", "tanh"),
      builtin("cos", "cos", Cost::special),
      builtin("sin", "sin", Cost::special),
      builtin("tan", "tan", Cost::special),
      builtin("acos", "acos", Cost::special),
      builtin("asin", "asin", Cost::special),
      builtin("atan", "atan", Cost::special),
      builtin("cosh", "cosh", Cost::special),
      builtin("sinh", "sinh", Cost::special),
      builtin("acosh", "acosh", Cost::special),
      builtin("asinh", "asinh", Cost::special),
      builtin("atanh", "atanh", Cost::special),
      builtin("cospi", "cospi", Cost::special),
      builtin("sinpi", "sinpi", Cost::special),
      math("tanpi", 1, "FN(tan_pi)(a)"),
      math("log10", 1, "FN(log_base)(a, 10)"),
      math("log", 2, "FN(log_base)(a, b)"),
      math("atan2", 2, "atan2(a, b)"),
      math("round", 2, "FN(round_to)(a, b)"),
      math("signif", 2, "FN(significant)(a, b)"),
      math("gamma", 1, "FN(gamma)(a)"),
      math("lgamma", 1, "isinf(a) ? INFINITY : lgamma(a)"),
      math("digamma", 1, "FN(digamma)(a)"),
      math("trigamma", 1, "FN(trigamma)(a)"),

      // Their last operands are the flags `log`, or `lower.tail` and `log.p`.
      math("dnorm", 4, "FN(dnorm)(a, b, c, d != 0)"),
      math("pnorm", 5, "FN(pnorm)(a, b, c, d != 0, e != 0)"),
      math("qnorm", 5, "FN(qnorm)(a, b, c, d != 0, e != 0)"),
      math("plogis", 5, "FN(plogis)(a, b, c, d != 0, e != 0)"),
      math("qlogis", 5, "FN(qlogis)(a, b, c, d != 0, e != 0)"),
      math("dpois", 3, "FN(dpois)(a, b, c != 0, status)"),
      math("dbinom", 4, "FN(dbinom)(a, b, c, d != 0, status)"),

      cast("as.logical", Type::logical, NaRule::strict, "a != 0", "a != 0"),
      cast("as.integer", Type::integer, NaRule::strict, "FN(to_integer)(a, status)",
           "FN(to_integer)(a, status)"),
      cast("as.index", Type::index, NaRule::strict, "convert_long_sat(a)", "(long)a"),
      cast("as.float", Type::float32, NaRule::own, "FN(is_na)(a) ? NA_float : (float)a",
           "a == NA ? NA_float : (float)a"),
      cast("as.double", Type::float64, NaRule::own, "FN(is_na)(a) ? NA_double : (double)a",
           "a == NA ? NA_double : (double)a"),

      addressing("offset", 2, "a + b"),
      addressing("stride", 3, "a + b * c"),
      addressing("place_if", 2, "a != 0 ? b - 1 : NA"),
      addressing("scramble", 2, "(T)scramble(a, b)"),
      addressing("divide", 3, "(T)divide(a, b, c)"),
  };
  return table;
}

}  // namespace clm::kernels
