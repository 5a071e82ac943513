"""Prints values and slopes of the elementwise operations as CSV, for tools/sweep. Needs mpmath.

Usage: references.py POINTS [PATTERN], for that many points of each call and type.

The formulas are the textbook ones, worked with enough bits that they cannot cancel. Beside each
result is its `slack`: how far it moves when each argument moves by the type's epsilon.
"""
import csv
import math
import random
import re
import struct
import sys
from collections import namedtuple
from functools import lru_cache

import mpmath as m
from mpmath import exp, expm1, log, log1p, mp, mpf, pi, sqrt

Type = namedtuple("Type", "name bits least most")
TYPES = [Type("double", 53, -1022, 1021), Type("float", 24, -126, 125)]


def remembered(function):
    at_precision = lru_cache(100)(lambda precision, *arguments: function(*arguments))
    return lambda *arguments: at_precision(mp.prec, *arguments)


lgamma, digamma = remembered(m.loggamma), remembered(m.digamma)


class Draw:
    """Arguments of every size, short of those whose sum would overflow."""

    def __init__(self, kind, seed):
        self.kind = kind
        self.random = random.Random(seed)

    def positive(self):
        if self.random.random() < 0.1:
            return self.random.choice([0.5, 1.0, 2.0, 3.0])
        reach = self.random.choice([3, 10, self.kind.bits, self.kind.most])
        return 2 ** self.random.uniform(-reach, reach)

    def signed(self, size):
        return self.random.choice([-1, 1]) * size

    def either(self, *choices):
        return self.random.choice(choices)

    def real(self):
        return self.signed(self.positive())

    def fraction(self):
        small = 1 / (1 + self.positive())
        return self.either(small, 1 - small, 0.5 + self.signed(small / 2))

    def count(self):
        return self.either(0, 1, 2, math.floor(self.positive()), math.floor(1 / self.fraction()))

    def around(self, centre, spread, anywhere):
        """In the bulk, in a tail as far as a density can be told from 0, or anywhere."""
        far = self.random.uniform(0, self.either(2, self.kind.most**0.5 * 1.5, self.kind.most))
        return self.either(anywhere, centre + self.signed(far) * spread, centre + self.real() * spread)

    def located(self):
        location, scale = self.either(0, self.real()), self.either(1, self.positive())
        return self.around(location, scale, self.real()), location, scale

    def rounded(self, x):
        return float(x) if self.kind.name == "double" else struct.unpack("f", struct.pack("f", x))[0]


def upper_normal(z):
    """The logarithm of the upper tail, and the density over the tail."""
    if z < 0:
        rest = exp(upper_normal(-z)[0]) if z > -100 else 0
        return log1p(-rest), (m.npdf(z) if z > -100 else 0) / (1 - rest)
    with mp.workprec(200):
        if z < 20:
            hazard = m.npdf(z) / m.ncdf(-z)
        else:
            hazard = z
            for k in range(60, 0, -1):
                hazard = z + k / hazard
    return -z * z / 2 - log(sqrt(2 * pi) * hazard), hazard


def upper_logistic(z):
    small = tame_exp(-abs(z))
    return -max(z, 0) - log1p(small), (1 if z > 0 else small) / (1 + small)


def tame_exp(x):
    """Beyond these bounds no type can tell the difference, and mpmath would take long."""
    return exp(max(min(x, 10000), -10000))


def unlogged(function):
    def plain(*arguments):
        value, *slopes = function(*arguments)
        density = exp(value) if value > -10000 else 0
        return [None if x is None else density * x for x in [1, *slopes]]

    return plain


def log_probability(upper, sign):
    def function(x, location, scale):
        z = sign * (x - location) / scale
        value, hazard = upper(z)
        return value, -sign * hazard / scale, sign * hazard / scale, z * hazard / scale

    return function


@remembered
def standard_quantile(upper, p, as_log):
    """The z whose upper tail is p, by Newton's method, and the hazard there."""
    own = p if as_log else log(p)
    other = log(-expm1(own)) if own > -1 else log1p(-tame_exp(own))
    small = min(own, other)
    z = sqrt(-2 * small) if upper is upper_normal else -small
    for _ in range(8):
        value, hazard = upper(z)
        z += (value - small) / hazard
    z = 0 if p == 0.5 else z if own < other else -z
    return z, upper(z)[1]


def quantile(upper, sign, as_log):
    def function(p, location, scale):
        with mp.workprec(200):
            z, hazard = standard_quantile(upper, p, as_log)
        return location + sign * scale * z, -sign * scale / hazard / (1 if as_log else p), 1, sign * z

    return function


def dnorm(x, mean, sd):
    z = (x - mean) / sd
    return -z * z / 2 - log(sqrt(2 * pi) * sd), -z / sd, z / sd, (z * z - 1) / sd


def dlnorm(x, mean, sd):
    value, along, *others = dnorm(log(x), mean, sd)
    return value - log(x), (along - 1) / x, *others


