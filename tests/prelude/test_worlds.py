"""Prelude.Worlds against exact fractions, on small worlds that are hard to solve."""

import itertools
import os
import re
from contextlib import contextmanager
from fractions import Fraction
from functools import cache

import exact
import numpy as np
import pytest
from harness import doorway
from numpy.testing import assert_allclose, assert_array_equal
from processes import (
    SLOW,
    as_outcomes,
    corridor,
    deterministic,
    gambler,
    ladders,
    slippery,
    solver_on_both_targets,
)
from small_worlds import (
    as_fractions,
    as_sparse,
    awkward_world,
    best_totals,
    chain_of,
    distance,
    every_chain,
)

import hilbertc

SEEDS = range(int(os.environ.get("HILBERT_WORLDS", 42)))
TOL = 1e-6

LISTS = "c, t, r, e"
KINDS = {
    "listed": (LISTS, f"listedWorld({LISTS})"),
    "sparse": (f"n, {LISTS}", f"sparseWorld(n, {LISTS})"),
    "dense": ("p, r", "denseWorld(p, r)"),
    "formula": (
        "c: Tensor[S, A, K], t: Tensor[S, A, K], r: Tensor[S, A, K], e: Mask[S, A, K]",
        "worldOf(S, A, K, (s, a, k) ↦ (c[s, a, k], t[s, a, k], r[s, a, k], e[s, a, k]))",
    ),
}


def solver(call, parameters, way="default", kind="listed"):
    """Return a function of outcome lists and then `parameters`, which makes the call on `world`."""
    tables, world = KINDS[kind]
    text = f"open Prelude.Worlds\nfn f({tables}, {parameters}) ↦ let world ≔ {world} in {call}"
    f = doorway(text, "f", way)
    if kind == "sparse":
        return lambda lists, *rest: f(*as_sparse(*lists), *rest)
    return lambda tables, *rest: f(*tables, *rest)


def optimum(way):
    return solver("optimum(world, gamma, tol)", "gamma, tol", way)


@cache
def case(seed):
    world = awkward_world(seed)
    model = as_fractions(*world)
    return world, model, every_chain(model)


def random_policy(seed, model):
    weights = np.random.default_rng(seed).choice([0, 1, 3], model[2][:-1].shape) + [1e-3, 0]
    weights = (weights + (~model[2][:-1, :1])) * model[2][:-1]
    return weights / weights.sum(-1, keepdims=True)


def attainable(expected):
    """Return TOL, unless that asks for the last digits of some value."""
    return max(TOL, 1e-12 * max((abs(float(x)) for x in expected if x > -np.inf), default=0))


@contextmanager
def rarely_refused(refused, why="raise tol|no bound can be proved"):
    """Some episodes last 10¹⁴ steps or more. Fewer than 1 world in 200 may be refused for that."""
    try:
        yield
    except ValueError as error:
        refused.append(str(error))
        assert re.search(why, refused[-1])
        assert len(refused) <= len(SEEDS) // 200, refused


@solver_on_both_targets
@pytest.mark.parametrize("gamma", [0, 0.9, 0.999, 0.9999, 1 - 1e-7, 1])
def test_the_optimum_is_within_its_bound(way, gamma):
    refused = []
    for seed in SEEDS if gamma == 1 else SEEDS[::7]:
        world, model, chains = case(seed)
        expected = best_totals(chains, gamma)
        if isinstance(expected, str):
            with pytest.raises(ValueError, match=r"state \d never ends"):
                optimum(way)(world, gamma, TOL)
            continue
        with rarely_refused(refused):
            v, actions, bound = optimum(way)(world, gamma, TOL)
            assert distance(v, expected) <= bound <= attainable(expected), seed
            earned = chain_of(model, actions).totals(gamma)[:-1]
            assert distance(v, earned) <= (bound if gamma == 1 else 2 * TOL / (1 - gamma)), seed


@solver_on_both_targets
@pytest.mark.parametrize("kind", ["sparse", "formula", "dense"])
def test_each_kind_of_world_has_the_same_optimum(kind, way):
    solve = solver("optimum(world, 0.9, tol)", "tol", way, kind)
    for seed in SEEDS[::3]:
        world, (p, r, allowed), chains = case(seed)
        if kind == "dense":
            world = p.astype(float), np.where(allowed, r.astype(float), -np.inf)
        for tol in (1, 1e-9):
            v, _, bound = solve(world, tol)
            assert distance(v[:4], best_totals(chains, 0.9)) <= bound <= tol, seed


