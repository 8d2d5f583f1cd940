"""What the language's operations mean, in NumPy, with nothing shared with the compiler.

A mask is a bool array and a number is a float64 one.
"""

import numpy as np


class Raises(Exception):
    """The program must raise `ValueError`, with this message if there is one."""


class Unspecified(Exception):
    """The language promises no exact answer for these arguments."""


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


def positions(x):
    return number(np.arange(len(x)))


def cumulate(x):
    return np.cumsum(number(x), -1)


def most(x):
    return number(x).max(-1, initial=-np.inf)


def least(x):
    return number(x).min(-1, initial=np.inf)


def range_of(n):
    if not (0 <= n < 2**50 and n == np.floor(n)):
        raise Raises
    return number(np.arange(n))


def index(checked, table, *indices):
    indices = np.broadcast_arrays(*map(number, indices))
    result = np.zeros(indices[0].shape + table.shape[len(indices) :], table.dtype)
    for at in np.ndindex(indices[0].shape):
        cell = [each[at] for each in indices]
        if all(i in range(size) for i, size in zip(cell, table.shape, strict=False)):
            result[at] = table[tuple(map(int, cell))]
        elif checked:
            raise Raises
    if checked and not indices[0].size:
        raise Unspecified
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
    finite = np.asarray(x)[np.isfinite(x)]
    return np.all((np.abs(finite) <= 256) & (finite * 64 % 1 == 0))