def dlogis(x, location, scale):
    z = (x - location) / scale
    t = m.tanh(z / 2)
    return -abs(z) - 2 * log1p(tame_exp(-abs(z))) - log(scale), -t / scale, t / scale, (z * t - 1) / scale


def dcauchy(x, location, scale):
    d = x - location
    total = d * d + scale * scale
    return log(scale / total / pi), -2 * d / total, 2 * d / total, 1 / scale - 2 * scale / total


def dexp(x, rate):
    return log(rate) - rate * x, -rate, 1 / rate - x


def dweibull(x, shape, scale):
    t = log(x / scale)
    power = tame_exp(shape * t)
    return (log(shape / x) + shape * t - power, (shape - 1 - shape * power) / x,
            1 / shape + t * (1 - power), shape * (power - 1) / scale)


def dgamma(x, shape, scale):
    z = x / scale
    return (shape * log(z) - z - lgamma(shape) - log(x), (shape - 1) / x - 1 / scale,
            log(z) - digamma(shape), (z - shape) / scale)


def dbeta(x, a, b):
    return ((a - 1) * log(x) + (b - 1) * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b),
            (a - 1) / x - (b - 1) / (1 - x), log(x) + digamma(a + b) - digamma(a),
            log1p(-x) + digamma(a + b) - digamma(b))


def dt(x, df):
    high, fall = (df + 1) / 2, log1p(x * x / df)
    return (lgamma(high) - lgamma(df / 2) - log(df * pi) / 2 - high * fall, -2 * high * x / (df + x * x),
            (digamma(high) - digamma(df / 2) - fall + (x * x - 1) / (df + x * x)) / 2)


def dpois(x, mean):
    return x * log(mean) - mean - lgamma(x + 1), None, x / mean - 1


def dbinom(x, n, p):
    return (lgamma(n + 1) - lgamma(x + 1) - lgamma(n - x + 1) + x * log(p) + (n - x) * log1p(-p),
            None, None, x / p - (n - x) / (1 - p))


def dnbinom(x, size, p):
    return (lgamma(x + size) - lgamma(size) - lgamma(x + 1) + size * log(p) + x * log1p(-p), None,
            digamma(x + size) - digamma(size) + log(p), size / p - x / (1 - p))


def dnbinom_by_mean(x, size, mean):
    total = size + mean
    value, _, in_size, in_p = dnbinom(x, size, size / total)
    return value, None, in_size + in_p * mean / total**2, -in_p * size / total**2


def polygamma(order, x):
    """mpmath would step a negative x up by ones."""
    if x > 0:
        return m.psi(order, x)
    sine, cosine = m.sinpi(x), m.cospi(x)
    pole = [-pi * cosine / sine, (pi / sine) ** 2, -2 * cosine * (pi / sine) ** 3][order]
    return (-1) ** order * m.psi(order, 1 - x) + pole


def power(a, b):
    y = tame_exp(b * log(a))
    return y, b * y / a, y * log(a)


def gamma_points(d):
    shape, scale = d.positive(), d.either(1, d.positive())
    return abs(d.around(shape * scale, shape**0.5 * scale, d.positive())), shape, scale


def beta_points(d):
    a = d.positive()
    b = d.either(d.positive(), a * d.positive())
    mean = a / (a + b)
    return d.around(mean, (mean * (1 - mean) / (a + b + 1)) ** 0.5, d.fraction()), a, b


def weibull_points(d):
    shape, scale = d.positive(), d.either(1, d.positive())
    return abs(d.around(scale, scale / shape, d.positive())), shape, scale


def count_around(d, mean, variance):
    return math.floor(abs(d.around(mean, variance**0.5, d.count())))


def poisson_points(d):
    mean = d.positive()
    return count_around(d, mean, mean), mean


def binomial_points(d):
    n, p = d.count(), d.fraction()
    return min(count_around(d, n * p, n * p * (1 - p)), n), n, p


def by_chance_points(d):
    size, p = d.positive(), d.fraction()
    return count_around(d, size * (1 - p) / p, size * (1 - p) / p / p), size, p


def by_mean_points(d):
    size, mean = d.positive(), d.positive()
    return count_around(d, mean, mean + mean / size * mean), size, mean


def real(d):
    return [d.real()]


def positive(d):
    return [d.positive()]


def moderate(d):
    return [d.around(0, 1, d.real())]


def within_one(d):
    return [d.signed(d.fraction())]


def near_poles(d):
    return [d.either(d.real(), d.around(1.5, 0.1, 2 + d.real()), d.real() - d.count())]


