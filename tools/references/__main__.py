"""Prints values and slopes of the elementwise operations as CSV, for tools/sweep. Needs mpmath.

Usage: python3 tools/references POINTS [PATTERN], for that many points of each call and type.

The formulas are the textbook ones, worked with enough bits that they cannot cancel. Beside each
result is its `slack`: how far it moves when each argument moves by the type's epsilon.
"""
import csv
import math
import re
import sys
from collections import namedtuple

from mpmath import isfinite, mp, mpf

from calls import CALLS
from points import Draw

Type = namedtuple("Type", "name bits least most")
TYPES = [Type("double", 53, -1022, 1021), Type("float", 24, -126, 125)]


def results_at(function, arguments, kind):
    """The value and slopes, and the slack of each. An error if one is not a real number."""
    exponents = [math.frexp(x)[1] for x in arguments]
    if not all(map(math.isfinite, arguments)) or max(exponents) > kind.most + 1:
        raise OverflowError
    mp.prec = 128 * (2 + min(sum(map(abs, exponents)), 1100) // 64)
    results = function(*map(mpf, arguments))
    if any(x is not None and not (isinstance(x, (int, mpf)) and isfinite(x)) for x in results):
        raise ValueError
    if abs(results[0]) > 2**kind.most:
        raise OverflowError
    slacks = [0] * len(results)
    for i, slope in enumerate(results[1:]):
        if slope is not None:
            moved = list(map(mpf, arguments))
            moved[i] *= 1 + mpf(2) ** (1 - kind.bits)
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
                    exact = [re.sub("0+p", "0p", x.hex()) for x in arguments]
                    shown = ["" if x is None else f"{float(x):.{digits}g}" for x in values]
                    rough = [f"{float(x):.1g}" for x in slacks]
                    out.writerow([call, kind.name, *padded(exact, 3), *padded(shown, 4),
                                  *padded(rough, 4)])


if __name__ == "__main__":
    main(*sys.argv[1:])
