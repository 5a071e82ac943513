// The rows that are worked out in double whatever the operands' type. Their last operands are the
// flags `log`, or `lower.tail` and `log.p`.
#include "kernels/operations.h"

namespace clm::kernels {
namespace {

using std::string_view;

// Makes the rows whose functions are in one .cl file.
struct Library {
  string_view file;
  Cost cost;
  NaRule rule = NaRule::math;

  Operation operator()(string_view name, int arity, string_view formula) const {
    Operation row{name, arity, Domain::real, rule, cost, formula};
    row.double_library = file;
    return row;
  }
};

constexpr Library closed{"closed_forms.cl", Cost::special};
constexpr Library log_beta{"log_beta.cl", Cost::special};
constexpr Library density{"probabilities.cl", Cost::special};
constexpr Library tail{"probabilities.cl", Cost::iterative};
constexpr Library quantile{"quantiles.cl", Cost::iterative};
constexpr Library of_uniform{"quantiles.cl", Cost::iterative, NaRule::own};
constexpr Library in_shape{"shape_slopes.cl", Cost::iterative};
constexpr Library bessel{"bessel.cl", Cost::iterative};

}  // namespace

std::vector<Operation> double_operations() {
  return {
      closed("dunif", 4, "dunif(a, b, c, d != 0)")
          .with_derivatives("0", "ifelse(d, dunif(a, b, c, 0), y * y)",
                            "-ifelse(d, dunif(a, b, c, 0), y * y)"),
      closed("punif", 5, "punif(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "ifelse(d, 1, -1) / ifelse(e, ifelse(d, a - b, c - a), c - b) * (a >= b) * (a <= c)",
              "da * ((a - c) / (c - b))", "da * ((b - a) / (c - b))"),
      closed("qunif", 5, "qunif(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, c - b, b - c) * ifelse(e, exp(a), 1)",
                            "qunif(a, 0, 1, d == 0, e)", "qunif(a, 0, 1, d, e)"),
      closed("pexp", 4, "pexp(a, b, c != 0, d != 0)")
          .with_derivatives("t = -a * b; (a >= 0) * ifelse(c, ratio_times_exp(b, ifelse(d, 0 - "
                            "expm1(t), 1), t), ifelse(d, -b, -ratio_times_exp(b, 1, t)))",
                            "t = -a * b; (a > 0) * ifelse(c, ratio_times_exp(a, ifelse(d, 0 - "
                            "expm1(t), 1), t), ifelse(d, -a, -ratio_times_exp(a, 1, t)))"),
      closed("qexp", 4, "qexp(a, b, c != 0, d != 0)")
          .with_derivatives("1 / b / ifelse(d, ifelse(c, expm1(0 - a), -1), ifelse(c, 1 - a, -a))",
                            "-y / b"),
      closed("pweibull", 5, "pweibull(a, b, c, d != 0, e != 0)")
          .with_derivatives("(a >= 0) * ifelse(e, ifelse(d, ifelse(a == 0, 1 / a, exp(dweibull(a, "
                            "b, c, 1) - y)), "
                            "-b / c * (a / c)^(b - 1)), ifelse(d, 1, -1) * dweibull(a, b, c, 0))",
                            "da * (a * log_of_ratio(a, c) / b)", "-da * (a / c)"),
      // h is the standard exponential's quantile, and below a log probability of -40 it is exp(a).
      closed("qweibull", 5, "qweibull(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "m = pmax(a, -40); s = c / b * qexp(a, 1, d, e)^(1 / b - 1); "
              "ifelse(d, ifelse(e, y / b / (qexp(m, 1, 1, 1) * expm1(-m)), s / (1 - a)), "
              "-s / ifelse(e, 1, a))",
              "h = qexp(a, 1, d, e); "
              "-y * ifelse(e, ifelse(d, ifelse(a < -40, a, log(h)), log(h)), log(h)) / b / b",
              "y / c"),
      closed("plnorm", 5, "plnorm(a, b, c, d != 0, e != 0)")
          .with_derivatives("z = (log_of_ratio(a, 1) - b) / ifelse(d, -c, c); (a > 0) * "
                            "(ifelse(d, 1, -1) * ifelse(e, normal_hazard(z, c), "
                            "times_dnorm(1, z, c)) / a)",
                            "-da * a", "da * a * ((b - log_of_ratio(a, 1)) / c)"),
      closed("qlnorm", 5, "exp(FN(qnorm)(a, b, c, d != 0, e != 0))")
          .with_derivatives("z = qnorm(a, 0, 1, 0, e); ifelse(d, 1, -1) / "
                            "ifelse(e, normal_hazard(z, c) / y, "
                            "ifelse(a * (1 - a) == 0, 0, times_dnorm(1, z, c) / y))",
                            "y", "y * qnorm(a, 0, 1, d, e)"),

      closed("dchisq", 3, "FN(dgamma)(a, b / 2, 2, c != 0)")
          .with_derivatives("k = b / 2 - 1; (a >= 0) * ifelse(a == 0, "
                            "ifelse(k == 0, score(-0.5), ifelse(c, k / a, k * 0^(k - 1) / 4)), "
                            "score(k - a / 2, a))",
                            "edge(b == 0, (a >= 0) * (exp(-a / 2) / a / 2), "
                            "score(gamma_score(a, b / 2, 2), 2))"),
      density("df", 4, "df(a, b, c, d != 0)")
          .with_derivatives("k = b / 2 - 1; edge(a == 0, "
                            "ifelse(k == 0, -1 - 2 / c, k * 0^(k - 1) * (4 + 8 / c)), "
                            "score(f_score(a, b, c)))",
                            "score(df1_score(a, b, c))", "score(df2_score(a, b, c))"),

      tail("pgamma", 5, "pgamma(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "ifelse(d, 1, -1) * ifelse(e, gamma_hazard(a, b, c, d), dgamma(a, b, c, 0))",
              "ifelse(e, 1, y) * pgamma_slope(a / c, b, d)", "-da * (a / c)"),
      tail("pchisq", 4, "pgamma(a, b / 2, 2, c != 0, d != 0)")
          .with_derivatives(
              "ifelse(c, 1, -1) * ifelse(d, gamma_hazard(a, b / 2, 2, c), dchisq(a, b, 0))",
              "ifelse(d, 1, y) * pgamma_slope(a / 2, b / 2, c) / 2"),
      tail("pbeta", 5, "pbeta(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "ifelse(d, 1, -1) * ifelse(e, beta_hazard(a, b, c, d), dbeta(a, b, c, 0))",
              "ifelse(e, 1, y) * pbeta_slope(a, b, c, d, 0)",
              "ifelse(e, 1, y) * pbeta_slope(a, b, c, d, 1)"),
      tail("pf", 5, "pf(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, 1, -1) * ifelse(e, f_hazard(a, b, c, d), df(a, b, c, 0))",
                            "ifelse(e, 1, y) * pf_slope(a, b, c, d, 0)",
                            "ifelse(e, 1, y) * pf_slope(a, b, c, d, 1)"),
      tail("pt", 4, "pt(a, b, c != 0, d != 0)")
          .with_derivatives(
              "ifelse(c, 1, -1) * ifelse(d, t_hazard(ifelse(c, -a, a), b), dt(a, b, 0))",
              "ifelse(d, 1, y) * pt_slope(ifelse(c, -a, a), b)"),
      tail("ppois", 4, "ppois(a, b, c != 0, d != 0)")
          .with_derivatives("",
                            "k = next_count(a); ifelse(c, -1, 1) * (k > 0) * "
                            "ifelse(d, gamma_hazard(b, k, 1, c == 0), dgamma(b, k, 1, 0))"),
      tail("pbinom", 5, "pbinom(a, b, c, d != 0, e != 0)")
          .with_derivatives("", "",
                            "k = next_count(a); r = pmax(round(b, 0) - k + 1, 0); "
                            "ifelse(d, -1, 1) * (k > 0) * (r > 0) * "
                            "ifelse(e, beta_hazard(c, k, r, d == 0), dbeta(c, k, r, 0))"),
      tail("pnbinom", 5, "pnbinom(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "", "(a >= 0) * (ifelse(e, 1, y) * pbeta_slope(c, b, pmax(next_count(a), 1), d, 0))",
              "k = next_count(a); ifelse(d, 1, -1) * (k > 0) * ifelse(e, beta_hazard(c, b, k, d), "
              "dbeta(c, b, k, 0))"),
      tail("pnbinom.mu", 5, "pnbinom_by_mean(a, b, c, d != 0, e != 0)")
          .with_derivatives("",
                            "k = pmax(next_count(a), 1); ifelse(e, 2, 2 * y) * (a >= 0) * "
                            "pf_slope(c / k, 2 * k, 2 * b, d == 0, 1)",
                            "k = pmax(next_count(a), 1); s = ifelse(b == 0, 1, 2 * b); ifelse(d, "
                            "-1, 1) / k * (a >= 0) * (b > 0) * ifelse(e, f_hazard(c / k, 2 * k, s, "
                            "d == 0), df(c / k, 2 * k, s, 0))"),

      quantile("qgamma", 5, "qgamma(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "ifelse(d, 1, -1) / ifelse(e, gamma_hazard(y, b, c, d), dgamma(y, b, c, 0))",
              "ifelse(d, -1, 1) * pgamma_slope(y / c, b, d) / gamma_hazard(y, b, c, d)", "y / c"),
      quantile("qchisq", 4, "qgamma(a, b / 2, 2, c != 0, d != 0)")
          .with_derivatives(
              "ifelse(c, 1, -1) / ifelse(d, gamma_hazard(y, b / 2, 2, c), dchisq(y, b, 0))",
              "ifelse(c, -0.5, 0.5) * pgamma_slope(y / 2, b / 2, c) / gamma_hazard(y, b / 2, 2, "
              "c)"),
      // Near 1 the slope is taken from the other end, since y has lost its distance from there.
      quantile("qbeta", 5, "qbeta(a, b, c, d != 0, e != 0)")
          .with_derivatives(
              "m = y > 0.5; p = ifelse(m, c, b); q = ifelse(m, b, c); t = m != d; x = qbeta(a, p, "
              "q, t, e); ifelse(d, 1, -1) / ifelse(e, beta_hazard(x, p, q, t), dbeta(x, p, q, 0))",
              "m = y > 0.5; p = ifelse(m, c, b); q = ifelse(m, b, c); t = m != d; x = qbeta(a, p, "
              "q, t, e); ifelse(d, -1, 1) * pbeta_slope(x, p, q, t, m) / beta_hazard(x, p, q, t)",
              "m = y > 0.5; p = ifelse(m, c, b); q = ifelse(m, b, c); t = m != d; x = qbeta(a, p, "
              "q, t, e); ifelse(d, -1, 1) * pbeta_slope(x, p, q, t, m == 0) / beta_hazard(x, p, q, "
              "t)"),
      quantile("qf", 5, "qf(a, b, c, d != 0, e != 0)")
          .with_derivatives("ifelse(d, 1, -1) / ifelse(e, f_hazard(y, b, c, d), df(y, b, c, 0))",
                            "ifelse(d, -1, 1) * pf_slope(y, b, c, d, 0) / f_hazard(y, b, c, d)",
                            "ifelse(d, -1, 1) * pf_slope(y, b, c, d, 1) / f_hazard(y, b, c, d)"),
      quantile("qt", 4, "qt(a, b, c != 0, d != 0)")
          .with_derivatives(
              "ifelse(c, 1, -1) / ifelse(d, t_hazard(ifelse(c, -y, y), b), dt(y, b, 0))",
              "s = ifelse(y < 0, -1, 1); s * pt_slope(s * y, b) / t_hazard(s * y, b)"),
      quantile("qpois", 4, "qpois(a, b, c != 0, d != 0)"),
      quantile("qbinom", 5, "qbinom(a, b, c, d != 0, e != 0)"),
      quantile("qnbinom", 5, "qnbinom(a, b, c, d != 0, e != 0)"),
      quantile("qnbinom.mu", 5, "qnbinom_by_mean(a, b, c, d != 0, e != 0)"),

      // Of the uniform draw a.
      of_uniform("rgamma", 3, "rgamma(a, b, c, status)")
          .with_derivatives("", "-pgamma_slope(y / c, b, 1) / gamma_hazard(y, b, c, 1)", "y / c"),
      of_uniform("rpois", 2, "rpois(a, b, status)"),
      of_uniform("rbinom", 3, "rbinom(a, b, c, status)"),

      log_beta("lbeta", 2, "lbeta(a, b)")
          .with_derivatives("-beta_score(1, a, b, 0)", "-beta_score(1, b, a, 0)"),
      // m is the least of the factors' sizes, unless it is negative and they differ in sign.
      log_beta("lchoose", 2, "lchoose(a, b, status)")
          .with_derivatives("k = pmax(round(b, 0), 0); m = ifelse(a < 0, -a, a - k + 1); "
                            "ifelse(m > 0, ifelse(a < 0, -1, 1) * beta_score(1, abs(m), k, 0), "
                            "digamma(abs(a) + 1) - digamma(ifelse(m > 0, 1, m)))"),
      // Far out, the slope of a scaled function would cancel, so it comes from its expansion.
      bessel("besselK", 3, "besselK(a, b, c != 0)")
          .with_derivatives("s = besselK(a, b - 1, c) / 2 + besselK(a, b + 1, c) / 2; q = (b * b - "
                            "0.25) / a / a; ifelse(c, ifelse(a < 50000, y - s, -y * (0.5 / a / (1 "
                            "+ q) + q / (1 + sqrt(abs(1 + q))))), -s)",
                            "besselK_slope(a, b, c)"),
      bessel("besselI", 3, "besselI(a, b, c != 0)")
          .with_derivatives("s = besselI(a, b - 1, c) / 2 + besselI(a, b + 1, c) / 2; "
                            "q = (b * b - 0.25) / a / a; ifelse(c, ifelse(a < 50000, s - y, "
                            "-y * (0.5 / a / (1 + q) - q / (1 + sqrt(abs(1 + q))))), s)"),

      // For derivatives. A hazard's last operand says whether it is that of the lower tail.
      density("next_count", 1, "next_count(a)").with_derivatives("0"),
      tail("gamma_hazard", 4, "gamma_hazard(a, b, c, d != 0)")
          .with_derivatives("y * (ifelse(d, -y, y) - ratio_less(a, c, b - 1) / a)",
                            "y * (gamma_score(a, b, c) - pgamma_slope(a / c, b, d))",
                            "-(y + a * da) / c"),
      tail("beta_hazard", 4, "beta_hazard(a, b, c, d != 0)")
          .with_derivatives("y * (ifelse(d, -y, y) + (b - 1) * (1 / a) - (c - 1) * (1 / (1 - a)))",
                            "y * (beta_score(a, b, c, 0) - pbeta_slope(a, b, c, d, 0))",
                            "y * (beta_score(a, c, b, 1) - pbeta_slope(a, b, c, d, 1))"),
      tail("f_hazard", 4, "f_hazard(a, b, c, d != 0)")
          .with_derivatives("y * (ifelse(d, -y, y) + f_score(a, b, c))",
                            "y * (df1_score(a, b, c) - pf_slope(a, b, c, d, 0))",
                            "y * (df2_score(a, b, c) - pf_slope(a, b, c, d, 1))"),
      tail("t_hazard", 2, "t_hazard(a, b)")
          .with_derivatives("y * (y - (1 + 1 / b) / (1 / a + a / b))",
                            "y * (df_score(a, b) - pt_slope(a, b))"),
      // A slope is that of a tail's logarithm in a shape, and a bend is its second derivative.
      // Where there are two shapes, the last operand counts the derivatives that are in the second.
      in_shape("pgamma_slope", 3, "pgamma_slope(a, b, c != 0, IN_LOW)")
          .with_derivatives(
              "ifelse(c, 1, -1) * gamma_hazard(a, b, 1, c) * (gamma_score(a, b, 1) - y)",
              "pgamma_bend(a, b, c)"),
      in_shape("pgamma_bend", 3, "pgamma_slope(a, b, c != 0, IN_LOW_TWICE)"),
      in_shape("pbeta_slope", 5, "pbeta_slope(a, b, c, d != 0, (Shapes)(IN_LOW + (int)e))")
          .with_derivatives("ifelse(d, 1, -1) * beta_hazard(a, b, c, d) * (beta_score(a, ifelse(e, "
                            "c, b), ifelse(e, b, c), e) - y)",
                            "pbeta_bend(a, b, c, d, e)", "pbeta_bend(a, b, c, d, e + 1)"),
      in_shape("pbeta_bend", 5, "pbeta_slope(a, b, c, d != 0, (Shapes)(IN_LOW_TWICE + (int)e))"),
      in_shape("pf_slope", 5, "pf_slope(a, b, c, d != 0, (Shapes)(IN_LOW + (int)e))")
          .with_derivatives("ifelse(d, 1, -1) * f_hazard(a, b, c, d) * (ifelse(e, df2_score(a, b, "
                            "c), df1_score(a, b, c)) - y)",
                            "pf_bend(a, b, c, d, e)", "pf_bend(a, b, c, d, e + 1)"),
      in_shape("pf_bend", 5, "pf_slope(a, b, c, d != 0, (Shapes)(IN_LOW_TWICE + (int)e))"),
      in_shape("pt_slope", 2, "pt_slope(a, b, false)")
          .with_derivatives("t_hazard(a, b) * (y - df_score(a, b))", "pt_bend(a, b)"),
      in_shape("pt_bend", 2, "pt_slope(a, b, true)"),
      // These two are of the function itself, in its order.
      bessel("besselK_slope", 3, "bessel_k_slope(a, b, c != 0, false)")
          .with_derivatives("c * y - (besselK_slope(a, b - 1, c) + besselK_slope(a, b + 1, c)) / 2",
                            "besselK_bend(a, b, c)"),
      bessel("besselK_bend", 3, "bessel_k_slope(a, b, c != 0, true)"),
      // g is b c / (a b + c), in a form that lets b or c be infinite.
      density("f_score", 3, "f_score(a, b, c)")
          .with_derivatives("g = 1 / (1 / b + a / c); -(y + g * (1 - (a - 1) * g / c) / 2) / a",
                            "(1 - a) / (1 + a * b / c)^2 / a / 2", "(1 - a) / (c / b + a)^2 / 2"),
      density("df1_score", 3, "f_freedom_score(a, b, c, true)")
          .with_derivatives("(1 - a) / (1 + a * b / c)^2 / a / 2",
                            "m = a / (a * b + c); (1 / b - 2 * m + (b + c) * m * m) / 2 + "
                            "(trigamma((b + c) / 2) - trigamma(b / 2)) / 4",
                            "m = 1 / (a * b + c); "
                            "trigamma((b + c) / 2) / 4 - m * m * (a * a * b + c) / 2"),
      density("df2_score", 3, "f_freedom_score(a, b, c, false)")
          .with_derivatives("(1 - a) / (c / b + a)^2 / 2",
                            "m = 1 / (a * b + c); "
                            "trigamma((b + c) / 2) / 4 - m * m * (a * a * b + c) / 2",
                            "m = 1 / (a * b + c); (1 / c - 2 * m + (b + c) * m * m) / 2 + "
                            "(trigamma((b + c) / 2) - trigamma(c / 2)) / 4"),
  };
}

}  // namespace clm::kernels
