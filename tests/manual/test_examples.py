"""The example programs, against known answers and their runners' plain Python loops."""

import importlib
import itertools
import sys
from functools import cache
from unittest import mock

import numpy as np
import pytest
import run_inventory
import run_q_learning
import run_random_walk
import run_sarsa
import run_value_iteration
import run_viterbi
import toy_worlds
from harness import ROOT, assert_same, peak_bytes, stacked

import hilbertc

EXAMPLES = ROOT / "examples"
RUNNERS = sorted(path.stem for path in EXAMPLES.glob("run_*.py"))
BLANK = np.zeros((48, 4))

on_both_targets = pytest.mark.parametrize("target", ["numpy", "numba"])
cliff = cache(toy_worlds.cliff)


@cache
def example(name, target):
    return hilbertc.load(EXAMPLES / f"{name}.hb", target=target)


@on_both_targets
@pytest.mark.parametrize("runner", RUNNERS)
def test_runner_agrees_with_its_plain_loop(runner, target, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [runner, "--target", target])
    importlib.import_module(runner).main()
    assert "A plain Python loop agrees" in capsys.readouterr().out


@on_both_targets
def test_q_learning_finds_the_edge_of_the_cliff(target):
    draws = np.random.default_rng(0).random((20_000, 2))
    q, paid, ended = example("QLearning", target).q_learning(*cliff(), draws, BLANK)
    np.testing.assert_allclose(q[36], [-13, -113, -14, -14], rtol=0, atol=1e-6)
    assert (paid, ended) == (-54_452, 1_083)
    assert not BLANK.any()


def test_no_learner_takes_a_forbidden_action():
    draws, q = np.random.default_rng(0).random((200, 2)), np.tile([0, -np.inf, 0, -np.inf], (48, 1))
    successors, r, ends = cliff()
    world = successors, np.where(q < 0, np.nan, r), ends
    assert example("QLearning", "numpy").q_learning(*world, draws, q)[1] == -200
    assert example("Sarsa", "numpy").sarsa(*world, 36, draws[:, 0], q)[1] == -199
    table = example("models/QTable", "numpy").QTable(48, 4, 0.9)
    player = example("models/Bandit", "numpy").Bandit(4, 1)
    table.Q = q
    player.Train([1, 3], [-np.inf, -np.inf])
    assert set(table.Choice(0, 1, draws[:, 0])) == set(player.Choice(draws[:, 0])) == {0, 2}


@on_both_targets
def test_a_hundred_learners_are_independent(target):
    draws = np.random.default_rng(1).random((100, 301, 2))
    expected = stacked(run_q_learning.by_hand(*cliff(), each, BLANK) for each in draws)
    assert_same(example("QLearning", target).q_learning(*cliff(), draws, BLANK), expected)


@on_both_targets
@pytest.mark.parametrize("steps", [0, 1, 203])
def test_sarsa_in_a_random_world_from_every_start(target, steps):
    rng = np.random.default_rng(2)
    world = rng.integers(7, size=(7, 3)), rng.normal(size=(7, 3)), rng.random((7, 3)) < 0.2
    draws, q = rng.random(steps + 1), rng.normal(size=(7, 3))
    expected = stacked(run_sarsa.by_hand(*world, start, draws, q) for start in range(7))
    assert_same(example("Sarsa", target).sarsa(*world, np.arange(7), draws, q), expected)


@on_both_targets
@pytest.mark.parametrize("states", [1, 2, 19])
def test_random_walk_at_several_rates(target, states):
    rng = np.random.default_rng(3)
    draws, v, rates = rng.random(501), rng.random(states), [0, 0.1, 1]
    expected = [run_random_walk.by_hand(draws, rate, v) for rate in rates]
    assert_same(example("RandomWalk", target).td_values(draws, rates, v), expected)


@on_both_targets
def test_value_iteration_solves_the_small_lake(target):
    p, r = toy_worlds.lake("FrozenLake-v1")
    v, policy, _ = example("ValueIteration", target).solved(p, r, 0.99, 1e-12)
    assert v[0] == pytest.approx(0.542025932, abs=1e-9)
    followed = np.arange(16), policy
    assert_same(v, np.linalg.solve(np.eye(16) - 0.99 * p[followed], r[followed]), rtol=1e-9)


