"""`from_gymnasium` on the real environments, and their known values."""

import subprocess
import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from harness import ROOT, doorway
from numpy.testing import assert_allclose, assert_array_equal
from processes import as_dense, decisions, outcomes, solver_on_both_targets

from hilbertc.interop import from_gymnasium

ENVIRONMENTS = [
    *(
        ("FrozenLake-v1", {"map_name": size, "is_slippery": x})
        for size in ("4x4", "8x8")
        for x in (0, 1)
    ),
    *(("CliffWalking-v1", {"is_slippery": x}) for x in (False, True)),
    *(("Taxi-v4", {"is_rainy": x}) for x in (False, True)),
]
LAKE_POLICY = np.eye(4)[[0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]]


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
def test_the_tables_are_the_environments(name, options):
    env = gymnasium.make(name, **options)
    world, table = from_gymnasium(env), env.unwrapped.P
    assert [x.dtype for x in world] == [np.float64, np.int64, np.float64, bool]
    assert_array_equal(world.start, env.unwrapped.initial_state_distrib)
    rows = np.stack([*world], -1)
    for s, a in np.ndindex(rows.shape[:2]):
        assert_array_equal(rows[s, a, : len(table[s][a])], table[s][a])
        assert not rows[s, a, len(table[s][a]) :].any()
    for ours, expected in zip(world.dense(), as_dense(*world), strict=True):
        assert_array_equal(ours, expected)


@solver_on_both_targets
@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_lists_and_dense_tables_give_one_answer(way, name, options, gamma):
    world = from_gymnasium(gymnasium.make(name, **options))
    p, r = world.dense()
    v, actions, _ = outcomes("solvedOutcomes", way)(*world, gamma, 1e-11)
    exact, best = decisions("policyIterated", way)(p, r, gamma)
    assert_allclose([*v, 0], exact, rtol=0, atol=1e-7)
    for chosen in ([*actions, 0], best):
        earned = decisions("evaluated", way)(p, r, np.eye(r.shape[1])[chosen], gamma)
        assert_allclose(earned, exact, rtol=0, atol=1e-7)


@solver_on_both_targets
@pytest.mark.parametrize(
    ("name", "discounted", "undiscounted", "never_ending"),
    [
        ("FrozenLake-v1", 0.542025932, 0.823529412, 0.542025932),
        ("CliffWalking-v1", -12.247897700, -13, -100),
        ("Taxi-v4", 6.327464315, 7.93, 835.040515),
    ],
)
def test_known_values(way, name, discounted, undiscounted, never_ending):
    world, solve = from_gymnasium(gymnasium.make(name)), outcomes("solvedOutcomes", way)
    for gamma, expected in ((0.99, discounted), (1, undiscounted)):
        assert world.start @ solve(*world, gamma, 1e-11)[0] == pytest.approx(expected, abs=2e-9)
        v = decisions("valueIterated", way)(*world.dense(), gamma, 1e-10)[0]
        assert world.start @ v[:-1] == pytest.approx(expected, abs=2e-9)
    v = solve(*[*world][:3], 0 * world.ends, 0.99, 1e-8)[0]
    assert world.start @ v == pytest.approx(never_ending, abs=1e-6)


@solver_on_both_targets
def test_monte_carlo_on_the_lake(way):
    world = from_gymnasium(gymnasium.make("FrozenLake-v1"))
    draws = np.random.default_rng(0).random((10_000, 100, 2))
    p, r = (x[:16] for x in as_dense(*[*world][:3], 0 * world.ends))
    rollout = doorway((ROOT / "examples/Episodes.hb").read_text(encoding="utf-8"), "episodeOf", way)
    episodes = rollout(p[..., :16], r, LAKE_POLICY, draws, np.zeros((101, 4)))
    assert np.sum(episodes[:, -1, 0] == 15) == 7371
    only = np.where(LAKE_POLICY, r, -np.inf)
    chance = decisions("plannedFor", way)(p[..., :16], only, 1, 100)[0][0, 0]
    assert chance == pytest.approx(0.740164898, abs=1e-9)
    returns = outcomes("returnFrom", way)(*world, LAKE_POLICY, draws, 0, 1)
    assert abs(returns.mean() - chance) < 3 * returns.std() / 100


def test_the_solved_policy_earns_its_value_in_gymnasium():
    env = gymnasium.make("Taxi-v4")
    v, actions, _ = outcomes("solvedOutcomes", "default")(*from_gymnasium(env), 1, 1e-9)
    for seed in range(20):
        s, _ = env.reset(seed=seed)
        owed, terminated, truncated = v[s], False, False
        while not (terminated or truncated):
            s, reward, terminated, truncated, _ = env.step(actions[s])
            owed -= reward
        assert (owed, terminated) == (0, True)


