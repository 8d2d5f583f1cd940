"""What the language's operations mean, in NumPy, with nothing shared with the compiler.

A mask is a bool array and a number is a float64 one.
"""

import itertools
import math
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_MOST_STEPS = 800
_IS_EXACT = ContextVar("is exact", default=True)


class Raises(Exception):
    """The program must raise `ValueError`, with one of these messages if there are any."""


class Unspecified(Exception):
    """The language promises no exact answer for these arguments."""


@contextmanager
def approximately():
    """Meanwhile sums may round, and nothing is promised of a value that meets inf or NaN."""
    token = _IS_EXACT.set(False)
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError:
        raise Unspecified from None
    finally:
        _IS_EXACT.reset(token)


def spend(env):
    """Count a turn or an entry, and give up on arguments that would take long."""
    if next(env["steps"]) > _MOST_STEPS:
        raise Unspecified


def number(x):
    return np.asarray(x, np.float64)


def mask(x):
    return np.asarray(x) != 0


def is_mask(x):
    return np.asarray(x).dtype == bool


def times(a, b):
    if is_mask(a) and is_mask(b):
        return a & b
    if is_mask(a) or is_mask(b):
        return np.where(a, b, 0.0) if is_mask(a) else np.where(b, a, 0.0)
    return a * b


def _numeric(function):
    return lambda *operands: function(*map(number, operands))


# Transcendental functions agree only to rounding, and zeros may differ in sign, so these forms
# hide both.
UNARY = {
    "(−{})": _numeric(np.negative),
    "abs({})": _numeric(np.abs),
    "floor({})": _numeric(np.floor),
    "floor({} / 3)": _numeric(lambda x: np.floor(x / 3)),
    "({})²": _numeric(np.square),
    "({} / 2)": _numeric(lambda x: x / 2),
    "(1 − {})": _numeric(lambda x: 1 - x),
    "sqrt({})": _numeric(np.sqrt),
    "floor(min(exp({}), 9))": _numeric(lambda x: np.floor(np.minimum(np.exp(x), 9))),
    "floor(ln({}))": _numeric(lambda x: np.floor(np.log(x))),
    "floor(3 · sin({}))": _numeric(lambda x: np.floor(3 * np.sin(x))),
    "ones({})": _numeric(np.ones_like),
    "zeros({})": _numeric(np.zeros_like),
    "round({})": _numeric(np.rint),
    "ceil({})": _numeric(np.ceil),
    "sign({})": _numeric(np.sign),
    "floor(3.3 · tanh({}))": _numeric(lambda x: np.floor(3.3 * np.tanh(x))),
    "floor(log1p({}))": _numeric(lambda x: np.floor(np.log1p(x))),
    "floor(min(expm1({}), 9) + 0.3)": _numeric(
        lambda x: np.floor(np.minimum(np.expm1(x), 9) + 0.3)
    ),
}
BINARY = {
    "({} + {})": _numeric(np.add),
    "({} − {})": _numeric(np.subtract),
    "({} · {})": times,
    "min({}, {})": _numeric(np.minimum),
    "max({}, {})": _numeric(np.maximum),
    "mod({}, {})": _numeric(np.mod),
    "({} / abs({}))": _numeric(lambda a, b: a / np.abs(b)),
    "floor(min(abs({})^{}, 9) + 0.3)": _numeric(
        lambda a, b: np.floor(np.minimum(np.abs(a) ** b, 9) + 0.3)
    ),
}
COMPARISONS = {
    "=": _numeric(np.equal),
    "≠": _numeric(np.not_equal),
    "<": _numeric(np.less),
    "≤": _numeric(np.less_equal),
    ">": _numeric(np.greater),
    "≥": _numeric(np.greater_equal),
}
LOGIC = {
    "({} ∧ {})": lambda a, b: mask(a) & mask(b),
    "({} ∨ {})": lambda a, b: mask(a) | mask(b),
}


def argmax(x):
    if not x.shape[-1]:
        raise Raises
    return number(np.argmax(x, -1))


def argmin(x):
    return argmax(-number(x))


def total(x):
    """Sum over the last axis, unless the order could matter."""
    x = number(x)
    if np.max(np.sum(x != 0, -1), initial=0) > 2:
        summand(x)
    return x.sum(-1)


def product(x):
    """Multiply along the last axis, unless the order could matter."""
    x = number(x)
    for row in x.reshape(-1, x.shape[-1]) if x.size and _IS_EXACT.get() else ():
        factors = [abs(each).as_integer_ratio() for each in row if each and np.isfinite(each)]
        if len(factors) > 2 and math.prod(max(each) for each in factors) >= 2**53:
            raise Unspecified
    return x.prod(-1)


