"""The cheap methods of Prelude.Worlds on larger worlds, against formulas and direct solutions."""

import numpy as np
import pytest
from harness import allocating_under, doorway
from numpy.testing import assert_allclose, assert_array_equal
from processes import SLOW, solver_on_both_targets

QUEUES = """open Prelude.Worlds
def queues(M, p) ≔ worldOf({x ≔ M, y ≔ M}, 2, 3, (s, a, k) ↦
  let change ≔ {x ≔ (k = 0) − (k = 2 ∧ a = 0), y ≔ (k = 1) − (k = 2 ∧ a = 1)} in
  ([p.arrives, p.arrives, 1 − 2 · p.arrives][k], min(max(s + change, 0), M − 1),
   −p.cost · s.x − s.y, 0))
"""
AVERAGE = QUEUES + "fn f(M, arrives, cost) ↦ averageOptimum(queues(M, {arrives, cost}), 1e-7)"
DISCOUNTED = QUEUES + "fn f(M, arrives, cost) ↦ optimum(queues(M, {arrives, cost}), 0.999, 1e-5)"
LISTED = """open Prelude.Worlds
fn f(chance: Tensor[S, K], successor: Tensor[S, K], tol) ↦
  longRunOf(raggedWorld(S, 1, (s, a) ↦ K, (s, a, k) ↦ (chance[s, k], successor[s, k], 0, 0)),
            tol ≔ tol)
"""


def worths(v, arrives, cost, gamma=1):
    """Return the worth of serving each queue."""
    x, y = np.indices(v.shape)
    padded = np.pad(v, 1, "edge")
    arriving = arrives * (padded[2:, 1:-1] + padded[1:-1, 2:])
    served = (1 - 2 * arrives) * np.array([padded[:-2, 1:-1], padded[1:-1, :-2]])
    return gamma * (arriving + served) - cost * x - y


def mean_length(load):
    return load / (1 - load)


@pytest.mark.parametrize(("way", "side"), [("default", 45), pytest.param("numba", 300, marks=SLOW)])
def test_two_queues_by_average_reward(way, side):
    """The dearer queue has priority, so it is an M/M/1 queue, and so are the two together."""
    gain, bias, actions, bound = doorway(AVERAGE, "f", way)(side, 0.16, 3)
    load = 0.16 / 0.68
    assert abs(gain + 2 * mean_length(load) + mean_length(2 * load)) <= bound + 1e-9 <= 1e-7
    assert_allclose(worths(bias, 0.16, 3).max(0) - bias, gain, rtol=0, atol=1e-7)
    assert not actions[1:20, :20].any() and actions[0, 1:20].all()


@pytest.mark.parametrize(("way", "side"), [("default", 20), pytest.param("numba", 300, marks=SLOW)])
def test_two_queues_with_a_long_horizon(way, side):
    v, actions, bound = doorway(DISCOUNTED, "f", way)(side, 0.2, 3)
    q = worths(v, 0.2, 3, 0.999)
    assert abs(q.max(0) - v).max() <= 0.002 * bound <= 2e-8
    assert_allclose(np.choose(actions, q), q.max(0), rtol=0, atol=2e-5)


def test_a_batch_of_policies_for_the_queues():
    """The first is sure of its action, and the second is not."""
    text = QUEUES + """fn f(pol: Tensor[M, M, 2]) ↦
  let world ≔ queues(M, {arrives ≔ 0.2, cost ≔ 3}) in
  (worthOf(world, pol, 0.995, 1e-7), longRunOf(world, pol))"""
    x, y = np.indices((10, 10))
    serves = np.array([y > x, 0.1 + y / 20])
    found = doorway(text, "f", "default")(np.stack([1 - serves, serves], -1))
    for second, v, shares in zip(serves, *found, strict=True):

        def step(v, gamma, second=second):
            return (worths(v, 0.2, 3, gamma) * [1 - second, second]).sum(0)

        assert abs(step(v, 0.995) - v).max() <= 2e-7
        assert abs((shares * (step(x * y, 1) - x * y + 3 * x + y)).sum()) <= 1e-9


def test_queues_that_mirror_each_other_tie_on_average():
    actions = doorway(AVERAGE, "f", "default")(12, 0.2, 1)[2]
    assert_array_equal(np.diag(actions), 0)


@solver_on_both_targets
def test_a_gain_that_depends_on_the_start_is_told_from_one_that_is_not_found(way):
    f = doorway(
        """open Prelude.Worlds
fn f(successor: Tensor[S, 2], rare) ↦ averageOptimum(worldOf(S, 1, 2, (s, a, k) ↦
  ([1 − rare, rare][k], successor[s, k], s < S / 2, 0)))""",
        "f",
        way,
    )
    rng = np.random.default_rng(0)
    halves = rng.integers(1500, size=(3000, 2)) + np.repeat([[0], [1500]], 1500, 0)
    with pytest.raises(ValueError, match="^the gain depends on the start: it is from"):
        f(halves, 0.5)
    with pytest.raises(ValueError, match="^the gain was not found in time: it is from"):
        f([[1, 2], [0, 3], [3, 0], [2, 1]], 1e-40)