def test_a_repeated_successor_and_an_end_that_does_not_absorb():
    table = [[[(0.25, 1, 4, False), (0.5, 1, -4, False), (0.25, 0, 8, True)]], [[(1, 0, 0, False)]]]
    world = from_gymnasium(SimpleNamespace(P=table))
    p, r = world.dense()
    assert_array_equal(p[:, 0], [[0, 0.75, 0.25], [1, 0, 0], [0, 0, 1]])
    assert_array_equal(r[:, 0], [1, 0, 0])
    assert_array_equal(world.start, [0.5, 0.5])


def test_a_bare_table_with_named_states_and_uneven_actions():
    table = {
        (0, 0): {"go": [(0.5, (0, 1), 1, False), (0.5, -1, 2, True)]},
        (0, 1): {"wait": [(1, (0, 1), -1, False)], "go": [(1, (1, 1), 4, False)]},
        (1, 1): {},
    }
    world = from_gymnasium(table)
    assert (world.states, world.actions) == (list(table), ["go", "wait"])
    assert_array_equal(world.sparse()[0], [[2, 0], [1, 1], [1, 1]])
    assert_allclose(outcomes("solvedOutcomes", "default")(*world, 0.5, 1e-9)[0], [2.5, 4, 0])


def test_a_table_and_a_start_that_only_a_wrapper_has():
    inner = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    inner.P, inner.isd = {1: {0: [(1, 0, 5, True)]}, 0: {0: [(1, 1, 0, False)]}}, [0, 1]
    world = from_gymnasium(gymnasium.Wrapper(inner))
    assert (world.states, list(world.start), list(world.reward.flat)) == ([0, 1], [0, 1], [0, 5])


def test_series_are_read_by_their_labels():
    table = {"a": pd.Series({1: [(1, "b", 5, False)], 0: [(1, "a", 3, False)]}), "b": {}}
    for start in ({"b": 0.75, "a": 0.25}, {"B": 0.75, "A": 0.25}):
        world = from_gymnasium(SimpleNamespace(P=pd.Series(table), isd=pd.Series(start)))
        assert (list(world.start), list(world.reward[0, :, 0])) == ([0.25, 0.75], [3, 5])
    with pytest.raises(ValueError, match="has the label 'c'"):
        from_gymnasium(SimpleNamespace(P=table, isd=pd.Series({"a": 0.5, "c": 0.5})))


def test_a_reward_in_the_place_of_terminated_is_refused():
    with pytest.raises(ValueError, match="terminated is true or false"):
        from_gymnasium([[[(1, 0, False, -1)]]])


def test_a_masked_start_is_refused():
    env = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    env.P, env.isd = [[[(1, 0, 0, True)]]], np.ma.masked_equal([1], 1)
    with pytest.raises(ValueError, match="`isd` has masked entries"):
        from_gymnasium(env)


def test_chances_that_do_not_sum_to_one_are_named():
    with pytest.raises(ValueError, match=r"state \(0, 1\), action 'go' sum to 0.5"):
        from_gymnasium({(0, 1): {"go": [(0.5, (0, 1), 0, False)]}})


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1"])
def test_an_environment_with_no_table_is_refused(name):
    with pytest.raises(TypeError, match=f"{name[:-3]}Env has no transition table"):
        from_gymnasium(gymnasium.make(name))


def test_a_table_that_omits_part_of_the_environment_is_refused():
    with pytest.raises(ValueError, match="fickle"):
        from_gymnasium(gymnasium.make("Taxi-v4", fickle_passenger=True))


class Costly(gymnasium.Wrapper):
    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, reward - 1, *rest


@pytest.mark.parametrize(
    "wrapped",
    [
        Costly,
        lambda env: gymnasium.wrappers.TransformReward(env, abs),
        lambda env: gymnasium.wrappers.TimeLimit(gymnasium.wrappers.StickyAction(env, 0.5), 9),
    ],
)
def test_a_wrapper_that_the_table_leaves_out_is_refused(wrapped):
    lake = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))
    with pytest.raises(ValueError, match="may change rewards or actions"):
        from_gymnasium(wrapped(lake))
    assert_array_equal(from_gymnasium(wrapped(lake).unwrapped).reward, from_gymnasium(lake).reward)


@pytest.mark.parametrize(
    "table", [3, {}, {1: {0: []}}, [[]], [[[]]], [[[(1, 0, 0)]]], [[[(1, 1, 0, False)]]]]
)
def test_a_malformed_table_is_refused(table):
    with pytest.raises(ValueError, match="from_gymnasium: SimpleNamespace's P"):
        from_gymnasium(SimpleNamespace(P=table))


def test_importing_loads_neither_the_compiler_nor_gymnasium():
    code = "import sys, hilbertc.interop; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split())
    assert "hilbertc.interop.gymnasium" in loaded
    assert not loaded & {
        "gymnasium",
        "pandas",
        "scipy",
        "lark",
        "jinja2",
        "numba",
        "hilbertc.pipeline",
    }