@solver_on_both_targets
def test_a_trap_spoils_no_other_state(way):
    world = as_outcomes(*deterministic([[2, 1], [1, 1], [2, 2]], [[-3, -1], [-1, -1], [0, 0]]))
    v, actions, _ = optimum(way)(world, 1, TOL)
    assert (list(v), actions[0]) == ([-3, -np.inf, 0], 0)


@solver_on_both_targets
@pytest.mark.parametrize("side", [4, 9, 20])
def test_actions_that_mirror_each_other_tie(way, side):
    for gamma, tol in itertools.product([0.9, 0.99], [1e-3, 1e-9]):
        actions = optimum(way)(as_outcomes(*slippery(side)), gamma, tol)[1]
        assert list(actions[:: side + 1]) == [1] * (side - 1) + [0]


@solver_on_both_targets
@pytest.mark.parametrize("length", [2, 3, 7])
def test_a_tolerance_finer_than_rounding_ends_on_a_cycle(way, length):
    s, gamma = np.arange(length), Fraction(0.99)
    pay = np.random.default_rng(0).normal(size=length) * 1e6
    world = as_outcomes(*deterministic((s[:, None] + 1) % length, pay[:, None]))
    laps = [sum(gamma**t * Fraction(pay[(i + t) % length]) for t in range(length)) for i in s]
    v, _, bound = optimum(way)(world, 0.99, 1e-300)
    assert distance(v, [x / (1 - gamma**length) for x in laps]) <= bound <= 1e-10 * abs(v).max()


def test_a_batch_may_mix_worlds_and_discounts():
    seeds = [x for x in range(12) if not isinstance(best_totals(case(x)[2]), str)][:3]
    tables = [np.stack(each) for each in zip(*(case(x)[0] for x in seeds), strict=True)]
    v, _, bound = optimum("default")(tables, [[0.5], [1]], TOL)
    for (row, gamma), (column, seed) in itertools.product(enumerate([0.5, 1]), enumerate(seeds)):
        assert distance(v[row, column], best_totals(case(seed)[2], gamma)) <= bound[row, column]


@solver_on_both_targets
def test_published_and_slow_undiscounted_answers(way):
    v, stakes, _ = optimum(way)(as_outcomes(*gambler(0)), 1, 1e-11)
    assert_allclose(v[[25, 50, 51]], [0.16, 0.4, 0.4030984372], atol=1e-10)
    assert stakes[64] == 11
    v, actions, bound = optimum(way)(as_outcomes(*ladders(25, (0.2, 0.7, 0.6))), 1, TOL)
    assert abs(v[25] - 0.7) <= bound <= TOL
    assert actions[25] == 1


@solver_on_both_targets
def test_more_states_than_can_be_solved_directly(way):
    """A fair walk from s lasts s (n − s) steps. Shuffled, its system has no band."""
    n, s = 1500, np.arange(1501)
    for name in (s, np.random.default_rng(0).permutation(s)):
        steps = np.stack([name[np.maximum(s - 1, 0)], name[np.minimum(s + 1, n)]], -1)
        edge = np.stack([s % n == 0] * 2, -1)
        tables = [np.full((n + 1, 2), 0.5), steps, -1.0 * ~edge, edge]
        v, _, bound = optimum(way)([x[name.argsort(), None] for x in tables], 1, 1e-4)
        assert abs(v[name] + s * (n - s)).max() <= bound <= 1e-4


@solver_on_both_targets
@pytest.mark.parametrize("gamma", [0.9, 1])
def test_a_policys_worth_is_within_tol(way, gamma):
    worth = solver("worthOf(world, pol, gamma, tol)", "pol, gamma, tol", way)
    refused = []
    for seed in [1290, *SEEDS[::2]]:
        world, model, _ = case(seed)
        pol = random_policy(seed, model)
        expected = best_totals([chain_of(model, pol)], gamma)
        if isinstance(expected, str):
            with pytest.raises(ValueError, match=r"state \d never ends"):
                worth(world, pol, gamma, TOL)
        else:
            tol = attainable(expected)
            with rarely_refused(refused):
                assert distance(worth(world, pol, gamma, tol), expected) <= tol, seed


@solver_on_both_targets
def test_the_gain_is_within_its_bound(way):
    average = solver("averageOptimum(world, tol)", "tol", way)
    cycle = as_outcomes(*deterministic([[0, 1], [0, 0]], [[1, 0], [3, 3]]))
    gain, bias, actions, _ = average(cycle, 1e-9)
    assert_allclose([gain, *bias, actions[0]], [1.5, 0, 1.5, 1], atol=1e-8)
    refused = []
    for seed in [127, 192, *SEEDS[::2]]:
        world, model, chains = case(seed)
        gains = np.max([each.gains() for each in chains], 0)[:-1]
        if np.ptp(gains) > 2 * TOL:
            with pytest.raises(ValueError, match="depends on the start"):
                average(world, TOL)
            continue
        excuse = (refused, "not found in time") if np.ptp(gains) == 0 else ([], "the gain")
        with rarely_refused(*excuse):
            gain, _, actions, bound = average(world, TOL)
            assert distance([gain] * 4, gains) <= bound <= TOL, seed
            assert distance([gain] * 4, chain_of(model, actions).gains()[:-1]) <= 2 * TOL, seed


