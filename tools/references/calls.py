"""The R calls that are swept."""
import mpmath as m
from mpmath import log, log1p, pi, sqrt

import formulas as f
import points as at
from points import moderate, near_poles, positive, real, within_one

# For each call: its value and slopes, and a maker of its arguments.
CALLS = {
    "a * b": (lambda a, b: (a * b, b, a), lambda d: real(d) + real(d)),
    "a / b": (lambda a, b: (a / b, 1 / b, -a / b / b), lambda d: real(d) + real(d)),
    "a^b": (f.power, lambda d: [d.either(d.positive(), 1 + d.positive()), d.real()]),
    "a %% b": (lambda a, b: (a % b, 1, -m.floor(a / b)),
               lambda d: [d.signed(2 ** d.random.uniform(-5, 15)), d.signed(0.5 + d.fraction())]),
    "sqrt(a)": (lambda a: (sqrt(a), 0.5 / sqrt(a)), positive),
    "exp(a)": (lambda a: (f.tame_exp(a), f.tame_exp(a)), moderate),
    "expm1(a)": (lambda a: (f.tame_exp(a) - 1, f.tame_exp(a)), moderate),
    "log(a)": (lambda a: (log(a), 1 / a), positive),
    "log2(a)": (lambda a: (log(a, 2), 1 / a / log(2)), positive),
    "log10(a)": (lambda a: (log(a, 10), 1 / a / log(10)), positive),
    "log(a, b)": (lambda a, b: (log(a, b), 1 / a / log(b), -log(a) / b / log(b) ** 2),
                  lambda d: positive(d) + positive(d)),
    "log1p(a)": (lambda a: (log1p(a), 1 / (1 + a)), lambda d: d.either(positive, within_one)(d)),
    "sin(a)": (lambda a: (m.sin(a), m.cos(a)), real),
    "cos(a)": (lambda a: (m.cos(a), -m.sin(a)), real),
    "tan(a)": (lambda a: (m.tan(a), m.sec(a) ** 2), real),
    "sinpi(a)": (lambda a: (m.sinpi(a), pi * m.cospi(a)), near_poles),
    "cospi(a)": (lambda a: (m.cospi(a), -pi * m.sinpi(a)), near_poles),
    "tanpi(a)": (lambda a: (m.sinpi(a) / m.cospi(a), pi / m.cospi(a) ** 2), near_poles),
    "asin(a)": (lambda a: (m.asin(a), 1 / sqrt(1 - a * a)), within_one),
    "acos(a)": (lambda a: (m.acos(a), -1 / sqrt(1 - a * a)), within_one),
    "atan(a)": (lambda a: (m.atan(a), 1 / (1 + a * a)), real),
    "atan2(a, b)": (lambda a, b: (m.atan2(a, b), b / (a * a + b * b), -a / (a * a + b * b)),
                    lambda d: real(d) + real(d)),
    "sinh(a)": (lambda a: (m.sinh(a), m.cosh(a)), moderate),
    "cosh(a)": (lambda a: (m.cosh(a), m.sinh(a)), moderate),
    "tanh(a)": (lambda a: (m.tanh(a), m.sech(a) ** 2), moderate),
    "asinh(a)": (lambda a: (m.asinh(a), 1 / sqrt(a * a + 1)), real),
    "acosh(a)": (lambda a: (m.acosh(a), 1 / sqrt(a * a - 1)), lambda d: [1 + d.positive()]),
    "atanh(a)": (lambda a: (m.atanh(a), 1 / (1 - a * a)), within_one),
    "gamma(a)": (lambda a: (m.gamma(a), m.gamma(a) * f.polygamma(0, a)), near_poles),
    "lgamma(a)": (lambda a: (f.lgamma(a).real, f.polygamma(0, a)), near_poles),
    "digamma(a)": (lambda a: (f.polygamma(0, a), f.polygamma(1, a)), near_poles),
    "trigamma(a)": (lambda a: (f.polygamma(1, a), f.polygamma(2, a)), near_poles),
}
for call, function, points in [
    ("dnorm(a, b, c", f.dnorm, at.Draw.located),
    ("dlogis(a, b, c", f.dlogis, at.Draw.located),
    ("dcauchy(a, b, c", f.dcauchy, at.Draw.located),
    ("dlnorm(a, b, c", f.dlnorm, lambda d: [d.positive(), d.around(0, 1, d.real()), d.positive()]),
    ("dexp(a, b", f.dexp, lambda d: positive(d) + positive(d)),
    ("dweibull(a, b, c", f.dweibull, at.weibull_points),
    ("dgamma(a, b, scale = c", f.dgamma, at.gamma_points),
    ("dbeta(a, b, c", f.dbeta, at.beta_points),
    ("dt(a, b", f.dt, lambda d: moderate(d) + positive(d)),
    ("dpois(a, b", f.dpois, at.poisson_points),
    ("dbinom(a, b, c", f.dbinom, at.binomial_points),
    ("dnbinom(a, b, c", f.dnbinom, at.by_chance_points),
    ("dnbinom(a, b, mu = c", f.dnbinom_by_mean, at.by_mean_points),
]:
    CALLS[call + ", log = TRUE)"] = function, points
    CALLS[call + ")"] = f.unlogged(function), points
for name, upper in [("norm", f.upper_normal), ("logis", f.upper_logistic)]:
    for lower, sign in [("TRUE", -1), ("FALSE", 1)]:
        call = f"{name}(a, b, c, {lower}"
        CALLS[f"p{call}, TRUE)"] = f.log_probability(upper, sign), at.Draw.located
        CALLS[f"p{call})"] = f.unlogged(f.log_probability(upper, sign)), at.Draw.located
        CALLS[f"q{call}, TRUE)"] = f.quantile(upper, sign, True), at.log_quantile_points
        CALLS[f"q{call})"] = f.quantile(upper, sign, False), at.quantile_points
