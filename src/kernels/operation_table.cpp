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

// A part of a derivative. It gives no warning, since the function itself has done so.
Operation part(string_view name, int arity, Cost cost, string_view formula) {
  return {name, arity, Domain::real, NaRule::own, cost, formula};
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

// The formula keeps NA, and gives any warning, by itself.
Operation real_function(string_view name, int arity, string_view formula) {
  return {name, arity, Domain::real, NaRule::own, Cost::heavy, formula};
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

// For src/fourier/complex.h. As special rows, they are in no GPU's kernels but those that use them.
Operation of_complex(string_view name, int arity, string_view formula) {
  return {name, arity, Domain::real, NaRule::own, Cost::special, formula, {}, {}, {}, "complex.cl"};
}

std::vector<Operation> general_operations() {
  return {
      arithmetic("+", 2, Cost::light, "a + b", "FN(in_range)((long)a + b, status)")
          .with_derivatives("1", "1"),
      arithmetic("-", 2, Cost::light, "a - b", "FN(in_range)((long)a - b, status)")
          .with_derivatives("1", "-1"),
      arithmetic("*", 2, Cost::light, "FN(times)(a, b)", "FN(in_range)((long)a * b, status)")
          .with_derivatives("b", "a"),
      arithmetic("/", 2, Cost::heavy, "FN(divided)(a, b)").with_derivatives("1 / b", "-y / b"),
      arithmetic("^", 2, Cost::heavy, "b == 2 ? FN(times)(a, a) : FN(power)(a, b)")
          .with_derivatives("cusp = ifelse(shortcut(b, 2, 0), 0, (a == 0) * (b > 0) * (b < 1)); "
                            "ifelse(shortcut(b, 2, 0), 2 * a, b * a^(b - 1))",
                            "y * log(a)"),
      arithmetic("%%", 2, Cost::heavy, "FN(modulo)(a, b, status)", "FN(modulo)(a, b)")
          .with_derivatives("1", "-(a %/% b)"),
      arithmetic("%/%", 2, Cost::heavy, "FN(quotient)(a, b)", "FN(quotient)(a, b)")
          .with_derivatives("0", "0"),
      arithmetic("-", 1, Cost::light, "-a", "-a").with_derivatives("-1"),
      arithmetic("+", 1, Cost::light, "a", "a").with_derivatives("1"),
      arithmetic("abs", 1, Cost::light, "fabs(a)", "a < 0 ? -a : a")
          .with_derivatives("kink(a, sign(a))"),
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
          .with_derivatives("kink(a - b, ifelse(a == b, 0.5, a < b))", "1 - da"),
      choice("pmax", 2, Domain::number,
             "FN(is_missing)(b) || (!FN(is_missing)(a) && b > a) ? b : a")
          .with_derivatives("kink(a - b, ifelse(a == b, 0.5, a > b))", "1 - da"),
      choice("pmin.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b < a) ? b : a")
          .with_derivatives("kink(a - b, or_else(ifelse(a == b, 0.5, a < b), is.na(b)))", "1 - da"),
      choice("pmax.na.rm", 2, Domain::number,
             "FN(is_missing)(a) || (!FN(is_missing)(b) && b > a) ? b : a")
          .with_derivatives("kink(a - b, or_else(ifelse(a == b, 0.5, a > b), is.na(b)))", "1 - da"),

      real_function("sqrt", 1, "FN(checked)(FN(root)(a), a, status)")
          .with_derivatives("cusp = a == 0; 0.5 / y"),
      builtin("exp", "exp").with_derivatives("y"),
      builtin("expm1", "expm1").with_derivatives("exp(a)"),
      builtin("log", "log").with_derivatives("cusp = a == 0; 1 / a"),
      builtin("log1p", "log1p").with_derivatives("cusp = a == -1; 1 / (1 + a)"),
      builtin("log2", "log2").with_derivatives("cusp = a == 0; 1.4426950408889634074 / a"),
      builtin("tanh", "tanh").with_derivatives("logistic_slope(2 * a, 0.25, 0)"),
      builtin("cos", "cos", Cost::special).with_derivatives("-sin(a)"),
      builtin("sin", "sin", Cost::special).with_derivatives("cos(a)"),
      builtin("tan", "tan", Cost::special).with_derivatives("1 + y * y"),
      builtin("acos", "acos", Cost::special)
          .with_derivatives("cusp = abs(a) == 1; -1 / sqrt((1 - a) * (1 + a))"),
      builtin("asin", "asin", Cost::special)
          .with_derivatives("cusp = abs(a) == 1; 1 / sqrt((1 - a) * (1 + a))"),
      builtin("atan", "atan", Cost::special).with_derivatives("over_squares(1, a)"),
      builtin("cosh", "cosh", Cost::special).with_derivatives("sinh(a)"),
      builtin("sinh", "sinh", Cost::special).with_derivatives("cosh(a)"),
      builtin("acosh", "acosh", Cost::special)
          .with_derivatives("cusp = a == 1; 1 / sqrt(a - 1) / sqrt(a + 1)"),
      builtin("asinh", "asinh", Cost::special)
          .with_derivatives("1 / ifelse(abs(a) < 1e9, sqrt(1 + a * a), abs(a))"),
      builtin("atanh", "atanh", Cost::special).with_derivatives("1 / ((1 - a) * (1 + a))"),
      builtin("cospi", "cospi", Cost::special).with_derivatives("-pi * sinpi(a)"),
      builtin("sinpi", "sinpi", Cost::special).with_derivatives("pi * cospi(a)"),
      math("tanpi", 1, "FN(tan_pi)(a)").with_derivatives("pi * (1 + y * y)"),
      math("log10", 1, "FN(log_base)(a, 10)")
          .with_derivatives("cusp = a == 0; 0.43429448190325182765 / a"),
      math("log", 2, "FN(log_base)(a, b)")
          .with_derivatives("cusp = a == 0; 1 / log(b) / a", "-y / log(b) / b"),
      math("atan2", 2, "atan2(a, b)").with_derivatives("over_squares(b, a)", "-over_squares(a, b)"),
      math("round", 2, "FN(round_to)(a, b)").with_derivatives("0", "0"),
      math("signif", 2, "FN(significant)(a, b)").with_derivatives("0", "0"),
      math("gamma", 1, "FN(gamma)(a)").with_derivatives("y * digamma(a)"),
      math("lgamma", 1, "FN(log_gamma)(a)").with_derivatives("digamma(a)"),
      math("digamma", 1, "FN(digamma)(a)").with_derivatives("trigamma(a)"),
      math("trigamma", 1, "FN(trigamma)(a)").with_derivatives("tetragamma(a)"),

      // Their last operands are the flags `log`, or `lower.tail` and `log.p`.
      math("pnorm", 5, "FN(pnorm)(a, b, c, d != 0, e != 0)")
          .with_derivatives("z = ifelse(d, b - a, a - b) / c; "
                            "s = ifelse(e, normal_hazard(z, c), dnorm(a, b, c, 0)); "
                            "ifelse(d, s, -s)",
                            "-da", "da * ((b - a) / c)"),
      // The density at z is the hazard at |z| times the smaller tail, which is known exactly.
      math("qnorm", 5, "FN(qnorm)(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "z = qnorm(a, 0, 1, 1, e); "
              "t = ifelse(e, ifelse(z < 0, 1, expm1(abs(a))), ifelse(z < 0, a, 1 - a)); "
              "ifelse(d, c, -c) / normal_hazard(ifelse(t == 0, 0, ifelse(z < 0, -z, z)), 1) / t",
              "1", "qnorm(a, 0, 1, d, e)"),
      math("plogis", 5, "FN(plogis)(a, b, c, d != 0, e != 0)")
          .with_derivatives("s = ifelse(d, c, -c); logistic_slope((a - b) / s, s, e)", "-da",
                            "da * ((b - a) / c)"),
      math("qlogis", 5, "FN(qlogis)(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, c, -c) / ifelse(e, abs(expm1(a)), a * (1 - a))", "1",
                            "qlogis(a, 0, 1, d, e)"),
      // Without score(), which would cost a mixture's gradient a logarithm for each term.
      math("dnorm", 4, "FN(dnorm)(a, b, c, d != 0)")
          .with_derivatives(
              "z = (b - a) / c; ifelse(d, z / c, times_dnorm(z / c, z, c))", "-da",
              "z = (b - a) / c; s = (z - 1) / c * (z + 1); ifelse(d, s, times_dnorm(s, z, c))"),
      math("dpois", 3, "FN(dpois)(a, b, c != 0, status)")
          .with_derivatives("",
                            "edge(b == 0, ifelse(a == 0, -1, a == 1), "
                            "score(ifelse(a == 0, -1, a - b), ifelse(a == 0, 1, b)))"),
      // p and q are 1 where the density has no power of them, so that 0 is never divided by 0.
      math("dbinom", 4, "FN(dbinom)(a, b, c, d != 0, status)")
          .with_derivatives("", "",
                            "p = ifelse(a == 0, 1, c); q = ifelse(a == b, 1, 1 - c); "
                            "edge(p == 0, b * (a == 1), edge(q == 0, -b * (b - a == 1), "
                            "score(ifelse(a == b, b, fma(-b, p, a)), p * q)))"),
      math("dnbinom", 4, "FN(dnbinom)(a, b, c, d != 0, status)")
          .with_derivatives(
              "",
              "edge(b == 0, ifelse(a == 0, log_of_ratio(c, 1), (a > 0) * ((1 - c)^a / a)), "
              "score(beta_score(c, b, pmax(a, 0), 0)))",
              "q = ifelse(a == 0, 1, 1 - c); "
              "edge(q == 0, -b * (a == 1), score(b * q - a * c, c * q))"),
      math("dnbinom.mu", 4, "FN(dnbinom_by_mean)(a, b, c, d != 0, status)")
          .with_derivatives(
              "", "edge((b == 0) * a > 0, (c > 0) * (1 / a), score(size_score(a, b, c)))",
              "m = ifelse(a == 0, 1, c); "
              "edge(m == 0, a == 1, score(ifelse(a == 0, -1, a - c) / (1 + c / b), m))"),
      math("dgamma", 4, "FN(dgamma)(a, b, c, d != 0)")
          .with_derivatives(
              "(a >= 0) * ifelse(shortcut(b, 1, a == 0), score(-1, c), "
              "edge(a == 0, (b - 1) * 0^(b - 2) / c / c, "
              "score(-ratio_less(a, c, b - 1), a)))",
              "edge(b == 0, (a >= 0) * (exp(-a / c) / a), score(gamma_score(a, b, c)))",
              "(a >= 0) * score(ratio_less(a, c, b), c)"),
      math("dbeta", 4, "FN(dbeta)(a, b, c, d != 0)")
          .with_derivatives("p = ifelse(shortcut(b, 1, a == 0), 1, a); "
                            "q = ifelse(shortcut(c, 1, a == 1), 1, 1 - a); "
                            "edge(p == 0, (b - 1) * 0^(b - 2) * c * (c + 1), "
                            "edge(q == 0, (1 - c) * 0^(c - 2) * b * (b + 1), "
                            "(a * (1 - a) >= 0) * score((b - 1) * q - (c - 1) * p, p * q)))",
                            "edge(b == 0, dbeta(a, 1, c, 0) * (1 / c / a), "
                            "score(beta_score(a, b, c, 0)))",
                            "edge(c == 0, dbeta(a, b, 1, 0) * (1 / b / (1 - a)), "
                            "score(beta_score(a, c, b, 1)))"),
      // Dividing by k keeps a^2 in range.
      math("dt", 3, "FN(dt)(a, b, c != 0)")
          .with_derivatives("k = ifelse(abs(a) > 1, abs(a), 1); s = a / k; "
                            "score(-s, 1 / (1 + 1 / b) / k + s * (a / (1 + b)))",
                            "score(df_score(a, b))"),
      math("dcauchy", 4, "FN(dcauchy)(a, b, c, d != 0)")
          .with_derivatives("score(2 * over_squares(b - a, c))", "-da",
                            "score(1 / c - 2 * over_squares(c, a - b))"),
      math("dlogis", 4, "FN(dlogis)(a, b, c, d != 0)")
          .with_derivatives("score(tanh((b - a) / c / 2), c)", "-da",
                            "z = (a - b) / c; score(z * tanh(z / 2) - 1, c)"),
      math("dexp", 3, "FN(dexp)(a, b, c != 0)")
          .with_derivatives("(a >= 0) * score(-b)",
                            "(a >= 0) * edge(b == 0, 1, score(fma(-a, b, 1), b))"),
      math("dlnorm", 4, "FN(dlnorm)(a, b, c, d != 0)")
          .with_derivatives(
              "(a >= 0) * score((b - log_of_ratio(a, 1)) / c / c - 1, a)",
              "(a > 0) * score((log_of_ratio(a, 1) - b) / c, c)",
              "z = (log_of_ratio(a, 1) - b) / c; (a > 0) * score((z - 1) / c * (z + 1))"),
      math("dweibull", 4, "FN(dweibull)(a, b, c, d != 0)")
          .with_derivatives(
              "t = b * log_of_ratio(a, c); (a >= 0) * ifelse(shortcut(b, 1, a == 0), score(-1, c), "
              "edge(a == 0, (b - 1) * 0^(b - 2) * b / c / c, "
              "score(ifelse(t < -1, b - 1 - b * exp(t), -1 - b * expm1(t)), a)))",
              "t = log_of_ratio(a, c); (a >= 0) * score(1 / b - t * expm1(b * t))",
              "k = ifelse(b < 1, b, 1); (a >= 0) * score(b / k * expm1(b * log_of_ratio(a, c)), c "
              "/ k)"),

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
      choice("chain", 2, Domain::real, "a == 0 || b == 0 ? 0 : a * b").with_derivatives("b", "a"),
      part("chain_over", 3, Cost::heavy,
           "a == 0 || b == 0 || isinf(c) ? 0 : FN(product_over)(a, b, c)")
          .with_derivatives("b / c", "a / c", "-y / c"),
      math("tetragamma", 1, "FN(tetragamma)(a)").with_derivatives("pentagamma(a)"),
      math("pentagamma", 1, "FN(pentagamma)(a)"),
      part("fma", 3, Cost::light, "fma(a, b, c)").with_derivatives("b", "a", "1"),
      part("over_squares", 2, Cost::heavy, "FN(over_squares)(a, b)")
          .with_derivatives("over_squares(b, a)^2 - y^2", "-2 * y * over_squares(b, a)"),
      part("logistic_slope", 3, Cost::heavy, "FN(logistic_slope)(a, b, c != 0)")
          .with_derivatives("ifelse(c, -logistic_slope(a, b, 0), -y * tanh(a / 2))", "-y / b"),
      part("log_of_ratio", 2, Cost::special, "FN(log_of_ratio)(a, b)")
          .with_derivatives("1 / a", "-1 / b"),
      part("ratio_less", 3, Cost::special, "FN(ratio_less)(a, b, c)")
          .with_derivatives("1 / b", "-a / b / b", "-1"),
      part("ratio_times_exp", 3, Cost::special, "FN(ratio_times_exp)(a, b, c)")
          .with_derivatives("ratio_times_exp(1, b, c)", "-y / b", "y"),
      math("times_dnorm", 3, "FN(times_dnorm)(a, b, c)")
          .with_derivatives("times_dnorm(1, b, c)", "-b * y", "-y / c"),
      math("normal_hazard", 2, "FN(normal_hazard)(a, b)")
          .with_derivatives("y * (y * b - a)", "-y / b"),
      math("gamma_score", 3, "FN(gamma_score)(a, b, c)")
          .with_derivatives("1 / a", "-trigamma(b)", "-1 / c"),
      math("beta_score", 4, "FN(beta_score)(a, b, c, d != 0)")
          .with_derivatives("1 / ifelse(d, a - 1, a)", "trigamma(b + c) - trigamma(b)",
                            "trigamma(b + c)"),
      math("size_score", 3, "FN(size_score)(a, b, c)")
          .with_derivatives("",
                            "trigamma(a + b) - trigamma(b) + (c / b + (a - c) / (b + c)) / (b + c)",
                            "(a - c) / (b + c)^2"),
      math("df_score", 2, "FN(df_score)(a, b)")
          .with_derivatives("a * (1 - a^2) / (b + a^2)^2",
                            "s = b + a^2; (trigamma((b + 1) / 2) - trigamma(b / 2)) / 4 + "
                            "(a^2 / b + (1 - a^2) / s) / s / 2"),

      // These two take numbers out of the range of their type and back: see graph/scaled.h.
      real_function("exponent", 1, "a == 0 || !isfinite(a) ? 0 : (T)ilogb(a)")
          .with_derivatives("0"),
      real_function("ldexp", 2, "ldexp(a, (int)clamp(b, K(-4096.0), K(4096.0)))")
          .with_derivatives("ldexp(1, b)", "0"),

      // Of a in the range from b to b + c.
      addressing("nearest_place", 3, "clamp(a - b, (T)0, c)"),
      {"is_outside",
       3,
       Domain::number,
       NaRule::own,
       Cost::light,
       {},
       "a < b || a - b > c",
       Type::logical},
      addressing("offset", 2, "a + b"),
      addressing("stride", 3, "a + b * c"),
      addressing("place_if", 2, "a != 0 ? b - 1 : NA"),
      addressing("scramble", 2, "(T)scramble(a, b)"),
      addressing("divide", 3, "(T)divide(a, b, c)"),

      of_complex("hypot", 2, "FN(modulus)(a, b)")
          .with_derivatives("kink(y, a / ifelse(y == 0, 1, y))",
                            "kink(y, b / ifelse(y == 0, 1, y))"),
      of_complex("hypot_squared", 2, "a * a + b * b").with_derivatives("2 * a", "2 * b"),
      // The real part of a + bi times, or over, c + di.
      of_complex("complex_times", 4, "FN(complex_times)(a, b, c, d)")
          .with_derivatives("c", "-d", "a", "-b"),
      of_complex("complex_over", 4, "FN(complex_over)(a, b, c, d)")
          .with_derivatives("over_squares(c, d)", "over_squares(d, c)",
                            "-complex_over(y, complex_over(b, -a, c, d), c, d)",
                            "complex_over(complex_over(b, -a, c, d), -y, c, d)"),
      // The parts of (a + bi)^c, for a whole c of 0 or more.
      of_complex("whole_power_real", 3, "FN(complex_power)(a, b, c, false)")
          .with_derivatives("c * whole_power_real(a, b, c - 1)",
                            "-c * whole_power_imaginary(a, b, c - 1)", "0"),
      of_complex("whole_power_imaginary", 3, "FN(complex_power)(a, b, c, true)")
          .with_derivatives("c * whole_power_imaginary(a, b, c - 1)",
                            "c * whole_power_real(a, b, c - 1)", "0"),
  };
}

}  // namespace

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> table = [] {
    std::vector<Operation> rows = general_operations();
    for (const Operation& row : double_operations()) rows.push_back(row);
    return rows;
  }();
  return table;
}

}  // namespace clm::kernels
