"""A one-hot whose axis could be stretched is an index in the usual call, and right in the rest."""

import numpy as np
import pytest
from harness import COMPILED, assert_same, doorway, operations

PROGRAM = """
def summed(0, x, y, total) ≔ total
def summed(k, x, y, total) ≔ summed(k − 1, x, y, total + einsum("i->", x · (positions(y) = k − 1)))
fn f(x: Tensor[N], y) ↦ summed(2, x, y, 0)
"""


def test_the_usual_call_indexes():
    assert "einsum" not in operations(PROGRAM, "f")


@pytest.mark.parametrize("way", COMPILED)
@pytest.mark.parametrize(("n", "m"), [(3, 3), (3, 1), (1, 3), (1, 1), (0, 1)])
def test_every_call_broadcasts_as_numpy_does(way, n, m):
    x = 2.0 ** np.arange(n)
    expected = sum((x * (np.arange(m) == k)).sum() for k in (0, 1))
    assert_same(doorway(PROGRAM, "f", way)(x, np.zeros(m)), expected)


@pytest.mark.parametrize("way", COMPILED)
def test_sizes_that_do_not_broadcast_are_refused(way):
    with pytest.raises(ValueError, match="axis 0 of `[xy]` has length"):
        doorway(PROGRAM, "f", way)(np.zeros(3), np.zeros(2))
