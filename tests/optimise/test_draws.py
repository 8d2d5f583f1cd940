"""Draws that are written as a tensor are made where they are used."""

import pytest
from laws import greatest_rank, planned_alike

from hilbertc.ir import walk
from hilbertc.ir.operations import Op

LISTED = "let u ≔ [uniform(seed, t) for t < n] in"
RANGED = "let u ≔ uniform(seed, range(n)) in"
STEPS = "loop x ≔ 0 for t < n do"


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("draws", [LISTED, RANGED])
@pytest.mark.parametrize(
    "use",
    [
        f"{STEPS} x / 2 + u[t]",
        f"{STEPS} x · u[min(t + 1, n − 1)] + u[t]",
        f"{STEPS} loop x ≔ x for k < m do x / 2 + u[m · t + k]",
        "sum(u)",
        "sum(u² < 0.5) + most(u)",
    ],
)
def test_no_draw_is_stored(draws, use, target):
    assert greatest_rank(planned_alike(f"fn f(seed: Scalar, n, m) ↦ {draws} {use}", target)) == 0


@pytest.mark.parametrize("draws", [LISTED, RANGED])
@pytest.mark.parametrize(
    "use",
    [
        f"{STEPS} floor(n · u[x])",
        f"{STEPS} x / 2 + u[mod(t, 3)]",
        f"{STEPS} loop x ≔ x for k < m do x / 2 + u[t + k]",
    ],
)
def test_a_random_table_that_is_read_again_and_again_is_stored(draws, use):
    planned = planned_alike(f"fn f(seed: Scalar, n, m) ↦ {draws} {use}")
    assert not any(x.op == Op.MIX and x.loops for x in walk.ordered(planned.roots))
