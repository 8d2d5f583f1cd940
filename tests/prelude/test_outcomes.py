"""Prelude.Outcomes against dense answers, brute force and plain loops."""

import numpy as np
import pytest
from harness import measured
from numpy.testing import assert_allclose, assert_array_equal
from processes import (
    SLOW,
    as_dense,
    as_outcomes,
    awkward_model,
    best_totals,
    corners,
    decisions,
    deterministic,
    exact_values,
    gambler,
    ladders,
    on_both_targets,
    outcomes,
    random_model,
    random_world,
    sampled,
    solver_on_both_targets,
    totals,
)


def random_policy(seed):
    pol = np.random.default_rng(seed).random((7, 3))
    return pol / pol.sum(-1, keepdims=True)


def plain_episode(world, pol, draws, start):
    chance, successor, reward, ends = world
    s, steps = start, []
    for for_action, for_outcome in draws:
        a = sampled(pol[s], for_action)
        k = sampled(chance[s, a], for_outcome)
        steps.append((s, a, reward[s, a, k], ends[s, a, k]))
        s = start if ends[s, a, k] else successor[s, a, k]
    return tuple(map(np.array, zip(*steps, strict=True)))


@solver_on_both_targets
@pytest.mark.parametrize("tol", [1, 1e-3, 1e-9])
@pytest.mark.parametrize("gamma", [0, 0.6, 0.99])
def test_solutions_are_within_their_bound_of_quantecon(way, gamma, tol):
    from quantecon.markov import DiscreteDP

    worlds = [random_world(seed) for seed in range(3)] + [as_outcomes(*random_model(0, reach=1))]
    # Every value rises alike in the first sweep, though half of the episodes then end.
    worlds += [tuple(map(np.array, ([[[0.5, 0.5]]], [[[0, 0]]], [[[1, 1]]], [[[0, 1]]])))]
    for world in worlds:
        p, r = as_dense(*world)
        best = DiscreteDP(r, p, gamma).solve("policy_iteration").sigma
        v, actions, bound = outcomes("solvedOutcomes", way)(*world, gamma, tol)
        assert abs(v - exact_values(p, r, best, gamma)[:-1]).max() <= bound <= tol
        assert tol > 1e-9 or list(actions) == list(best[:-1])


@pytest.mark.parametrize(
    ("way", "gamma"),
    [("default", gamma) for gamma in (0, 0.9, 1)]
    + [pytest.param("numba", gamma, marks=SLOW) for gamma in (0, 0.9, 1)],
)
def test_evaluation_matches_a_linear_solve(way, gamma):
    world, pol = random_world(1), random_policy(2)
    p, r = as_dense(*world)
    chain, pay = np.einsum("sa,sat->st", pol, p[:-1, :, :-1]), (pol * r[:-1]).sum(-1)
    v = outcomes("evaluatedOutcomes", way)(*world, pol, gamma, 1e-11)
    assert_allclose(v, np.linalg.solve(np.eye(7) - gamma * chain, pay), rtol=0, atol=1e-9)


@solver_on_both_targets
def test_a_tolerance_finer_than_rounding_gets_the_bound_that_holds(way):
    p, r = random_model(0, 100, 1)
    v, actions, bound = outcomes("solvedOutcomes", way)(*as_outcomes(p, r), 0.9999, 1e-11)
    assert abs(v - exact_values(p, r, actions, 0.9999)).max() <= bound <= 1e-9 * abs(v).max()


@solver_on_both_targets
def test_undiscounted_known_answers(way):
    v = outcomes("evaluatedOutcomes", way)(
        *as_outcomes(*corners()), np.full((16, 4), 0.25), 1, 1e-10
    )
    assert_allclose(v[:4], [0, -14, -20, -22])
    for least_stake in (0, 1):
        v, stakes, bound = outcomes("solvedOutcomes", way)(
            *as_outcomes(*gambler(least_stake)), 1, 1e-14
        )
        assert_allclose(v[[25, 50, 51]], [0.16, 0.4, 0.4030984372], atol=1e-10)
        assert (stakes[64], bound) == (11, np.inf)


@solver_on_both_targets
def test_undiscounted_solutions_against_every_policy(way):
    for seed in range(120):
        p, r = awkward_model(seed)
        chance, successor, reward, _ = as_outcomes(p, r)
        world = chance, successor, reward, (successor == 4) & bool(seed % 2)
        expected = best_totals(p, r)
        if expected is None:
            with pytest.raises(ValueError, match=r"state \d never ends"):
                outcomes("solvedOutcomes", way)(*world, 1, 1e-12)
        else:
            v, actions, _ = outcomes("solvedOutcomes", way)(*world, 1, 1e-12)
            assert_allclose(v, expected, atol=1e-9)
            assert_allclose(totals(p, r, actions)[0], expected, atol=1e-9)


@solver_on_both_targets
def test_standing_still_does_not_keep_a_reward_that_must_be_paid_back(way):
    """Sweeps from zero would give state 0 the value 1, which no policy earns."""
    model = deterministic([[0, 1], [2, 2], [2, 2]], [[0, 1], [-2, -2], [0, 0]])
    v, actions, _ = outcomes("solvedOutcomes", way)(*as_outcomes(*model), 1, 1e-9)
    assert (list(v), actions[0]) == ([0, -2, 0], 0)


@solver_on_both_targets
def test_undiscounted_evaluation_names_the_state_that_never_ends(way):
    evaluated = outcomes("evaluatedOutcomes", way)
    world = as_outcomes(*deterministic([[0, 0], [0, 1]], [[0, 0], [-1, -1]]))
    assert_array_equal(evaluated(*world, [[1, 0], [1, 0]], 1, 1e-9), [0, -1])
    with pytest.raises(ValueError, match="state 1 never ends"):
        evaluated(*world, [[1, 0], [0, 1]], 1, 1e-9)


