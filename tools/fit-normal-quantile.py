"""Prints the polynomials of inst/opencl/random.cl, highest power first. Needs mpmath.

For the normal quantile z of an upper tail p, with x = 1 - 2p and w = -log(1 - x^2), z / x is a
smooth function of w near the centre, and z one of sqrt(w) in the tail.
"""
from mpmath import atanh, chebyfit, erfinv, exp, mp, nstr, sqrt

mp.dps = 60


def ratio(w):
    x = sqrt(1 - exp(-w))
    return sqrt(2) * erfinv(x) / x


def show(name, function, interval, terms, digits):
    coefficients, error = chebyfit(function, interval, terms, error=True)
    print(name, "error", nstr(error, 2))
    print(", ".join(nstr(c, digits, min_fixed=0, max_fixed=0) for c in coefficients))


def centre(d):
    return ratio(max(d + 3.125, mp.mpf(10) ** -30))


def tail(d):
    w = (d + 4.5625) ** 2
    return ratio(w) * sqrt(1 - exp(-w))


def log_ratio(square):
    """log((1 + s) / (1 - s)) / s, as a function of s^2."""
    return 2 * atanh(sqrt(square)) / sqrt(square)


show("float centre", centre, [-3.125, 3.125], 11, 9)
show("float tail", tail, [-2.0625, 2.0625], 14, 9)
show("double centre", centre, [-3.125, 3.125], 23, 17)
show("double tail", tail, [-2.0625, 2.0625], 30, 17)
show("float log", log_ratio, [1e-30, 0.02944], 4, 9)
show("double log", log_ratio, [1e-30, 0.02944], 7, 17)
