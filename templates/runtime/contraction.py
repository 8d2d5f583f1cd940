"""Sums of products, and linear systems, for the array lowering."""

import contextlib
import functools
import math
from typing import Any

import numpy as np

from .arithmetic import _folded, _is_tall, _permuted
from .calls import _Value


def _einsum(subscripts: str, *operands: _Value) -> _Value:
    """Sum products, leaving out the terms in which a boolean operand is false."""
    left, output = subscripts.split("->")
    inputs, first = left.split(","), np.asarray(operands[0])
    is_count = first.dtype.kind == "b" and len(inputs) == 1 and not output
    if is_count and first.ndim == len({*left}) == len(left):
        return np.float64(np.count_nonzero(first))
    numbers = [np.asarray(each, np.float64) for each in operands]
    layout = _matrix_layout(subscripts)
    if layout and numbers[0].size + numbers[1].size > 256:
        result = _matrix_product(numbers[0], numbers[1], *layout)
    elif _sums_short_rows(inputs, output, numbers):
        result = _folded(np.add, functools.reduce(np.multiply, numbers))
    else:
        batched = ",".join(f"...{letters}" for letters in inputs) + f"->...{output}"
        large = len(numbers) > 2 and max(each.size for each in numbers) > 4096
        result = np.einsum(batched, *numbers, optimize=large)
        if any(0 in each.strides for each in numbers) and np.isinf(result).any():
            # NumPy takes a repeated factor outside the sum, which hides inf - inf.
            result = np.einsum(batched, *map(np.array, numbers), optimize=large)
        result = result.copy() if len(numbers) == 1 else result
    masks = [np.result_type(each) == np.bool_ for each in operands]
    if not any(masks) or not np.isnan(result).any():
        return result
    # A term that should be left out has given NaN rather than 0, so form them all.
    order = "".join(dict.fromkeys(output + left.replace(",", "")))
    term, kept = np.ones(()), np.ones((), np.bool_)
    for x, letters, is_mask in zip(numbers, inputs, masks, strict=True):
        own = "".join(letter for letter in order if letter in letters)
        x = np.einsum(f"...{letters}->...{own}", x)
        x = x[(..., *(slice(None) if letter in own else None for letter in order))]
        term, kept = (term, kept & (x != 0)) if is_mask else (term * x, kept)
    return np.where(kept, term, 0.0).sum(tuple(range(len(output) - len(order), 0)))


def _sums_short_rows(inputs: list[str], output: str, operands: list[_Value]) -> bool:
    """Return whether to add up the columns of a product, as `np.einsum` is slow at that."""
    first = operands[0]
    if not (_is_tall(first) and first.shape[-1] <= 5 and first.size <= 2**20):
        return False
    is_alike = len({*inputs}) == 1 and len({each.shape for each in operands}) == 1
    return is_alike and inputs[0][:-1] == output and inputs[0][-1:] not in output


@functools.cache
def _matrix_layout(subscripts: str) -> tuple[Any, ...] | None:
    """Return how to arrange two operands as stacks of matrices, if BLAS would gain."""
    left, output = subscripts.split("->")
    a, _, b = left.partition(",")
    if left.count(",") != 1 or len(set(a)) < len(a) or len(set(b)) < len(b):
        return None
    stack = [letter for letter in a if letter in b and letter in output]
    inner = [letter for letter in a if letter in b and letter not in output]
    rows = [letter for letter in a if letter not in b]
    columns = [letter for letter in b if letter not in a]
    made = stack + rows + columns
    if not inner or not rows + columns or sorted(made) != sorted(output):
        return None
    return (
        tuple(map(a.index, stack + rows + inner)),
        tuple(map(b.index, stack + inner + columns)),
        tuple(map(made.index, output)),
        len(rows),
        len(inner),
        len(columns),
    )


def _matrix_product(a: _Value, b: _Value, *layout: Any) -> _Value:
    first, second, last, rows, inner, columns = layout
    a, b = _permuted(a, first), _permuted(b, second)
    i, j = a.ndim - rows - inner, b.ndim - inner - columns
    own = a.shape[i : i + rows] + b.shape[j + inner :]
    m, k = math.prod(own[:rows]), math.prod(b.shape[j : j + inner])
    n = math.prod(own[rows:])
    batch = (
        np.broadcast_shapes(a.shape[:i], b.shape[:j])
        if i and j
        else a.shape[:i] + b.shape[:j]
    )
    if not j:  # one large product is quicker than one for each instance
        product = a.reshape(math.prod(batch) * m, k) @ b.reshape(k, n)
    elif not i and n == 1:
        product = b.reshape(math.prod(batch), k) @ a.reshape(m, k).T
    else:
        product = a.reshape(*a.shape[:i], m, k) @ b.reshape(*b.shape[:j], k, n)
    return _permuted(product.reshape(batch + own), last)


def _solve(a: _Value, b: _Value, rank: int) -> _Value:
    """Return x with a x = b, which is NaN throughout where a is singular."""
    columns = b[..., None] if rank == 1 else b
    try:
        x = np.linalg.solve(a, columns)
    except np.linalg.LinAlgError:
        batch = np.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
        a, columns = (np.broadcast_to(m, batch + m.shape[-2:]) for m in (a, columns))
        x = np.full(columns.shape, np.nan)
        for at in np.ndindex(batch):
            with contextlib.suppress(np.linalg.LinAlgError):
                x[at] = np.linalg.solve(a[at], columns[at])
    return x[..., 0] if rank == 1 else x