@solver_on_both_targets
def test_the_steps_to_a_goal_across_a_grid(way):
    """Each move towards the corner succeeds with chance 0.8, so both tie, and cost 1.25 steps."""
    text = """open Prelude.Worlds
fn f(M) ↦ optimum(worldOf({x ≔ M, y ≔ M}, 3, 2, (s, a, moves) ↦
  let t ≔ max(s − {x ≔ moves ∧ a = 1, y ≔ moves ∧ a = 2}, 0) in
  ([0.2, 0.8][moves], t, −(s.x + s.y > 0), 0)), 1)"""
    v, actions, bound = doorway(text, "f", way)(40)
    x, y = np.indices(v.shape)
    assert abs(v + 1.25 * (x + y)).max() <= bound + 1e-13 <= 1e-8
    assert_array_equal(actions, np.where(x > 0, 1, 2 * (y > 0)))


def stationary(chance, successor):
    size = len(chance)
    balance = -np.eye(size)
    np.add.at(balance, (successor, np.arange(size)[:, None]), chance)
    balance[0] = 1
    return np.linalg.solve(balance, np.eye(size)[0])


def chains():
    rng, s = np.random.default_rng(0), np.arange(1100)[:, None]
    few, many = (rng.dirichlet(np.ones(k), 1100) for k in (3, 11))
    yield many, rng.integers(1100, size=many.shape)  # wider than its tables
    yield few, (s + 1) % 4 + 4 * rng.integers(275, size=few.shape)  # periodic
    sticky = 10.0 ** -rng.integers(6, size=(1100, 1))
    yield np.c_[many * sticky, 1 - sticky], np.c_[rng.integers(1100, size=many.shape), s]
    rare = np.c_[many * (1 - 1e-5), np.full(1100, 1e-5)]  # two halves that seldom meet
    yield rare, np.c_[s % 2 + 2 * rng.integers(550, size=many.shape), s // 2]


@solver_on_both_targets
def test_swept_shares_are_within_tol(way):
    for chance, successor in chains():
        expected = stationary(chance, successor)
        for tol in (1e-4, 1e-10):
            found = doorway(LISTED, "f", way)(chance, successor, tol)
            assert_allclose(found, expected, rtol=0, atol=tol)


def test_a_state_that_is_left_for_good_has_no_share():
    chance, successor = [[0.5, 0.5]] * 4, [[1, 2], [0, 2], [2, 3], [2, 2]]
    shares = doorway(LISTED, "f", "default")(chance, successor, 1e-8)
    assert_allclose(shares, [0, 0, 2 / 3, 1 / 3], rtol=1e-13, atol=0)


def test_the_number_of_outcomes_may_change_from_one_long_run_to_the_next():
    text = """open Prelude.Worlds
fn f ↦ [longRunOf(worldOf(12, 1, n, (s, a, k) ↦ (1 / n, k, 0, 0))) for 1 ≤ n < 13]"""
    assert_allclose(doorway(text, "f", "default")(), np.tri(12) / np.arange(1, 13)[:, None])


@solver_on_both_targets
def test_a_one_hot_policy_needs_no_table(way):
    """Each of 4,000 states could move to any other, and the policy goes round them."""
    text = """open Prelude.Worlds
fn f(chosen: Index[S]) ↦
  let world ≔ worldOf(S, S, 2, (s, a, k) ↦ (0.5, k · a, a = 1, 0)) in
  let pol ≔ marked(range(S), chosen) in (longRunOf(world, pol), worthOf(world, pol, 0.5))"""
    f, s = doorway(text, "f", way), np.arange(4000)
    f((s + 1) % 4000)
    with allocating_under(8e6):
        shares, v = f((s + 1) % 4000)
    assert_allclose(shares, 0.5 ** (s + 1), rtol=0, atol=1e-8)
    assert_allclose(v[:3900], (s[:3900] == 0) + 0.5, rtol=0, atol=1e-8)
    with pytest.raises(ValueError, match="the policy in state 3999 is no distribution"):
        f(s + 1)


def test_a_one_hot_policy_for_states_with_parts_needs_no_table():
    text = """open Prelude.Worlds
fn f(chosen: Index[N, 2]) ↦ longRunOf(
  worldOf({i ≔ N, j ≔ 2}, N, 2, (s, a, j) ↦ (0.5, {i ≔ a, j}, 0, 0)), marked(range(N), chosen))"""
    f = doorway(text, "f", "default")
    with allocating_under(4e6):
        shares = f(np.tile([3, 5], (2000, 1)))
    assert_allclose(shares[[3, 5]], 0.25, rtol=0, atol=1e-8)


def test_a_policy_checks_the_actions_that_it_takes():
    text = """open Prelude.Worlds
fn f(pol) ↦ longRunOf(worldOf(2, 3, 1, (s, a, k) ↦ ([1, 0.5, 1][a], 0, [0, 0, −inf][a], 0)), pol)"""
    f = doorway(text, "f", "default")
    assert_array_equal(f([[1, 0, 0], [1, 0, 0]]), [1, 0])
    for row in ([0, 1, 0], [0.5, 0.5, 0]):
        with pytest.raises(ValueError, match="state 1, action 1 is no distribution"):
            f([[1, 0, 0], row])
    for row in ([0, 0, 1], [0.5, 0, 0.5]):
        with pytest.raises(ValueError, match="state 1 the policy takes action 2, which is forb"):
            f([[1, 0, 0], row])