# For each call: its value and slopes, and a maker of its arguments.
CALLS = {
    "a * b": (lambda a, b: (a * b, b, a), lambda d: real(d) + real(d)),
    "a / b": (lambda a, b: (a / b, 1 / b, -a / b / b), lambda d: real(d) + real(d)),
    "a^b": (power, lambda d: [d.either(d.positive(), 1 + d.positive()), d.real()]),
    "a %% b": (lambda a, b: (a % b, 1, -m.floor(a / b)), lambda d: [d.signed(2 ** d.random.uniform(-5, 15)), d.signed(0.5 + d.fraction())]),
    "sqrt(a)": (lambda a: (sqrt(a), 0.5 / sqrt(a)), positive),
    "exp(a)": (lambda a: (tame_exp(a), tame_exp(a)), moderate),
    "expm1(a)": (lambda a: (tame_exp(a) - 1, tame_exp(a)), moderate),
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
    "gamma(a)": (lambda a: (m.gamma(a), m.gamma(a) * polygamma(0, a)), near_poles),
    "lgamma(a)": (lambda a: (lgamma(a).real, polygamma(0, a)), near_poles),
    "digamma(a)": (lambda a: (polygamma(0, a), polygamma(1, a)), near_poles),
    "trigamma(a)": (lambda a: (polygamma(1, a), polygamma(2, a)), near_poles),
}
for call, function, points in [
    ("dnorm(a, b, c", dnorm, Draw.located),
    ("dlogis(a, b, c", dlogis, Draw.located),
    ("dcauchy(a, b, c", dcauchy, Draw.located),
    ("dlnorm(a, b, c", dlnorm, lambda d: [d.positive(), d.around(0, 1, d.real()), d.positive()]),
    ("dexp(a, b", dexp, lambda d: positive(d) + positive(d)),
    ("dweibull(a, b, c", dweibull, weibull_points),
    ("dgamma(a, b, scale = c", dgamma, gamma_points),
    ("dbeta(a, b, c", dbeta, beta_points),
    ("dt(a, b", dt, lambda d: moderate(d) + positive(d)),
    ("dpois(a, b", dpois, poisson_points),
    ("dbinom(a, b, c", dbinom, binomial_points),
    ("dnbinom(a, b, c", dnbinom, by_chance_points),
    ("dnbinom(a, b, mu = c", dnbinom_by_mean, by_mean_points),
]:
    CALLS[call + ", log = TRUE)"] = function, points
    CALLS[call + ")"] = unlogged(function), points
for name, upper in [("norm", upper_normal), ("logis", upper_logistic)]:
    for lower, sign in [("TRUE", -1), ("FALSE", 1)]:
        call = f"{name}(a, b, c, {lower}"
        CALLS[f"p{call}, TRUE)"] = log_probability(upper, sign), Draw.located
        CALLS[f"p{call})"] = unlogged(log_probability(upper, sign)), Draw.located
        CALLS[f"q{call}, TRUE)"] = quantile(upper, sign, True), lambda d: [-d.positive(), *d.located()[1:]]
        CALLS[f"q{call})"] = quantile(upper, sign, False), lambda d: [d.fraction(), *d.located()[1:]]


def results_at(function, arguments, kind):
    """The value and slopes, and the slack of each. Raises an error where one is not a real number."""
    exponents = [math.frexp(x)[1] for x in arguments]
    if not all(map(math.isfinite, arguments)) or max(exponents) > kind.most + 1:
        raise OverflowError
    mp.prec = 128 * (2 + min(sum(map(abs, exponents)), 1100) // 64)
    results = function(*map(mpf, arguments))
    if any(x is not None and not (isinstance(x, (int, mpf)) and m.isfinite(x)) for x in results):
        raise ValueError
    if abs(results[0]) > 2**kind.most:
        raise OverflowError
    slacks = [0] * len(results)
    for i, slope in enumerate(results[1:]):
        if slope is not None:
            moved = [mpf(x) * (1 + (j == i) * mpf(2) ** (1 - kind.bits)) for j, x in enumerate(arguments)]
            for k, x in enumerate(function(*moved)):
                slacks[k] += 0 if x is None else abs(x - results[k])
    return results, slacks


def padded(texts, length):
    return texts + [""] * (length - len(texts))


def main(points, pattern=""):
    out = csv.writer(sys.stdout, lineterminator="\n")
    results = ["value", "da", "db", "dc"]
    out.writerow(["call", "type", "a", "b", "c", *results, *(x + "_slack" for x in results)])
    for call, (function, make) in CALLS.items():
        for kind in TYPES if re.search(pattern, call) else []:
            draw, seen = Draw(kind, call), set()
            while len(seen) < int(points):
                try:
                    arguments = tuple(map(draw.rounded, make(draw)))
                    values, slacks = results_at(function, arguments, kind)
                except (ArithmeticError, TypeError, ValueError):
                    continue
                if arguments not in seen:
                    seen.add(arguments)
                    digits = kind.bits // 3 + 1
                    out.writerow([call, kind.name, *padded([re.sub("0+p", "0p", x.hex()) for x in arguments], 3),
                                  *padded(["" if x is None else f"{float(x):.{digits}g}" for x in values], 4),
                                  *padded([f"{float(x):.1g}" for x in slacks], 4)])


if __name__ == "__main__":
    main(*sys.argv[1:])