@solver_on_both_targets
def test_the_chance_of_reaching_a_goal_is_within_its_bound(way):
    reach = solver("reachOptimum(world, goal, tol)", "goal, tol", way)
    refused = []
    for seed in SEEDS[::2]:
        chance, successor, reward, ends = world = awkward_world(seed)
        goal = np.arange(4) == seed % 5
        won = goal[successor] | goal[:, None, None]
        model = as_fractions(chance, successor, np.where(reward > -np.inf, won, reward), ends | won)
        with rarely_refused(refused):
            chances, actions, bound = reach(world, goal, TOL)
            assert distance(chances, best_totals(every_chain(model))) <= bound <= TOL, seed
            assert distance(chances, chain_of(model, actions).totals()[:-1]) <= bound + 1e-15, seed


@solver_on_both_targets
def test_long_run_shares_are_within_tol(way):
    shares = solver("longRunOf(world, pol, tol)", "pol, tol", way)
    for seed in SEEDS:
        chance, successor, reward, ends = awkward_world(seed)
        world = chance, successor, reward, np.zeros_like(ends)
        model = as_fractions(*world)
        pol = random_policy(seed, model)
        moves = chain_of(model, pol).moves[:-1, :-1]
        if exact.reaches(moves).all(0).any():
            expected = exact.occupancy(moves, exact.fractions([1, 0, 0, 0]), 1)
            assert distance(shares(world, pol, 1e-10), expected) <= 1e-10, seed
        else:
            with pytest.raises(ValueError, match="never reach each other"):
                shares(world, pol, 1e-10)
    halves = shares(as_outcomes(corridor(40), np.zeros((40, 1))), np.ones((40, 1)), 1e-10)
    assert_allclose(halves.reshape(2, -1).sum(1), 0.5)
    with pytest.raises(ValueError, match="can end in state 0"):
        shares(([[[1]]], [[[0]]], [[[0]]], [[[1]]]), [[1]], TOL)


@solver_on_both_targets
def test_backward_induction_in_a_world_that_changes(way):
    call = "horizonOptimum(i ↦ listedWorld(c, t, r + i, e), gamma, horizon, last)"
    plan = solver(call, "gamma, horizon, last", way)
    for seed in SEEDS[:30]:
        world, (p, r, allowed), _ = case(seed)
        p, r, horizon = p[:-1].astype(float), np.where(allowed, r, -np.inf)[:-1], seed % 4
        last = np.array([1, -2, 0.5, -np.inf if seed % 2 else 0])
        v, actions = plan(world, 0.9, horizon, last)
        assert_array_equal(v[horizon], last)
        for t in range(horizon):
            later = (p * np.where(p > 0, np.append(v[t + 1], 0), 0)).sum(-1)
            q = (r + t + 0.9 * later).astype(float)
            assert_allclose([v[t], q[range(4), actions[t]]], [q.max(-1)] * 2, atol=1e-11)
            assert allowed[range(4), actions[t]].all()


COIN = [[[0.2, 0, 0.8], [1, 0, 0]]], [[[0, 9, 0], [0, 0, 0]]], [[[5, 9, 1], [-np.inf, 0, 0]]]
COIN = tuple(map(np.array, (*COIN, [[[1, 0, 0], [0, 0, 0]]])))


@solver_on_both_targets
def test_steps_are_drawn_by_their_chances(way):
    step = solver("(stepOf(world, s, a, seed), uniform(seed))", "s, a, seed", way)
    (successor, reward, ends), draws = step(COIN, 0, 0, np.arange(200))
    assert_array_equal([successor, reward, ends], [0 * draws, 1 + 4 * (draws < 0.2), draws < 0.2])
    for s, a, message in [(1, 0, "no state 1"), (0, 0.5, "action 0.5"), (0, 1, "1 is forbidden")]:
        with pytest.raises(ValueError, match=message):
            step(COIN, s, a, 0)


