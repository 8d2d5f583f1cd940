"""A chance that rounds just below 0 is 0, in every kind of world and in policies and starts."""

import numpy as np
import pytest
from harness import doorway
from numpy.testing import assert_allclose
from processes import decisions, solver_on_both_targets

# State 0 stays or moves to state 1, which is the end. State 2 would be ruinous.
R = np.array([[1, -np.inf], [0, -np.inf], [-1e12, -np.inf]])
TABLES = "p: Tensor[S, A, S], r: Tensor[S, A]"
SPREAD = "[t for s < S, a < A, t < S]", "[r[s, a] for s < S, a < A, t < S]", "p > 2"
WORLDS = {
    "dense": "denseWorld(p, r)",
    "formulas": "worldOf(S, A, S, (s, a, t) ↦ (p[s, a, t], t, r[s, a], 0))",
    "listed": f"listedWorld(p, {', '.join(SPREAD)})",
    "sparse": f"sparseWorld(S + zeros(r), flattened(p), flattened({'), flattened('.join(SPREAD)}))",
}
FLOAT64, FLOAT32 = 1 - 0.9 - 0.1, -2.4e-7


def tables(rest):
    p = np.array([[0.5, 0.5, rest], [rest, 1, rest], [0, 1, 0]])[:, None].repeat(2, 1)
    return p, np.array([[1, rest]] * 3)


@solver_on_both_targets
@pytest.mark.parametrize("world", WORLDS)
def test_in_a_world(way, world):
    planned = f"horizonOptimum(t ↦ {WORLDS[world]}, 1, 2, zeros(range(S)))"
    text = f"open Prelude.Worlds\nfn f({TABLES}) ↦ {planned}"
    f = doorway(text, "f", way)
    for rest in (FLOAT64, FLOAT32):
        assert_allclose(f(tables(rest)[0], R)[0][0], [1.5, 0, -1e12], rtol=1e-14)
    with pytest.raises(ValueError, match="least entry is -1e-06"):
        f(tables(-1e-6)[0], R)


@solver_on_both_targets
@pytest.mark.parametrize("rest", [FLOAT64, FLOAT32])
def test_in_dense_tables_policies_and_starts(way, rest):
    p, pol = tables(rest)
    for gamma in (0.5, 1):
        v = [1 / (1 - gamma / 2), 0, -1e12]
        assert_allclose(decisions("policyIterated", way)(p, R, gamma)[0], v, rtol=1e-12)
        assert_allclose(decisions("evaluated", way)(p, R, pol, gamma), v, rtol=1e-12)
    assert_allclose(decisions("actionValues", way)(p, R, v, 1)[:, 0], v, rtol=1e-12)
    assert_allclose(decisions("plannedFor", way)(p, R, 1, 2)[0][0], [1.5, 0, -1e12], rtol=1e-12)
    shares = decisions("occupancyOf", way)(p, pol, [1, 0, rest], 0.5)
    assert_allclose(shares, [2 / 3, 1 / 3, 0], rtol=1e-12)


def test_such_a_chance_keeps_its_derivative():
    text = """open Prelude.Decisions
fn f(a: Scalar) ↦
  let p ≔ [[[0, 1 − a − 0.1, a + 0.1]], [[0, 1, 0]], [[0, 0, 1]]] in
  ∂ actionValues(p, [[0], [0], [0]], [0, 7, 2], 1)[0, 0] / ∂ a"""
    assert_allclose(doorway(text, "f", "default")(0.9), -5)
