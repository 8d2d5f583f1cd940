"""Prelude.Decisions against published answers, quantecon and brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from processes import (
    THOROUGH,
    as_outcomes,
    awkward_model,
    best_totals,
    coin_model,
    corners,
    decisions,
    deterministic,
    exact_values,
    gambler,
    gridworld,
    outcomes,
    random_model,
    slippery,
    solver_on_both_targets,
    totals,
)


def solvers(way):
    """Return both solvers as functions from (p, r, gamma) to (v, actions)."""
    by_values = decisions("valueIterated", way)
    return [lambda p, r, gamma: by_values(p, r, gamma, 1e-10)[:2], decisions("policyIterated", way)]


def uniform(r):
    return np.full(np.shape(r), 1 / np.shape(r)[-1])


def peer(p, r, gamma):
    from quantecon.markov import DiscreteDP

    return DiscreteDP(r, p, gamma)


@solver_on_both_targets
def test_a_huge_penalty_in_one_state_hides_no_choice_in_another(way):
    p, r = np.eye(2)[[[0, 0], [1, 1]]], [[0, 1e-4], [-1e9, -1e9]]
    for solver in solvers(way):
        assert_array_equal(solver(p, r, 0.99)[1], [1, 0])


@solver_on_both_targets
def test_gridworld(way):
    p, r = gridworld()
    top = [3.3089963, 8.7892919, 4.4276192, 5.3223676, 1.4921788]
    assert_allclose(decisions("evaluated", way)(p, r, uniform(r), 0.9)[:5], top, atol=1e-7)
    for solve in solvers(way):
        v, actions = solve(p, r, 0.9)
        assert v[1] == pytest.approx(10 / (1 - 0.9**5), abs=1e-9)
        assert actions.dtype == np.int64
        # Right, any, left, any, left; and up wherever it ties with left or right.
        assert list(actions) == [1, 0, 3, 0, 3, 0, 0, 0, 3, 3] + [0] * 15


@solver_on_both_targets
def test_undiscounted_gridworld(way):
    p, r = corners()
    assert_allclose(decisions("evaluated", way)(p, r, uniform(r), 1)[:4], [0, -14, -20, -22])
    assert decisions("valueIterated", way)(p, r, 1, 1e-6)[2] == np.inf
    for solve in solvers(way):
        assert_allclose(solve(p, r, 1)[0][:4], [0, -1, -2, -3])


@solver_on_both_targets
@pytest.mark.parametrize("least_stake", [0, 1])
def test_gambler(way, least_stake):
    """A stake of 0 ties with the best everywhere, and never wins."""
    p, r = gambler(least_stake)
    for solve in solvers(way):
        v, stakes = solve(p, r, 1)
        assert_allclose(v[[0, 25, 50, 51, 100]], [0, 0.16, 0.4, 0.4030984372, 0], atol=1e-10)
        assert stakes[64] == 11
        assert_allclose(decisions("evaluated", way)(p, r, np.eye(51)[stakes], 1), v, atol=1e-12)
    q = decisions("actionValues", way)(p, r, v, 1)
    assert list(np.flatnonzero(q[64, 1:] > v[64] - 1e-12) + 1) == [11, 14, 36]


@solver_on_both_targets
@pytest.mark.parametrize("ignored", [[0.5, 0.5], [0, 0], [np.nan, np.nan]])
def test_forbidden_action(way, ignored):
    p, r = [[[0.5, 0.5], [0, 1]], [[0, 1], ignored]], [[5, 10], [-1, -np.inf]]
    for solve in solvers(way):
        v, actions = solve(p, r, 0.95)
        assert_allclose(v, [-8.5714286, -20], atol=1e-7)
        assert list(actions) == [0, 0]
    assert_allclose(decisions("evaluated", way)(p, r, [[1, 0], [1, 0]], 0.95), v)
    assert_allclose(decisions("actionValues", way)(p, r, [0, 2], 0.5), [[5.5, 11], [0, -np.inf]])
    assert_allclose(decisions("stationaryOf", way)(p, [[1, 0], [1, 0]]), [0, 1])
    with pytest.raises(ValueError, match="state 1 the policy takes action 1, which is forbidden"):
        decisions("evaluated", way)(p, r, uniform(r), 0.95)


@solver_on_both_targets
def test_axis_order(way):
    p, r = [[[1, 0], [0, 1]], [[1, 0], [1, 0]]], [[0, 1], [2, 0]]
    for solve in solvers(way):
        assert_allclose(solve(p, r, 0.9)[0], [14.736842, 15.263158], atol=1e-6)
    p, r = random_model(0)
    for solve in solvers(way):
        with pytest.raises(ValueError, match="order of its axes"):
            solve(p.transpose(1, 0, 2), r, 0.9)


@solver_on_both_targets
@pytest.mark.parametrize("reach", [None, 1])
@pytest.mark.parametrize("gamma", [0, 0.5, 0.95, 0.999])
def test_solvers_agree_with_quantecon(way, reach, gamma):
    for seed in range(3):
        p, r = random_model(seed, 40, 4, reach)
        expected = peer(p, r, gamma).solve("policy_iteration")
        for solve in solvers(way):
            v, actions = solve(p, r, gamma)
            assert_allclose(v, expected.v, rtol=0, atol=1e-8)
            assert_array_equal(actions, expected.sigma)


@solver_on_both_targets
@pytest.mark.parametrize("tol", [10, 1e-1, 1e-5, 1e-9])
def test_the_bound_is_true(way, tol):
    models = [gridworld(), corners(), random_model(1), random_model(2, 30, 2, reach=1)]
    # The policy is settled from the first sweep in these, while the values are far off.
    models += [deterministic([[1], [0]], [[1], [0]]), deterministic([[0], [1]], [[1], [-3]])]
    for p, r in models:
        for gamma in (0.3, 0.99):
            for table in (p, p.astype(np.float32)):
                v, _, bound = decisions("valueIterated", way)(table, r, gamma, tol)
                best = peer(p, r, gamma).solve("policy_iteration").sigma
                assert abs(v - exact_values(table, r, best, gamma)).max() <= bound <= tol


@solver_on_both_targets
def test_a_tolerance_finer_than_rounding_gets_the_bound_that_holds(way):
    for p, r in (random_model(3), deterministic([[1], [0]], [[1e9], [0.1]])):
        v, actions, bound = decisions("valueIterated", way)(p, r, 0.9, 1e-300)
        assert abs(v - exact_values(p, r, actions, 0.9)).max() <= bound <= 1e-13 * abs(v).max()


@solver_on_both_targets
@pytest.mark.parametrize("pay", [0.7, 1.1])
def test_the_bound_allows_for_the_rounding_of_long_rows(way, pay):
    p, r = np.full((1000, 1, 1000), 1e-3), np.full((1000, 1), pay)
    r[::2] = 0.9
    v, _, bound = decisions("valueIterated", way)(p, r, 0.99, 1e-9)
    expected = r[:, 0] + 0.99 / (1 - np.longdouble(0.99)) * r.astype(np.longdouble).mean()
    assert abs(v - expected).max() <= bound <= 1e-9


@solver_on_both_targets
def test_large_values_that_are_alike_do_not_cost_the_tolerance(way):
    for seed in range(5):
        p, r = random_model(seed, 12, 2, reach=1)
        r = 100 * r + 1000
        v, actions, bound = decisions("valueIterated", way)(p, r, 0.99999, 1e-4)
        assert abs(v - exact_values(p, r, actions, 0.99999)).max() <= bound <= 1e-4


@solver_on_both_targets
def test_values_that_swing_round_a_cycle_settle(way):
    p, r = deterministic([[(s + 1) % 14] for s in range(14)] + [[0]], [[2]] + [[1]] * 13 + [[5]])
    v, actions, bound = decisions("valueIterated", way)(p, r, 0.999999, 1e-3)
    assert abs(v - exact_values(p, r, actions, 0.999999)).max() <= bound <= 1e-3


@solver_on_both_targets
def test_leaps_that_raise_every_value_alike_do_not_end_the_search(way):
    for seed in range(10_000) if THOROUGH else range(680, 730):
        p, r = coin_model(seed)
        by_lists = outcomes("solvedOutcomes", way)(*as_outcomes(p, r), 0.99, 1e-6)
        for v, _, bound in (decisions("valueIterated", way)(p, r, 0.99, 1e-6), by_lists):
            assert bound <= 1e-6, seed
            assert abs((r + 0.99 * p @ v).max(-1) - v).max() <= 2e-6, seed


def test_a_huge_penalty_costs_only_its_own_rounding():
    s = np.arange(300)
    steps = np.eye(300)[np.clip(s[:, None] + [-1, 1], 0, 299)]
    p, r = 0.9 * steps + 0.1 * steps[:, ::-1], np.full((300, 2), -1.0)
    p[0], r[0], r[-1] = np.eye(300)[0], -1e9, 0
    v, actions, bound = decisions("valueIterated", "default")(p, r, 0.99, 1e-9)
    assert abs(v - exact_values(p, r, actions, 0.99)).max() <= bound <= 2e-15 * 1e11 / 0.01


@solver_on_both_targets
def test_a_cycle_whose_rewards_cancel_is_left_by_a_free_way_out(way):
    p, r = deterministic([[1, 1], [2, 3], [0, 3], [3, 3]], [[-1, -1], [0, 0], [1, -1], [0, 0]])
    p[0, 1] = 0, 0.1, 0.9, 0
    for solve in solvers(way):
        v, actions = solve(p, r, 1)
        assert_allclose(v, [-1, 0, 0, 0], atol=1e-15)
        assert list(actions) == [0, 1, 0, 0]


@pytest.mark.parametrize("gamma", [0.9, 0.99999, 1])
def test_a_process_with_no_states(gamma):
    p, r = np.zeros((0, 2, 0)), np.zeros((0, 2))
    assert decisions("policyIterated", "default")(p, r, gamma)[0].shape == (0,)
    assert decisions("evaluated", "default")(p, r, r, gamma).shape == (0,)
    with pytest.raises(ValueError, match="has no states"):
        decisions("valueIterated", "default")(p, r, gamma / 2, 1e-6)


def test_a_leap_crosses_a_very_long_horizon():
    p, r, gamma = *deterministic([[0], [1]], [[1], [0]]), 1 - 1e-12
    v, _, bound = decisions("valueIterated", "numba")(p, r, gamma, 1e-6)
    assert abs(v - [1 / (1 - gamma), 0]).max() <= bound <= 2e-15 / (1 - gamma) ** 2


def test_value_iteration_gives_up_rather_than_hang():
    """Each state is left at another slow rate, so no leap suits them all."""
    leaks = np.append(np.geomspace(1e-7, 1e-12, 20), 0)
    p, r = (np.diag(1 - leaks) + np.outer(leaks, np.eye(21)[-1]))[:, None], 1.0 * (leaks > 0)[
        :, None
    ]
    with pytest.raises(ValueError, match="after 1000000 sweeps"):
        decisions("valueIterated", "numba")(p, r, 1 - 1e-12, 1e-6)


@solver_on_both_targets
def test_actions_that_tie_to_rounding_go_to_the_lowest(way):
    p, r = deterministic([[0, 0, 0]], [[0.2, 0.3, 0.1 + 0.2]])
    assert [solve(p, r, 0.5)[1][0] for solve in solvers(way)] == [1, 1]
    assert list(decisions("plannedFor", way)(p, r, 1, 2)[1][:, 0]) == [1, 1]
    r[0, 2] += 1e-10
    assert [solve(p, r, 0.5)[1][0] for solve in solvers(way)] == [2, 2]


@solver_on_both_targets
@pytest.mark.parametrize("side", [4, 15])
def test_actions_that_mirror_each_other_tie(way, side):
    p, r = slippery(side)
    for solve in solvers(way):
        v, actions = solve(p, r, 0.95)
        assert_allclose(v, peer(p, r, 0.95).solve("policy_iteration").v, rtol=0, atol=1e-10)
        assert list(actions[:: side + 1]) == [1] * (side - 1) + [0]


@solver_on_both_targets
def test_mirrored_actions_tie_at_a_long_horizon_too(way):
    p, r = slippery(10)
    r[:-1] = p[:-1, :, -1]
    v, actions = decisions("policyIterated", way)(p, r, 1 - 1e-9)
    assert_allclose(v[:-1], exact_values(p, r, actions, 1 - 1e-9)[:-1], rtol=1e-12)
    assert list(actions[::11]) == [1] * 9 + [0]


@solver_on_both_targets
def test_undiscounted_evaluation_names_the_state_that_never_ends(way):
    evaluated = decisions("evaluated", way)
    with pytest.raises(ValueError, match="state 0 never ends"):
        evaluated([[[1]]], [[-1]], [[1]], 1)
    with pytest.raises(ValueError, match="state 2 never ends"):
        evaluated(*deterministic([[1], [1], [3], [2]], [[-1], [0], [1], [-1]]), np.ones((4, 1)), 1)
    assert_array_equal(evaluated([[[0, 1]], [[0, 1]]], [[-1], [0]], [[1], [1]], 1), [-1, 0])
    cycle = deterministic([[1], [2], [1]], [[3], [0], [0]])
    assert_array_equal(evaluated(*cycle, np.ones((3, 1)), 1), [3, 0, 0])


@solver_on_both_targets
def test_undiscounted_ties_lead_to_an_end(way):
    # Standing still and stepping back are free, as is the way out from the far end.
    p, r = deterministic([[0, 1, 1], [1, 0, 2], [2, 2, 2]], np.zeros((3, 3)))
    for solve in solvers(way):
        assert list(solve(p, r, 1)[1]) == [1, 2, 0]


@solver_on_both_targets
def test_undiscounted_solvers_against_every_policy(way):
    refused = 0
    for seed in range(120):
        p, r = awkward_model(seed)
        expected = best_totals(p, r)
        refused += expected is None
        for solve in solvers(way):
            if expected is None:
                with pytest.raises(ValueError, match=r"state \d never ends"):
                    solve(p, r, 1)
            else:
                v, actions = solve(p, r, 1)
                assert_allclose(v, expected, atol=1e-9)
                assert_allclose(totals(p, r, actions)[0], expected, atol=1e-9)
    assert 20 < refused < 100


@solver_on_both_targets
@pytest.mark.parametrize(
    ("row", "mass"),
    [([0.7, 0.7], "1.4"), ([0, 0], "0"), ([np.nan, 1], "nan"), ([1.5, -0.5], "1")],
)
def test_a_row_that_is_no_distribution_is_refused(way, row, mass):
    good, r = random_model(0, 2, 3)
    p, pol = good.copy(), uniform(r)
    p[1, 2] = row
    calls = {
        "actionValues": (r, [0, 0], 0.9),
        "evaluated": (r, pol, 0.9),
        "valueIterated": (r, 0.9, 1e-6),
        "policyIterated": (r, 0.9),
        "plannedFor": (r, 0.9, 3),
        "stationaryOf": (pol,),
        "occupancyOf": (pol, [1, 0], 0.9),
    }
    for name, rest in calls.items():
        with pytest.raises(ValueError, match=f"state 1, action 2 .* sums to {mass} "):
            decisions(name, way)(p, *rest)
    with pytest.raises(ValueError, match=f"policy in state 1 .* sums to {mass}, and action"):
        decisions("evaluated", way)(good, r, [[1, 0, 0], [*row, 0]], 0.9)


@solver_on_both_targets
def test_float32_thirds_are_thirds(way):
    p, r = np.full((3, 3, 3), 1 / 3, np.float32), np.ones((3, 3))
    assert_allclose(decisions("evaluated", way)(p, r, p[0], 0.9999), 1e4, rtol=1e-10)
    for solve in solvers(way):
        assert_allclose(solve(p, r, 0.9999)[0], 1e4, rtol=1e-10)


@solver_on_both_targets
def test_bad_arguments(way):
    p, r = random_model(0, 2, 2)
    for message, rewards, gamma, tol in [
        ("state 1 has no allowed action", [[0, 0], [-np.inf, -np.inf]], 0.9, 1e-6),
        ("reward of state 0, action 1 is nan", [[0, np.nan], [0, 0]], 0.9, 1e-6),
        ("reward of state 1, action 0 is inf", [[0, 0], [np.inf, 0]], 0.9, 1e-6),
        ("known only to within", [[1e308, 0], [0, 0]], 0.9, 1e-6),
        *(("gamma must be", r, gamma, 1e-6) for gamma in (-0.1, 1.1, np.nan)),
        *(("tol must be", r, 0.9, tol) for tol in (0, -1, np.nan)),
    ]:
        with pytest.raises(ValueError, match=message):
            decisions("valueIterated", way)(p, rewards, gamma, tol)
    for horizon in (-1, 1.5, np.inf, np.nan):
        with pytest.raises(ValueError, match="whole number"):
            decisions("plannedFor", way)(p, r, 0.9, horizon)
    with pytest.raises(ValueError, match="start is no distribution: it sums to 2"):
        decisions("occupancyOf", way)(p, uniform(r), [1, 1], 0.9)


@solver_on_both_targets
@pytest.mark.parametrize("horizon", [0, 1, 6])
def test_backward_induction(way, horizon):
    from quantecon.markov import backward_induction

    p, r = random_model(4)
    expected, best = backward_induction(peer(p, r, 0.9), horizon)
    v, actions = decisions("plannedFor", way)(p, r, 0.9, horizon)
    assert (v.shape, actions.shape, actions.dtype) == ((horizon + 1, 12), (horizon, 12), np.int64)
    assert_allclose(v, expected)
    assert_array_equal(actions, best)


@solver_on_both_targets
def test_state_distributions(way):
    p, r = random_model(5)
    pol, start = random_model(6, 3, 4)[0].reshape(12, 3), p[0, 0]
    chain = np.einsum("sa,sat->st", pol, p)
    long_run = np.linalg.matrix_power(chain, 500)[0]
    assert_allclose(decisions("stationaryOf", way)(p, pol), long_run)
    assert_allclose(decisions("occupancyOf", way)(p, pol, start, 1), long_run)
    series = sum(0.2 * 0.8**t * start @ np.linalg.matrix_power(chain, t) for t in range(200))
    assert_allclose(decisions("occupancyOf", way)(p, pol, start, 0.8), series)


@solver_on_both_targets
def test_periodic_and_reducible_chains(way):
    p, pol = deterministic([[1], [2], [1], [1]], np.ones((4, 1)))
    assert_allclose(decisions("stationaryOf", way)(p, pol), [0, 0.5, 0.5, 0])
    p[0, 0], p[3, 0] = [0.2, 0.6, 0, 0.2], [0, 0, 0, 1]
    assert_allclose(decisions("occupancyOf", way)(p, pol, [1, 0, 0, 0], 1), [0, 0.375, 0.375, 0.25])
    with pytest.raises(ValueError, match="states 1 and 3 never reach each other"):
        decisions("stationaryOf", way)(p, pol)


@solver_on_both_targets
def test_a_batch_may_mix_discounted_and_undiscounted(way):
    p, r = corners()
    gammas, distances = np.array([[0.0], [0.5], [1.0]]), np.array([1, 2, 3])
    expected = -np.cumsum(gammas ** (distances - 1), -1)
    for solve in solvers(way):
        assert_allclose(solve(p, r, gammas[:, 0])[0][:, 1:4], expected, atol=1e-9)
    v = decisions("evaluated", way)(p, r, uniform(r), gammas[:, 0])
    assert_allclose(v[[0, 2], 1], [-1, -14])


@pytest.mark.parametrize("way", ["interpreter", "literal"])
def test_without_the_optimiser(way):
    for solve in solvers(way):
        assert solve(*gridworld(), 0.9)[0][1] == pytest.approx(24.4194281)
        assert_allclose(solve(*corners(), 1)[0][:4], [0, -1, -2, -3])