@solver_on_both_targets
def test_q_learning_finds_the_values_of_a_sure_world(way):
    call = "qLearnedOn(world, q, start, 600, seed, 0.5, i ↦ 1, i ↦ 1 − i / 1000)"
    learn = solver(call, "q, start, seed", way)
    chance, successor, reward, ends = as_outcomes(
        *deterministic([[1, 0], [2, 0], [0, 0]], [[0, -np.inf], [0, 1], [8, -1]])
    )
    ends[2, 0] = True
    q, rewards, done = learn((chance, successor, reward, ends), np.zeros((3, 2)), [1, 0, 0], [1, 2])
    assert_array_equal(q, [[[2, -np.inf], [4, 2], [8, 0]]] * 2)
    assert_array_equal(done, rewards == 8)
    assert (rewards[0] != rewards[1]).any()


@pytest.mark.parametrize("kind", ["listed", "sparse", "formula"])
@pytest.mark.parametrize(
    ("table", "row", "message"),
    [
        (0, [0.7, 0.7], "state 1, action 2 .* sums to 1.4 "),
        (0, [np.nan, 1], "state 1, action 2 .* sums to nan "),
        (0, [1.5, -0.5], "state 1, action 2 .* least entry is -0.5"),
        *((1, [0, bad], "successor of state 1, action 2") for bad in (2, -1, 0.5, np.nan)),
        (2, [0, np.nan], "reward of state 1, action 2 is nan"),
        (2, [0, np.inf], "reward of state 1, action 2 is inf"),
    ],
)
def test_a_bad_world_is_refused(kind, table, row, message):
    world = [np.full((2, 3, 2), x) for x in (0.5, 1.0, 1.0, 0.0)]
    world[table][1, 2] = row
    with pytest.raises(ValueError, match=message):
        solver("optimum(world, 0.9, tol)", "tol", "default", kind)(world, TOL)


@solver_on_both_targets
def test_rows_of_very_different_lengths(way):
    rng = np.random.default_rng(0)
    chance = rng.random((60, 3, 40)) * (np.arange(40) < rng.choice([0, 2, 3, 3, 40], (60, 3, 1)))
    chance[:, 0, 0] = 1
    chance /= np.maximum(chance.sum(-1, keepdims=True), 1e-300)
    successor, reward = rng.integers(60, size=chance.shape), rng.normal(size=chance.shape)
    ends, v = rng.random(chance.shape) < 0.01, np.zeros(60)
    for _ in range(400):
        q = (chance * (reward + 0.9 * ~ends * v[successor])).sum(-1)
        v = np.where(chance.any(-1), q, -np.inf).max(-1)
    solve = solver("optimum(world, 0.9, tol)", "tol", way, "sparse")
    assert_allclose(solve((chance, successor, reward, ends), 1e-9)[0], v, rtol=0, atol=1e-9)


@pytest.mark.parametrize("moves", [(1, 2), (0, 4), (-5, 6)])
def test_leaping_ahead_converges_on_cycles_and_slow_walks(moves):
    rng, shape, s = np.random.default_rng(0), (200, 2, 3), np.arange(200)
    chance, reward = rng.dirichlet(np.ones(3), shape[:2]), rng.random(shape)
    successor = (s[:, None, None] + rng.integers(*moves, shape)) % 200
    v, actions, bound = optimum("default")((chance, successor, reward, 0 * chance), 0.999, 1e-7)
    p = np.einsum("sak,sakt->sat", chance, np.eye(200)[successor])
    r = (chance * reward).sum(-1)
    earned = np.linalg.solve(np.eye(200) - 0.999 * p[s, actions], r[s, actions])
    assert_allclose((r + 0.999 * p @ earned).max(-1), earned, rtol=0, atol=1e-10)
    assert abs(v - earned).max() <= bound + 1e-10 <= 1.01e-7


@pytest.mark.parametrize("kind", ["sparse", pytest.param("listed", marks=SLOW)])
def test_junk_that_never_happens_is_not_read(kind):
    tables, world = KINDS[kind]
    text = f"open Prelude.Worlds\nfn f({tables}) ↦ optimum({world}, 0.5, 1e-9)"
    chance = np.array([[[0.5, 0, 0.5], [np.nan, 1, 0]], [[1, 0, 0], [1, 0, 0]]])
    successor = np.array([[[0, 7, -1], [9, 0, 0]], [[0, 0, 0], [1, 0, 0]]])
    reward = np.array([[[2, np.nan, 4], [0, -np.inf, 0]], [[0, 0, 0], [-1, 0, 0]]])
    given = [chance, successor, reward, successor == -1]
    if kind == "sparse":
        counts = np.array([[3, 2], [1, 1]])
        given = [counts, *(x[np.arange(3) < counts[..., None]] for x in given)]
    assert_allclose(hilbertc.loads(text, checked=True).f(*given)[0], [4, 2])
