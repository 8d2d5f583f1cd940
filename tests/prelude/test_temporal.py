"""Prelude.Temporal against its formulas and plain loops."""

import gymnasium
import numpy as np
import pytest
from harness import WAYS, doorway, lowered
from numpy.testing import assert_allclose, assert_array_equal
from processes import WORLD, definitions, random_world, sampled, solver_on_both_targets

from hilbertc.interop import from_gymnasium
from hilbertc.ir import walk

SETTINGS = "q, draws, start, gamma, rate, eps"
the = definitions(
    "Temporal", f"qLearned({WORLD}, {SETTINGS})", f"sarsaLearned({WORLD}, {SETTINGS})"
)
BATCHED = """open Prelude.Temporal
def hs(q, s) ≔ marked(stateIds(q), s)
def ha(q, a) ≔ marked(actionIds(q), a)
fn targets(q, pol, s, a, reward, done) ↦
  (qTarget(q, hs(q, s), reward, 0.9, done), sarsaTarget(q, hs(q, s), ha(q, a), reward, 0.9, done),
   expectedTarget(q, pol, hs(q, s), reward, 0.9, done))
fn moved(q, s, a, target) ↦ nudged(q, hs(q, s), ha(q, a), target, 0.5)
fn score(q, s, a) ↦ scoreOf(q, hs(q, s), ha(q, a))
fn reinforced(q, s, a, g) ↦ scoreOf(q, hs(q, s), einsum("n,na->na", g, ha(q, a)))
"""
Q = np.array([[1.0, 2.0], [4.0, -np.inf], [np.nan, np.nan]])


def plain_learner(world, q, draws, start, gamma, rate, eps, on_policy):
    chance, successor, reward, ends = world
    q, s, a, log = q.copy(), start, None, []

    def chances(s):
        best = q[s] == q[s].max()
        return (1 - eps) * (best / best.sum()) + eps / len(best)

    for t, (for_action, for_outcome) in enumerate(draws):
        a = sampled(chances(s), for_action) if a is None else a
        k = sampled(chance[s, a], for_outcome)
        s2, a2 = successor[s, a, k], None
        if ends[s, a, k]:
            s2, later = start, 0
        elif not on_policy:
            later = q[s2].max()
        elif t + 1 < len(draws):
            a2 = sampled(chances(s2), draws[t + 1, 0])
            later = q[s2, a2]
        else:
            later = chances(s2) @ q[s2]
        q[s, a] += rate * (reward[s, a, k] + gamma * later - q[s, a])
        log.append((reward[s, a, k], ends[s, a, k]))
        s, a = s2, a2
    return q, *zip(*log, strict=True)


@pytest.mark.parametrize("way", WAYS)
def test_targets(way):
    pol = [[0.25, 0.75], [1, 0], [0.5, 0.5]]
    targets = doorway(BATCHED, "targets", way)(Q, pol, [0, 1, 2], [0, 0, 1], [1, 2, 3], [0, 0, 1])
    assert_allclose(targets, [[2.8, 5.6, 3], [1.9, 5.6, 3], [1 + 0.9 * 1.75, 5.6, 3]])


@pytest.mark.parametrize("way", WAYS)
def test_repeats_of_a_cell_add_up(way):
    moved = doorway(BATCHED, "moved", way)(Q, [0, 1, 0], [1, 0, 1], [4, 0, 8])
    assert_array_equal(moved, [[1, 6], [2, -np.inf], [np.nan, np.nan]])


@pytest.mark.parametrize("way", WAYS)
def test_a_nudge_leaves_a_forbidden_action_forbidden(way):
    assert_array_equal(doorway(BATCHED, "moved", way)(Q, [1], [1], [4]), Q)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("dtype", [float, bool])
def test_one_hots_from_python_spoil_no_other_cell(way, dtype):
    text = "open Prelude.Temporal\nfn moved(q, hs, ha, target) ↦ nudged(q, hs, ha, target, 0.5)"
    hs, ha = np.eye(3, dtype=dtype)[[0, 1]], np.eye(2, dtype=dtype)[[1, 0]]
    moved = doorway(text, "moved", way)(Q, hs, ha, [4, np.inf])
    assert_array_equal(moved, [[1, 3], [np.inf, -np.inf], [np.nan, np.nan]])


@pytest.mark.parametrize("name", ["targets", "moved", "score", "reinforced"])
def test_no_one_hot_over_states_is_built(name):
    function = lowered(BATCHED, name)
    table, states = (x.node for x in function.parameters if x.name in ("q", "s"))
    sizes = {table.shape[0], states.shape[0]}
    assert not [node for node in walk.ordered(function.roots) if sizes <= set(node.shape)]


@solver_on_both_targets
@pytest.mark.parametrize("name", ["qLearned", "sarsaLearned"])
def test_learners_match_a_plain_loop(way, name):
    world, q = random_world(0), np.zeros((7, 3))
    draws = np.random.default_rng(1).random((4, 300, 2))
    runs = the(name, way)(*world, q, draws, 2, 0.9, 0.3, 0.2)
    assert runs[2].dtype == bool
    assert not q.any()
    for at, each in enumerate(draws):
        expected = plain_learner(world, q, each, 2, 0.9, 0.3, 0.2, name == "sarsaLearned")
        assert_allclose(runs[0][at], expected[0], rtol=1e-12)
        assert_array_equal([runs[1][at], runs[2][at]], expected[1:])


@solver_on_both_targets
@pytest.mark.parametrize("name", ["qLearned", "sarsaLearned"])
def test_a_forbidden_action_is_never_tried(way, name):
    chance, zeros = np.array([[[0.0], [1], [1]]]), np.zeros((1, 3, 1))
    world = chance, zeros, [[[-np.inf], [1], [2]]], zeros
    draws = np.random.default_rng(0).random((100, 2))
    q, rewards, _ = the(name, way)(*world, np.zeros((1, 3)), draws, 0, 0, 1, 1)
    assert_array_equal(q, [[-np.inf, 1, 2]])
    assert_array_equal(rewards, 1 + (draws[:, 0] >= 0.5))


@solver_on_both_targets
def test_on_the_cliff_q_learning_finds_the_edge_and_sarsa_earns_more(way):
    world = from_gymnasium(gymnasium.make("CliffWalking-v1"))
    draws = np.random.default_rng(0).random((8, 10_000, 2))
    arguments = *world, np.zeros((48, 4)), draws, 36, 1, 0.5, 0.1
    q, by_q, _ = the("qLearned", way)(*arguments)
    assert_allclose(q[:, 36].max(-1), -13, atol=1e-3)
    assert the("sarsaLearned", way)(*arguments)[1][:, 5000:].mean() > by_q[:, 5000:].mean() + 0.5


@solver_on_both_targets
@pytest.mark.parametrize("name", ["qLearned", "sarsaLearned"])
def test_bad_settings(way, name):
    good = {"q": np.zeros((7, 3)), "start": 0, "gamma": 0.9, "rate": 0.5, "eps": 0.1}
    bad = {"q": np.full((7, 3), np.nan), "start": 7, "gamma": 2, "rate": -1, "eps": np.nan}
    for key, value in bad.items():
        with pytest.raises(ValueError, match=f"{key} must be"):
            the(name, way)(*random_world(0), draws=np.zeros((3, 2)), **good | {key: value})
