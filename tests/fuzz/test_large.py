"""The run-time helpers take other paths on large tensors, which random programs seldom have."""

import numpy as np
import pytest
from harness import assert_same, doorway

from fuzz import reference

BATCHES = [(), (), (3,), (2, 1), (2, 3), (0, 1, 1)]
SUBSCRIPTS = ["ij,j->i", "i,ij->j", "ij,jk->ki", "bij,bj->bi", "ijk,kj->i", "ij,ik,k->j", "ii,i->"]


def each_instance(function, arguments, ranks, shape):
    batches = [x.shape[: x.ndim - rank] for x, rank in zip(arguments, ranks, strict=True)]
    result = np.zeros(np.broadcast_shapes(*batches) + shape)
    batch = result.shape[: result.ndim - len(shape)]
    spread = [
        np.broadcast_to(x, batch + x.shape[len(own) :])
        for x, own in zip(arguments, batches, strict=True)
    ]
    with np.errstate(all="ignore"):
        for at in np.ndindex(batch):
            result[at] = function(*(x[at] for x in spread))
    return result


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("subscripts", SUBSCRIPTS)
def test_contractions(subscripts, is_masked):
    left, output = subscripts.split("->")
    inputs, rng = left.split(","), np.random.default_rng(0)
    elements = ["Tensor"] * (len(inputs) - 1) + ["Mask" if is_masked else "Tensor"]
    names = ", ".join("xyz"[: len(inputs)])
    head = ", ".join(
        f"{x}: {element}[{', '.join(own.upper())}]"
        for x, element, own in zip("xyz", elements, inputs, strict=False)
    )
    function = doorway(f'fn f({head}) ↦ einsum("{subscripts}", {names})', "f", "default")
    for _ in range(25):
        sizes = {letter: rng.choice([0, 1, 7, 20, 20, 30]) for letter in "bijk"}
        shapes = [BATCHES[rng.integers(6)] + tuple(map(sizes.get, own)) for own in inputs]
        arguments = [rng.integers(-2, 3, shape) / 2 for shape in shapes]
        if len(inputs) == 2:
            arguments[0][rng.random(shapes[0]) < 0.002] = np.inf
        if is_masked:
            arguments[-1] = arguments[-1] > 0
        expected = each_instance(
            lambda *x: reference.einsum(inputs, output, *x),
            arguments,
            map(len, inputs),
            tuple(map(sizes.get, output)),
        )
        assert_same(function(*arguments), expected)


SEARCHES = """
def walked(0, p, u, s, total) ≔ total
def walked(k, p, u, s, total) ≔
  let next ≔ einsum("k->", cumulate(p[s]) ≤ u[k − 1]) in walked(k − 1, p, u, next, 2 · total + next)
fn f(p: Tensor[S, K], u: Tensor[T], s: Scalar) ↦ walked(rows(u), p, u, s, 0)
"""


@pytest.mark.parametrize("way", ["default", "numba"])
@pytest.mark.usefixtures("unchecked_indices")
def test_prepared_searches(way):
    def walked(p, u, s):
        total = 0
        for draw in u[::-1]:
            s = np.sum(np.cumsum(p[int(s)] if s < len(p) else np.zeros(p.shape[1])) <= draw)
            total = 2 * total + s
        return total

    rng = np.random.default_rng(0)
    for _ in range(30):
        shape = (*[(), (2, 1)][rng.integers(2)], rng.choice([1, 5, 40]), rng.choice([0, 1, 5, 40]))
        p = rng.integers(1, 5, shape) * (rng.random(shape) < rng.choice([0, 0.1, 0.2, 1])) / 16
        u = rng.integers(0, 16, (40, 16)) / 16
        u[rng.random(u.shape) < 0.1] = rng.choice([1, -0.5, -0.0, np.nan, np.inf, -np.inf])
        p[rng.random(shape) < 0.03] = rng.choice([0, 0, 0, -0.5, np.nan, np.inf, 1e300, 1e-300])
        arguments = [p, u, rng.integers(0, 5, 40)]
        expected = each_instance(walked, arguments, [2, 1, 0], ())
        assert_same(doorway(SEARCHES, "f", way)(*arguments), expected)


@pytest.mark.parametrize("name", ["most", "least", "argmax", "cumulate"])
def test_many_short_rows(name):
    x = np.random.default_rng(0).choice([0, 1, 2, np.nan, np.inf, -np.inf], (2, 500, 3))
    with np.errstate(all="ignore"):
        expected = getattr(reference, name)(x)
    assert_same(doorway(f"fn f(x: Tensor[N, K]) ↦ {name}(x)", "f", "default")(x), expected)


@pytest.mark.parametrize("shape", [(3000, 3), (40, 255), (40, 256), (2, 65_535), (2, 65_536)])
def test_counts_of_many_flags(shape):
    flags = np.random.default_rng(0).random(shape) < 0.5
    flags[0] = True
    counted = doorway('fn f(m: Mask[K]) ↦ einsum("k->", m)', "f", "default")
    assert_same(counted(flags), list(map(sum, flags.tolist())))


@pytest.mark.parametrize("length", [65_536, 524_288, 600_043, 4_200_003])
@pytest.mark.parametrize("chance", [0, 0.0001, 0.005, 0.09, 0.5])
def test_ones_of_a_long_mask(length, chance):
    mask = np.random.default_rng(0).random(length) < chance
    mask[[0, -60, -1]] = chance > 0
    found = doorway('fn f(m: Mask[T]) ↦ (nonzero(m), einsum("t->", m))', "f", "default")
    assert_same(found(mask), (np.flatnonzero(mask), mask.sum()))
