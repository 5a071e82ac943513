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

// The formula keeps NA and warns of NaN by itself.
Operation checked(string_view name, string_view formula) {
  return {name, 1, Domain::real, NaRule::own, Cost::heavy, formula};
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

// The draw at position a of the stream that starts at the counter b and has the key c.
Operation draw(string_view name, Type type, string_view formula) {
  return {name, 3, Domain::number, NaRule::own, Cost::special, {}, formula, type, {}, "random.cl"};
}

// A function of the draw a and of its parameters.
Operation of_draw(string_view name, int arity, string_view formula) {
  return {name, arity, Domain::real, NaRule::own, Cost::special, formula, {}, {}, {}, "random.cl"};
}

}  // namespace

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> table{
      arithmetic("+", 2, Cost::light, "a + b", "FN(in_range)((long)a + b, status)")
          .with_derivatives("1", "1"),
      arithmetic("-", 2, Cost::light, "a - b", "FN(in_range)((long)a - b, status)")
          .with_derivatives("1", "-1"),
      arithmetic("*", 2, Cost::light, "FN(times)(a, b)", "FN(in_range)((long)a * b, status)")
          .with_derivatives("b", "a"),
      arithmetic("/", 2, Cost::heavy, "FN(divided)(a, b)").with_derivatives("1 / b", "-y / b"),
      arithmetic("^", 2, Cost::heavy, "b == 2 ? FN(times)(a, a) : FN(power)(a, b)")
          .with_derivatives("ifelse(b == 2, 2 * a, b * a^(b - 1))", "y * log(a)"),
      arithmetic("%%", 2, Cost::heavy, "FN(modulo)(a, b, status)", "FN(modulo)(a, b)")
          .with_derivatives("1", "(y - a) / b"),
      arithmetic("%/%", 2, Cost::heavy, "FN(quotient)(a, b)", "FN(quotient)(a, b)")
          .with_derivatives("0", "0"),
      arithmetic("-", 1, Cost::light, "-a", "-a").with_derivatives("-1"),
      arithmetic("+", 1, Cost::light, "a", "a").with_derivatives("1"),
      arithmetic("abs", 1, Cost::light, "fabs(a)", "a < 0 ? -a : a").with_derivatives("sign(a)"),
      arithmetic("sign", 1, Cost::light, "a > 0 ? 1 : a < 0 ? -1 : fabs(a)").with_derivatives("0"),
      arithmetic("floor", 1, Cost::light, "floor(a)").with_derivatives("0"),
      arithmetic("ceiling", 1, Cost::light, "ceil(a)").with_derivatives("0"),
      arithmetic("trunc", 1, Cost::light, "trunc(a)").with_derivatives("0"),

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

      choice("ifelse", 3, Domain::any, "FN(is_missing)(a) ? NA : a != 0 ? b : c")
          .with_derivatives("0", "a != 0", "a == 0"),
      choice("or_else", 2, Domain::any, "FN(is_missing)(a) ? b : a")
          .with_derivatives("1 - is.na(a)", "is.na(a)"),
      choice("pmin", 2, Domain::number,
             "FN(is_missing)(b) || (!FN(is_missing)(a) && b < a) ? b : a")
          .with_derivatives("ifelse(a == b, 0.5, a < b)", "1 - da"),
      choice("pmax", 2, Domain::number,
             "FN(is_missing)(b) || (!FN(is_missing)(a) && b > a) ? b : a")
          .with_derivatives("ifelse(a == b, 0.5, a > b)", "1 - da"),
      choice("pmin.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b < a) ? b : a")
          .with_derivatives("or_else(ifelse(a == b, 0.5, a < b), is.na(b))", "1 - da"),
      choice("pmax.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b > a) ? b : a")
          .with_derivatives("or_else(ifelse(a == b, 0.5, a > b), is.na(b))", "1 - da"),

      checked("sqrt", "FN(checked)(FN(root)(a), a, status)").with_derivatives("0.5 / y"),
      builtin("exp", "exp").with_derivatives("y"),
      builtin("expm1", "expm1").with_derivatives("exp(a)"),
      builtin("log", "log").with_derivatives("1 / a"),
      builtin("log1p", "log1p").with_derivatives("1 / (1 + a)"),
      builtin("log2", "log2").with_derivatives("1 / (a * log(2))"),
      builtin("tanh", "tanh").with_derivatives("1 - y * y"),
      builtin("cos", "cos", Cost::special).with_derivatives("-sin(a)"),
      builtin("sin", "sin", Cost::special).with_derivatives("cos(a)"),
      builtin("tan", "tan", Cost::special).with_derivatives("1 + y * y"),
      builtin("acos", "acos", Cost::special).with_derivatives("-1 / sqrt((1 - a) * (1 + a))"),
      builtin("asin", "asin", Cost::special).with_derivatives("1 / sqrt((1 - a) * (1 + a))"),
      builtin("atan", "atan", Cost::special).with_derivatives("1 / (1 + a * a)"),
      builtin("cosh", "cosh", Cost::special).with_derivatives("sinh(a)"),
      builtin("sinh", "sinh", Cost::special).with_derivatives("cosh(a)"),
      builtin("acosh", "acosh", Cost::special).with_derivatives("1 / sinh(y)"),
      builtin("asinh", "asinh", Cost::special).with_derivatives("1 / cosh(y)"),
      builtin("atanh", "atanh", Cost::special).with_derivatives("1 / ((1 - a) * (1 + a))"),
      builtin("cospi", "cospi", Cost::special).with_derivatives("-pi * sinpi(a)"),
      builtin("sinpi", "sinpi", Cost::special).with_derivatives("pi * cospi(a)"),
      math("tanpi", 1, "FN(tan_pi)(a)").with_derivatives("pi * (1 + y * y)"),
      math("log10", 1, "FN(log_base)(a, 10)").with_derivatives("1 / (a * log(10))"),
      math("log", 2, "FN(log_base)(a, b)")
          .with_derivatives("1 / (a * log(b))", "-y / (b * log(b))"),
      math("atan2", 2, "atan2(a, b)")
          .with_derivatives("b / (a * a + b * b)", "-a / (a * a + b * b)"),
      math("round", 2, "FN(round_to)(a, b)").with_derivatives("0", "0"),
      math("signif", 2, "FN(significant)(a, b)").with_derivatives("0", "0"),
      math("gamma", 1, "FN(gamma)(a)").with_derivatives("y * digamma(a)"),
      math("lgamma", 1, "isinf(a) ? INFINITY : lgamma(a)").with_derivatives("digamma(a)"),
      math("digamma", 1, "FN(digamma)(a)").with_derivatives("trigamma(a)"),
      math("trigamma", 1, "FN(trigamma)(a)").with_derivatives("tetragamma(a)"),

      // Their last operands are the flags `log`, or `lower.tail` and `log.p`.
      math("dnorm", 4, "FN(dnorm)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * (b - a) / c / c", "-da",
                            "ifelse(d, 1, y) * (((a - b) / c)^2 - 1) / c"),
      math("pnorm", 5, "FN(pnorm)(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "ifelse(d, 1, -1) * ifelse(e, exp(dnorm(a, b, c, 1) - y), dnorm(a, b, c, 0))", "-da",
              "da * (b - a) / c"),
      math("qnorm", 5, "FN(qnorm)(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, 1, -1) * exp(ifelse(e, a, 0) - dnorm(y, b, c, 1))", "1",
                            "(y - b) / c"),
      math("plogis", 5, "FN(plogis)(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(e, -expm1(y), y * (1 - y)) / ifelse(d, c, -c)", "-da",
                            "da * (b - a) / c"),
      math("qlogis", 5, "FN(qlogis)(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, c, -c) / ifelse(e, -expm1(a), a * (1 - a))", "1",
                            "(y - b) / c"),
      math("dpois", 3, "FN(dpois)(a, b, c != 0, status)")
          .with_derivatives("", "ifelse(c, a * (1 / b) - 1, dpois(a - 1, b, 0) - y)"),
      math("dbinom", 4, "FN(dbinom)(a, b, c, d != 0, status)")
          .with_derivatives("", "",
                            "ifelse(d, a * (1 / c) - (b - a) * (1 / (1 - c)), "
                            "b * (dbinom(a - 1, pmax(b - 1, 0), c, 0) - "
                            "dbinom(a, pmax(b - 1, 0), c, 0)))"),
      math("dnbinom", 4, "FN(dnbinom)(a, b, c, d != 0, status)")
          .with_derivatives("", "ifelse(d, 1, y) * (digamma(a + b) - digamma(b) + log(c))",
                            "ifelse(d, 1, y) * (b / c - a * (1 / (1 - c)))"),
      math("dnbinom.mu", 4, "FN(dnbinom_by_mean)(a, b, c, d != 0, status)")
          .with_derivatives("",
                            "ifelse(d, 1, y) * "
                            "(digamma(a + b) - digamma(b) - log1p(c / b) + (c - a) / (b + c))",
                            "ifelse(d, 1, y) * (a * (1 / c) - (1 + a / b) / (1 + c / b))"),
      math("dgamma", 4, "FN(dgamma)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * ((b - 1) * (1 / a) - 1 / c)",
                            "ifelse(d, 1, y) * (log(a / c) - digamma(b))",
                            "ifelse(d, 1, y) * (a / c - b) / c"),
      math("dbeta", 4, "FN(dbeta)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * ((b - 1) * (1 / a) - (c - 1) * (1 / (1 - a)))",
                            "ifelse(d, 1, y) * (log(a) - digamma(b) + digamma(b + c))",
                            "ifelse(d, 1, y) * (log1p(-a) - digamma(c) + digamma(b + c))"),
      math("dt", 3, "FN(dt)(a, b, c != 0)")
          .with_derivatives("ifelse(c, 1, y) * -(1 + 1 / b) * a / (1 + a * a / b)",
                            "ifelse(c, 0.5, y / 2) * (digamma((b + 1) / 2) - digamma(b / 2) - "
                            "log1p(a * a / b) + (a * a - 1) / (b + a * a))"),
      math("dcauchy", 4, "FN(dcauchy)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 2, 2 * y) * (b - a) / (c * c + (a - b)^2)", "-da",
                            "(da * (b - a) - ifelse(d, 1, y)) / c"),
      math("dlogis", 4, "FN(dlogis)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * tanh((b - a) / c / 2) / c", "-da",
                            "(da * (b - a) - ifelse(d, 1, y)) / c"),
      math("dexp", 3, "FN(dexp)(a, b, c != 0)")
          .with_derivatives("ifelse(c, 1, y) * -b", "ifelse(c, 1, y) * (1 / b - a)"),
      math("dlnorm", 4, "FN(dlnorm)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * (((b - log(a)) / c / c - 1) / a)",
                            "ifelse(d, 1, y) * (log(a) - b) / c / c",
                            "ifelse(d, 1, y) * (((log(a) - b) / c)^2 - 1) / c"),
      math("dweibull", 4, "FN(dweibull)(a, b, c, d != 0)")
          .with_derivatives("ifelse(d, 1, y) * ((b - 1) * (1 / a) - b / c * (a / c)^(b - 1))",
                            "ifelse(d, 1, y) * (1 / b + log(a / c) * (1 - (a / c)^b))",
                            "ifelse(d, 1, y) * b * ((a / c)^b - 1) / c"),

      draw("runif.float", Type::float32, "unit_float(philox(a + b, c))"),
      draw("runif.double", Type::float64, "unit_double(philox(a + b, c))"),
      draw("rnorm.float", Type::float32, "normal_centre_float(philox(a + b, c))"),
      draw("rnorm.double", Type::float64, "normal_centre_double(philox(a + b, c))"),
      of_draw("rnorm.finish", 1, "FN(normal_finish)(a)"),
      of_draw("runif", 3, "FN(draw_between)(b + FN(times)(c - b, a), b, c, status)")
          .with_derivatives("c - b", "1 - a", "a"),
      of_draw("rnorm", 3, "FN(draw_around)(b + FN(times)(c, a), b, c, status)")
          .with_derivatives("c", "1", "a"),

      cast("as.logical", Type::logical, NaRule::strict, "a != 0", "a != 0"),
      cast("as.integer", Type::integer, NaRule::strict, "FN(to_integer)(a, status)",
           "FN(to_integer)(a, status)"),
      cast("as.index", Type::index, NaRule::strict, "convert_long_sat(a)", "(long)a"),
      cast("as.float", Type::float32, NaRule::own, "FN(is_na)(a) ? NA_float : (float)a",
           "a == NA ? NA_float : (float)a")
          .with_derivatives("1"),
      cast("as.double", Type::float64, NaRule::own, "FN(is_na)(a) ? NA_double : (double)a",
           "a == NA ? NA_double : (double)a")
          .with_derivatives("1"),

      // For derivatives. In a chain of them, a 0 wins even over what is infinite or missing.
      choice("chain", 2, Domain::real, "a == 0 || b == 0 ? 0 : a * b"),
      math("tetragamma", 1, "FN(tetragamma)(a)"),

      addressing("offset", 2, "a + b"),
      addressing("stride", 3, "a + b * c"),
      addressing("place_if", 2, "a != 0 ? b - 1 : NA"),
      addressing("scramble", 2, "(T)scramble(a, b)"),
      addressing("divide", 3, "(T)divide(a, b, c)"),
  };
  return table;
}

}  // namespace clm::kernels