@solver_on_both_targets
def test_undiscounted_values_are_within_tol_however_little_a_sweep_changes(way):
    rare = [[[1 - 1e-12, 1e-12]]], [[[0, 0]]], [[[-1, -1]]], [[[0, 1]]]
    assert outcomes("solvedOutcomes", way)(*rare, 1, 1e-3)[0] == pytest.approx(-1e12, abs=1e-2)
    world = as_outcomes(*ladders(25))
    assert outcomes("solvedOutcomes", way)(*world, 1, 1e-6)[0][25] == pytest.approx(0.7, abs=1e-6)
    v = outcomes("evaluatedOutcomes", way)(*world, np.ones((51, 1)), 1, 1e-6)
    assert v[25] == pytest.approx(0.7, abs=1e-6)


@on_both_targets
def test_episodes_match_a_plain_loop(way):
    world, pol = random_world(3), random_policy(4)
    draws = np.random.default_rng(0).random((20, 12, 2))
    draws[0] = np.nextafter(1, 0)
    episodes = outcomes("episodeFrom", way)(*world, pol, draws, 2)
    returns = outcomes("returnFrom", way)(*world, pol, draws, 2, 0.9)
    assert [x.dtype for x in episodes] == [np.int64, np.int64, np.float64, bool]
    assert 0 < episodes[3].any(-1).sum() < 20
    for at, each in enumerate(draws):
        expected = _, _, rewards, done = plain_episode(world, pol, each, 2)
        assert_array_equal([x[at] for x in episodes], expected)
        first = rewards[: done.argmax() + 1] if done.any() else rewards
        assert returns[at] == pytest.approx(first @ 0.9 ** np.arange(len(first)))


@on_both_targets
def test_no_draws_give_no_steps(way):
    arguments = *random_world(3), random_policy(4), np.zeros((0, 2)), 0
    assert [x.shape for x in outcomes("episodeFrom", way)(*arguments)] == [(0,)] * 4
    assert outcomes("returnFrom", way)(*arguments, 0.9) == 0


@on_both_targets
def test_monte_carlo_means_fall_within_their_error(way):
    world, pol = random_world(5), random_policy(6)
    p, r = as_dense(*world)
    v = decisions("evaluated", way)(p, r, np.vstack([pol, [1, 0, 0]]), 0.9)
    draws = np.random.default_rng(0).random((4000, 1, 150, 2))
    returns = outcomes("returnFrom", way)(*world, pol, draws, np.arange(7), 0.9)
    assert np.all(abs(returns.mean(0) - v[:-1]) < 4 * returns.std(0) / np.sqrt(4000))


@on_both_targets
@pytest.mark.parametrize(
    ("table", "row", "message"),
    [
        (0, [0.7, 0.7], "state 1, action 2 .* sums to 1.4 "),
        (0, [0, 0], "state 1, action 2 .* sums to 0 "),
        (0, [np.nan, 1], "state 1, action 2 .* sums to nan "),
        (0, [1.5, -0.5], "state 1, action 2 .* least entry is -0.5"),
        *((1, [0, bad], "successor of state 1, action 2") for bad in (2, -1, 0.5, np.nan)),
        (2, [0, np.nan], "reward of state 1, action 2 is nan"),
    ],
)
def test_a_bad_world_is_refused(way, table, row, message):
    world = [x.astype(float) for x in as_outcomes(*random_model(0, 2, 3))]
    world[table][1, 2] = row
    pol, draws = np.full((2, 3), 1 / 3), np.zeros((4, 2))
    calls = {
        "solvedOutcomes": (0.9, 1e-6),
        "evaluatedOutcomes": (pol, 0.9, 1e-6),
        "episodeFrom": (pol, draws, 0),
        "returnFrom": (pol, draws, 0, 0.9),
    }
    for name, rest in calls.items():
        with pytest.raises(ValueError, match=message):
            outcomes(name, way)(*world, *rest)


@on_both_targets
def test_a_bad_start_or_policy_is_refused(way):
    world, pol, draws = random_world(0), random_policy(0), np.zeros((4, 2))
    for start in (-1, 7, 0.5, np.nan):
        with pytest.raises(ValueError, match="start must be a state"):
            outcomes("episodeFrom", way)(*world, pol, draws, start)
    with pytest.raises(ValueError, match="policy in state 0 is no distribution"):
        outcomes("returnFrom", way)(*world, 2 * pol, draws, 0, 0.9)


@solver_on_both_targets
def test_float32_thirds_are_thirds(way):
    chance, ones = np.full((1, 1, 3), 1 / 3, np.float32), np.ones((1, 1, 3))
    v = outcomes("solvedOutcomes", way)(chance, 0 * ones, ones, 0 * ones, 0.9999, 1e-7)[0]
    assert v[0] == pytest.approx(1e4, abs=1e-7)


@on_both_targets
def test_many_states_take_little_memory(way):
    rng, shape = np.random.default_rng(0), (20_000, 4, 3)
    world = rng.dirichlet(np.ones(3), shape[:2]), rng.integers(20_000, size=shape)
    world += rng.random(shape), np.zeros(shape, bool)
    (v, _, _), peak = measured(outcomes("solvedOutcomes", way), *world, 0.95, 1e-6)
    assert peak < 100e6
    backup = (world[0] * (world[2] + 0.95 * v[world[1]])).sum(-1).max(-1)
    assert_allclose(backup, v, rtol=0, atol=2e-6)
