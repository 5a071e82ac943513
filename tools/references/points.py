"""Seeded arguments for the operations."""
import math
import random
import struct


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
        return self.either(anywhere, centre + self.signed(far) * spread,
                           centre + self.real() * spread)

    def located(self):
        location, scale = self.either(0, self.real()), self.either(1, self.positive())
        return self.around(location, scale, self.real()), location, scale

    def rounded(self, x):
        code = self.kind.name[0]
        return struct.unpack(code, struct.pack(code, x))[0]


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


def quantile_points(d):
    return d.fraction(), *d.located()[1:]


def log_quantile_points(d):
    return -d.positive(), *d.located()[1:]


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