def argsort(x):
    return number(np.argsort(number(x), -1, kind="stable"))


def subseed(*arguments):
    def one(*wholes):
        h = 0
        for x in wholes:
            if not (0 <= x <= 2**53 and x % 1 == 0):
                raise Raises
            h = (h + (int(x) + 1) * 0x9E3779B97F4A7C15) % 2**64
            h = (h ^ h >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            h = (h ^ h >> 27) * 0x94D049BB133111EB % 2**64
            h ^= h >> 31
        return h >> 11

    for each in arguments:  # even where another is empty
        for x in number(each).flat:
            one(x)
    cells = np.broadcast(*map(number, arguments))
    return number([one(*each) for each in cells]).reshape(cells.shape)


def positions(x):
    return number(np.arange(len(x)))


def cumulate(x):
    return np.cumsum(number(x), -1)


def most(x):
    if not (x.shape[-1] or _IS_EXACT.get()):
        raise Unspecified
    return number(x).max(-1, initial=-np.inf)


def least(x):
    return -most(-number(x))


def count(n):
    if not (0 <= n <= 2**50 and n == np.floor(n)):
        raise Raises
    if n > _MOST_STEPS:
        raise Unspecified
    return int(n)


def range_of(n):
    return number(np.arange(count(n)))


def _cells(misses, table, indices):
    """Return the shape of what indices pick, and each place in it whose cell exists, with that.

    Any other is added to `misses`. It is an error, unless it is then dropped.
    """
    found = np.broadcast(*map(number, indices))
    cells = []
    for at, cell in zip(itertools.product(*map(range, found.shape)), found, strict=True):
        if all(0 <= i < n and i % 1 == 0 for i, n in zip(cell, table.shape, strict=False)):
            cells.append((at, tuple(map(int, cell))))
    if len(cells) < max(found.size, 1):
        misses.append(indices)
    return found.shape + table.shape[len(indices) :], cells


def index(misses, table, *indices):
    shape, cells = _cells(misses, table, indices)
    result = np.zeros(shape, table.dtype)
    for at, cell in cells:
        result[at] = table[cell]
    return result


def update(misses, adds, table, value, *indices):
    shape, cells = _cells(misses, table, indices)
    result, value = number(table).copy(), np.broadcast_to(number(value), shape)
    if adds and len({cell for _, cell in cells}) < len(cells):
        summand(result), summand(value)
    for at, cell in cells:
        result[cell] = result[cell] + value[at] if adds else value[at]
    return result


def require(label, holds, value, shown):
    holds, shown = np.broadcast_arrays(mask(holds), number(shown))
    if not holds.all():
        first = float(shown[~holds][0])
        raise Raises(f"{label} {repr(first + 0.0).removesuffix('.0')}")
    return value


def einsum(inputs, output, *operands):
    """Form every term, and refuse to answer if the order of the sum could matter."""
    letters = "".join(dict.fromkeys(output + "".join(inputs)))
    term, kept, numbers = np.ones(()), np.ones((), bool), []
    for own, x in zip(inputs, operands, strict=True):
        order = "".join(each for each in letters if each in own)
        laid = np.einsum(f"{own}->{order}", x)
        laid = laid[tuple(slice(None) if each in own else None for each in letters)]
        if is_mask(x):
            kept = kept & laid
        else:
            term = term * laid
            numbers.append((own, x))
    summed = tuple(range(len(output), len(letters)))
    if not numbers and not summed:
        return kept
    terms = np.where(kept, term, 0.0)
    is_lone = len(numbers) < 3 and np.max(np.sum(terms != 0, summed), initial=0) <= 1
    if not is_lone and not all(_is_dyadic(x) for _, x in numbers):
        raise Unspecified
    # inf · (1 + 0) is not inf · 1 + inf · 0, and a sum of products may be factored.
    factors = len(numbers) > 1 and any(set(letters[len(output) :]) - set(own) for own, _ in numbers)
    if factors and not all(np.isfinite(x).all() for _, x in numbers):
        raise Unspecified
    return terms.sum(summed)


def summand(x):
    """Return a value that the terms of a sum may be added to in any order."""
    if not _is_dyadic(x):
        raise Unspecified
    return x


def _is_dyadic(x):
    """Return whether the finite entries have so few bits that sums of products are exact."""
    if not _IS_EXACT.get():
        return True
    finite = np.asarray(x)[np.isfinite(x)]
    return np.all((np.abs(finite) <= 256) & (finite * 64 % 1 == 0))
