"""Programs that were once compiled wrongly, each with an answer worked out by hand."""

import numpy as np
import pytest
from harness import WAYS, assert_same, doorway

NAN, INF = np.nan, np.inf
# Each jitted case costs a second or two, so only faults in kernels ask for Numba.
UNJITTED = [way for way in WAYS if way != "numba"]

CASES = {
    "a demand on a carried value reaches its first value": (
        """
def go(0, m) ≔ m
def go(k, m) ≔ go(k − 1, m + einsum("ij->ij", ones(m)))
fn f(m) ↦ go(rows(m), m)""",
        ([[0, 1, 2], [3, 4, 5]],),
        [[2, 3, 4], [5, 6, 7]],
    ),
    "so do two indices, where the first value has rows": (
        """
def go(0, m, x) ≔ m
def go(k, m, x) ≔ go(k − 1, m + m[0, 1] · einsum("i,j->ij", x, x), x)
fn f(m, x) ↦ go(rows(m), m, x)""",
        ([[0, 1], [2, 3]], [1, 1]),
        [[3, 4], [5, 6]],
    ),
}


@pytest.mark.parametrize("way", UNJITTED)
@pytest.mark.parametrize("case", CASES)
def test_value(case, way):
    text, arguments, expected = CASES[case]
    assert_same(doorway(text, "f", way)(*arguments), expected)
