"""Textbook formulas. Each gives a value and then its slope in each argument, or None for a count.

The densities are logarithms.
"""
from functools import lru_cache

import mpmath as m
from mpmath import exp, expm1, log, log1p, mp, pi, sqrt


def remembered(function):
    at_precision = lru_cache(100)(lambda precision, *arguments: function(*arguments))
    return lambda *arguments: at_precision(mp.prec, *arguments)


lgamma, digamma = remembered(m.loggamma), remembered(m.digamma)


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
        slope = -sign * scale / hazard / (1 if as_log else p)
        return location + sign * scale * z, slope, 1, sign * z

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
    value = -abs(z) - 2 * log1p(tame_exp(-abs(z))) - log(scale)
    return value, -t / scale, t / scale, (z * t - 1) / scale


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
    return (lgamma(high) - lgamma(df / 2) - log(df * pi) / 2 - high * fall,
            -2 * high * x / (df + x * x),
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
