"""Prelude.Decisions on chains that mix or end very slowly, against exact fractions."""

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from processes import (
    THOROUGH,
    corridor,
    decisions,
    deterministic,
    ladders,
    nearly_decomposable,
    solver_on_both_targets,
    uphill,
)


def assert_right(actual, expected):
    assert_allclose(actual, np.array(expected, float), rtol=1e-9, atol=1e-290)


def assert_optimal(p, r, gamma, way):
    """Hold both the values and what the chosen actions earn to the best of all policies."""
    best, s = exact.best_values(p, r, gamma), np.arange(len(r))
    v, actions = decisions("policyIterated", way)(p, r, gamma)
    assert_right(v, best)
    chain, pay = exact.distributions(p[s, actions]), exact.fractions(r[s, actions])
    assert_right(exact.total_pay(chain, pay, gamma).astype(float), best)


def only(p):
    return np.ones(p.shape[:2])


def with_an_end(p):
    """Make the last state absorbing, and return it with costs for the others."""
    p[-1] = np.eye(len(p))[-1]
    r = -np.random.default_rng(len(p)).random(p.shape[:2])
    r[-1] = 0
    return p, r


@solver_on_both_targets
@pytest.mark.parametrize(("states", "pull"), [(6, 0.9), (20, 0.9), (40, 0.9), (90, 1 - 2**-30)])
def test_each_half_of_a_corridor_holds_half(way, states, pull):
    p = corridor(states, pull)
    expected = exact.stationary(exact.distributions(p[:, 0]))
    assert float(expected[: states // 2].sum()) == pytest.approx(0.5)
    for order in (np.arange(states), np.random.default_rng(0).permutation(states)):
        mixed = p[order][..., order]
        assert_right(decisions("stationaryOf", way)(mixed, only(p)), expected[order])
        start = np.eye(states)[1]
        assert_right(decisions("occupancyOf", way)(mixed, only(p), start, 1), expected[order])


@solver_on_both_targets
@pytest.mark.parametrize("gamma", [0.5, 1 - 1e-6, 1 - 1e-14, 1])
def test_occupancy_of_nearly_decomposable_chains(way, gamma):
    start = np.array([0.25, 0, 0.75, 0, 0, 0])
    for seed in range(20):
        p = nearly_decomposable(seed)
        if seed % 2:
            p[4:, 0] = np.eye(6)[4:]
        expected = exact.occupancy(exact.distributions(p[:, 0]), exact.fractions(start), gamma)
        assert_right(decisions("occupancyOf", way)(p, only(p), start, gamma), expected)


@solver_on_both_targets
@pytest.mark.parametrize(("rungs", "climb"), [(3, 0.5), (25, 0.5), (60, 0.5), (30, 1e-20)])
def test_the_chance_of_the_left_top(way, rungs, climb):
    p, r = ladders(rungs, climb=climb)
    assert_right(decisions("evaluated", way)(p, r, only(p), 1)[rungs], 0.7)
    assert_right(decisions("policyIterated", way)(p, r, 1)[0][rungs], 0.7)
    assert_right(decisions("valueIterated", way)(p, r, 1, 1e-6)[0][rungs], 0.7)


@solver_on_both_targets
@pytest.mark.parametrize("climb", [0.3, 0.5, 0.6, 0.75])
@pytest.mark.parametrize("rungs", [5, 70])
def test_an_advantage_below_the_last_digit_still_decides(way, rungs, climb):
    p, r = ladders(rungs, lefts=(0.2, 0.7, 0.6), climb=climb)
    v, actions = decisions("policyIterated", way)(p, r, 1)
    assert (v[rungs], actions[rungs]) == (pytest.approx(0.7), 1)
    # Now the first action takes a sure 0.3 from the foot, and climbs down the left ladder.
    p[1:rungs, 0], r[1:rungs, 0] = np.eye(len(p))[rungs], 0
    p[rungs, 0], r[rungs, 0] = np.eye(len(p))[-1], 0.3
    v, actions = decisions("policyIterated", way)(p, r, 1)
    assert v[rungs] == pytest.approx(0.7)
    assert_array_equal(actions[1 : rungs + 1], 1)


@solver_on_both_targets
@pytest.mark.parametrize("gamma", [1 - 1e-6, 1 - 1e-13, 1])
def test_long_climbs_against_every_policy(way, gamma):
    for seed in range(1000 if THOROUGH else 40):
        assert_optimal(*uphill(seed), gamma, way)


@solver_on_both_targets
@pytest.mark.parametrize(
    ("bonus", "gamma", "leaves"), [(1e-6, 1 - 1e-7, 0), (0.1, 1 - 1e-12, 0), (0.1, 1, 1e-12)]
)
def test_a_tour_that_gains_beats_standing_still(way, bonus, gamma, leaves):
    successors = [[2, 2], [1, 0], [1, 1], [3, 3]]
    p, r = deterministic(successors, [[1 + bonus, 1], [1, 1], [1, 1], [0, 0]])
    assert_optimal((1 - leaves) * p + leaves * np.eye(4)[3], r, gamma, way)


@solver_on_both_targets
def test_slight_bonuses_behind_rare_moves(way):
    p, r = deterministic([[0, 2], [0, 1], [1, 3], [0, 1]], [[1, 0], [0, 1], [1, 1], [0, 0]])
    p[0], p[1, 1] = [[1 - 1e-6, 0, 1e-6, 0], [0, 0, 0.5, 0.5]], [0, 0.999, 0, 0.001]
    assert_optimal(p, 1 + 1e-6 * r, 0.99999, way)


@solver_on_both_targets
@pytest.mark.parametrize("gamma", [1 - 1e-10, 1])
def test_values_of_nearly_decomposable_processes(way, gamma):
    for seed in range(12):
        p, r = with_an_end(nearly_decomposable(seed, 5, 2))
        chain, pay = exact.distributions(p).sum(1) / 2, exact.fractions(r).sum(1) / 2
        v = decisions("evaluated", way)(p, r, only(p) / 2, gamma)
        assert_right(v, exact.total_pay(chain, pay, gamma))
        v, actions = decisions("policyIterated", way)(p, r, gamma)
        assert_right(v, exact.best_values(p, r, gamma))
        assert_right(decisions("evaluated", way)(p, r, np.eye(2)[actions], gamma), v)


@solver_on_both_targets
def test_the_cost_of_a_long_climb(way):
    p, r = with_an_end(corridor(80)[:40, :, :40])
    expected = exact.total_pay(exact.distributions(p[:, 0]), exact.fractions(r[:, 0]))
    assert expected[0] < -1e36
    assert_right(decisions("evaluated", way)(p, r, only(p), 1), expected)


@solver_on_both_targets
def test_a_sum_that_float64_cannot_form_is_refused(way):
    p = np.array([[[0, 1, 0]], [[1, 0, 1e-30]], [[0, 0, 1]]])
    for r in ([[1], [-1], [0]], [[1e300], [0], [0]]):
        with pytest.raises(ValueError, match="too large, or cancel too nearly"):
            decisions("evaluated", way)(p, r, only(p), 1)
    with pytest.raises(ValueError, match="too large, or cancel too nearly"):
        decisions("policyIterated", way)(p, [[1e305], [0], [0]], 1 - 1e-9)


def cancelling(seed, rare):
    """Return (p, r, gamma), where every cycle's rewards cancel and some are seldom left."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 5)
    height, is_discounted = rng.integers(-2, 3, n), rng.random() < 0.3 and rare > 1e-16
    p, r = np.zeros((n + 1, 2, n + 1)), np.zeros((n + 1, 2))
    p[n, :, n] = 1
    for s, a in np.ndindex(n, 2):
        if a == 1 and rng.random() < 0.5:
            p[s, a, n], r[s, a] = 1, rng.choice([0, 0.3, -0.5, 1, -2])
        else:
            t = rng.integers(n) if a else (s + 1) % n
            leaves = rare * (not is_discounted and (s == a == 0 or rng.random() < 0.6))
            p[s, a, t], p[s, a, n], r[s, a] = 1 - leaves, leaves, height[t] - height[s]
    return p, r, 1 - rare * is_discounted


@solver_on_both_targets
def test_a_tie_that_could_be_taken_for_ages_is_right_or_refused(way):
    for seed in range(40):
        rare = 10.0 ** -[3, 9, 13, 14, 15, 16, 20][seed % 7]
        p, r, gamma = cancelling(seed, rare)
        try:
            v, actions = decisions("policyIterated", way)(p, r, gamma)
        except ValueError as error:
            assert "cancel too nearly" in str(error) and rare < 1e-3
            continue
        s = np.arange(len(r))
        chain, pay = exact.distributions(p[s, actions]), exact.fractions(r[s, actions])
        best = exact.best_values(p, r, gamma).astype(float)
        assert_allclose(
            [v, exact.total_pay(chain, pay, gamma).astype(float)], [best] * 2, atol=1e-6
        )


@solver_on_both_targets
def test_a_penalty_elsewhere_excuses_no_lost_digits(way):
    p, r = deterministic([[1], [0], [3], [3]], [[1], [-1], [-1e12], [0]])
    p[1, 0, 3] = 1e-15
    with pytest.raises(ValueError, match="cancel too nearly"):
        decisions("evaluated", way)(p, r, only(p), 1)