@on_both_targets
def test_each_discount_stops_after_its_own_sweeps(target):
    rng = np.random.default_rng(4)
    p, r, discounts = rng.dirichlet(np.ones(6), (6, 3)), rng.normal(size=(6, 3)), [0, 0.5, 0.95]
    expected = stacked(run_value_iteration.by_hand(p, r, each, 1e-6) for each in discounts)
    assert len(set(expected[2])) == 3
    assert_same(example("ValueIteration", target).solved(p, r, discounts, 1e-6), expected, 1e-12)


@on_both_targets
def test_three_days_of_inventory(target):
    # Hold 1; order 4 and lose 2; order 5 and hold 5.
    cost = 1 + (32 + 3 * 4 + 8 * 2) + (32 + 3 * 5 + 5)
    assert example("Inventory", target).simulated([4, 7, 0], 2, 5) == (cost / 3, 2 / 3)


@on_both_targets
@pytest.mark.parametrize("length", [1, 2, 6])
def test_viterbi_finds_the_best_of_all_paths(target, length):
    rng = np.random.default_rng(5)
    first, moves = np.log(rng.dirichlet(np.ones(3))), np.log(rng.dirichlet(np.ones(3), 3))
    emits, batch = np.log(rng.dirichlet(np.ones(9), 3)), rng.permuted([range(9)] * 4, axis=1)
    moves[0, 1] = -np.inf
    batch = batch[:, :length]
    paths = np.array(list(itertools.product(range(3), repeat=length)))
    prior = first[paths[:, 0]] + moves[paths[:, :-1], paths[:, 1:]].sum(-1)
    scores = np.array([prior + emits[paths, seen].sum(-1) for seen in batch])
    expected = paths[scores.argmax(-1)], scores.max(-1)
    found = example("Viterbi", target).decoded(first, moves, emits, batch[:, None])
    assert_same(tuple(each[:, 0] for each in found), expected, 1e-12)
    assert_same(run_viterbi.by_hand(first, moves, emits, batch[0])[0], expected[0][0])


@pytest.mark.parametrize(("target", "steps"), [("numba", 1_000_000), ("numpy", 8_000)])
def test_learning_takes_constant_memory(target, steps):
    q_learning = example("QLearning", target).q_learning
    draws = np.random.default_rng(6).random((steps, 2))
    short, long = (peak_bytes(q_learning, *cliff(), x, BLANK) for x in (draws[:100], draws))
    assert long < short + 4_000


@on_both_targets
def test_a_million_days_need_no_stack(target):
    # Three days empty a shelf of 30, and the fourth refills it.
    cost, lost = example("Inventory", target).simulated(np.full(1_000_000, 10), 1, 30)
    orders = 333_333
    assert (cost, lost) == ((orders * (32 + 3 * 30 + 20 + 10) + 20) / 1_000_000, 0)


def test_new_sizes_and_layouts_never_recompile():
    inventory = example("Inventory", "numba")
    simulated = inventory.simulated
    demand = run_inventory.workload(600)[0]
    simulated(demand[:5], 8, 30)
    frozen = demand.copy()
    frozen.flags.writeable = False
    nothing_built = mock.patch.dict(vars(inventory), _compile=None, _fetched=None)
    with nothing_built:
        for each in demand[:1], demand, demand[::-3], demand.astype(np.uint8), frozen:
            assert simulated(each, 8.0, 30) == run_inventory.by_hand(each.astype(float), 8, 30)
        assert simulated(demand.reshape(2, 3, 100), 8, 30)[0].shape == (2, 3)
    # An argument with only some of the batch's axes is found another way, which serves all sizes.
    simulated(demand.reshape(2, 2, 150), [7, 8], 30)
    with nothing_built:
        assert simulated(demand.reshape(2, 3, 100), [7, 8, 9], 30)[0].shape == (2, 3)
