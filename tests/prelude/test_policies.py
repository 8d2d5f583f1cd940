"""Prelude.Policies against its formulas. It has no loop, so nothing here is jitted."""

import numpy as np
import pytest
from harness import WAYS, doorway
from numpy.testing import assert_allclose, assert_array_equal
from processes import definitions
from scipy.special import log_softmax, softmax

pytestmark = pytest.mark.parametrize("way", WAYS)
the = definitions(
    "Policies",
    "stateIds(q)",
    "actionIds(q)",
    "rowMost(q)",
    "safe(x)",
    "greedyOf(q)",
    "exploring(q, eps)",
    "softened(q, temperature)",
    "confident(q, c, counts)",
    "scoreOf(theta, hs, ha)",
)
Q = np.array([[1.0, 3.0, 3.0], [0.0, -np.inf, -1.0]])
GREEDY = np.array([[0, 0.5, 0.5], [1, 0, 0]])
SCORE = """open Prelude.Policies
fn score(theta, s, a) ↦ scoreOf(theta, marked(stateIds(theta), s), marked(actionIds(theta), a))
"""


def test_small_helpers(way):
    assert_array_equal(the("stateIds", way)(Q), [0, 1])
    assert_array_equal(the("actionIds", way)(Q), [0, 1, 2])
    assert_array_equal(the("rowMost", way)(Q), [3, 0])
    assert [the("safe", way)(x) for x in (0, -2, 0.5)] == [1, -2, 0.5]


def test_greedy_and_exploring(way):
    assert_array_equal(the("greedyOf", way)(Q), GREEDY)
    assert_allclose(the("exploring", way)(Q, 0.3), 0.7 * GREEDY + [[0.1] * 3, [0.15, 0, 0.15]])
    with pytest.raises(ValueError, match="eps must be"):
        the("exploring", way)(Q, 1.5)


def test_softened(way):
    softened = the("softened", way)
    assert_allclose(softened(Q, 0.5), softmax(2 * Q, -1))
    assert_allclose(softened(Q + 1e6, 1), softmax(Q, -1))
    for q, temperature in ((Q, 0), (Q, 1e-300), (1e300 * Q, 1)):
        assert_array_equal(softened(q, temperature), GREEDY)
    assert_array_equal(softened([[np.inf, 0, np.inf]], 1), [[0.5, 0, 0.5]])
    with pytest.raises(ValueError, match="temperature must be"):
        softened(Q, -1)


def test_confident(way):
    scores = the("confident", way)([[1, 2, 3], [4, 5, 6]], 2, [[1, 0, 4], [0, 0, 0]])
    bonus = 2 * np.sqrt(np.log(5))
    assert_allclose(scores, [[1 + bonus, np.inf, 3 + bonus / 2], [np.inf] * 3])


def test_a_forbidden_action_gets_no_chance(way):
    q = np.array([[-np.inf, 1, 3], [2, -np.inf, -np.inf]])
    evenly = [[0, 0.5, 0.5], [1, 0, 0]]
    assert_array_equal(the("exploring", way)(q, 1), evenly)
    assert_array_equal(the("softened", way)(q, np.inf), evenly)
    scores = the("confident", way)(q, 2, np.zeros((2, 3)))
    assert_array_equal(the("greedyOf", way)(scores), evenly)
    q[1, 0] = -np.inf
    for name, *rest in (["greedyOf"], ["exploring", 0.1], ["softened", 1]):
        with pytest.raises(ValueError, match="row 1 of q has no allowed action"):
            the(name, way)(q, *rest)


def test_score_matches_finite_differences(way):
    rng = np.random.default_rng(0)
    theta, weights = rng.standard_normal((5, 3)), rng.standard_normal(9)
    s, a = rng.integers(4, size=9), rng.integers(3, size=9)

    def gradient(weights):
        steps = 1e-6 * np.eye(15).reshape(15, 5, 3)
        up, down = (log_softmax(theta + x, -1)[:, s, a] @ weights for x in (steps, -steps))
        return (up - down).reshape(5, 3) / 2e-6

    assert_allclose(doorway(SCORE, "score", way)(theta, s, a), gradient(np.ones(9)), atol=1e-7)
    weighted = the("scoreOf", way)(theta, np.eye(5)[s], weights[:, None] * np.eye(3)[a])
    assert_allclose(weighted, gradient(weights), atol=1e-7)
