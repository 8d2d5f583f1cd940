"""Every way of compiling a rollout gives the episodes of a plain Python loop, bit for bit."""

from functools import cache

import gymnasium
import numpy as np
import pytest
import worlds
from harness import ROOT, assert_same, doorway, lowered, operations

import hilbertc
from hilbertc.ir import walk

TURNS = 11  # no multiple of any unroll below
OWN = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted((ROOT / "tests" / "rollouts").glob("*.hb"))
}
PROGRAMS = {
    "prelude": "open Prelude.Trajectories\n"
    "fn simulate(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)",
    **OWN,
}
LOGS = {"prelude": "tr", "SmallSteps": "log", "Ascii": "X", "WholeRows": "book"}
DRAWS = {"prelude": "draws", "SmallSteps": "noise", "Ascii": "U", "WholeRows": "luck"}

# The keywords of `loads`. `pinned` is turned into the shapes of the log and the draws.
SETTINGS = {
    "O0": {"optimise": False},
    "default": {},
    "unroll1": {"unroll": 1},
    "unroll2": {"unroll": 2},
    "unroll3": {"unroll": 3},
    "unroll7": {"unroll": 7},
    "full": {"unroll": "full", "pinned": True},
    "pinned": {"pinned": True},
    "pinned-unroll3": {"unroll": 3, "pinned": True},
    "numba": {"target": "numba"},
    "numba-unroll3": {"target": "numba", "unroll": 3},
}
BUILDS = [("prelude", setting) for setting in ["interpreter", *SETTINGS]] + [
    (program, setting)
    for program in OWN
    for setting in ["interpreter", "O0", "default", "unroll1", "unroll7", "pinned", "numba"]
]


def among(*settings):
    builds = [build for build in BUILDS if build[1] in settings]
    return pytest.mark.parametrize(("program", "setting"), builds)


every_build = among("interpreter", *SETTINGS)
compiled_builds = among(*SETTINGS)
tuned_builds = among("default", "numba", "numba-unroll3")
tables = pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])


@cache
def compiled(program, setting, turns):
    options = dict(SETTINGS[setting])
    if options.pop("pinned", False):
        options["shape"] = {LOGS[program]: (turns + 1, 4), DRAWS[program]: (turns, 2)}
    return hilbertc.loads(PROGRAMS[program], name="Test", **options).simulate


def simulate(program, setting, w):
    if setting == "interpreter":
        return doorway(PROGRAMS[program], "simulate", setting)(*w.values())
    turns = w["draws"].shape[-2] if "pinned" in SETTINGS[setting] else None
    return compiled(program, setting, turns)(*w.values())


@cache
def case(change, batch, turns=TURNS, sparse=False, **sizes):
    """Return read-only arguments, and what the plain loop makes of them."""
    rng = np.random.default_rng([turns, sparse, *batch, *change.__name__.encode()])
    w = worlds.world(rng, batch, turns, sparse, **sizes)
    change(rng, w)
    for array in w.values():
        array.flags.writeable = False
    return w, worlds.plain_episodes(*w.values())


def check(program, setting, change, batch, **more):
    w, expected = case(change, batch, **more)
    actual = simulate(program, setting, w)
    assert (actual.dtype, actual.shape) == (np.float64, expected.shape)
    np.testing.assert_array_equal(actual, expected, err_msg=f"{change.__name__} {batch} {more}")


def test_the_plain_loop_on_a_case_worked_by_hand():
    p = [[[0, 0.5, 0.5], [1, 0, 0]], [[0, 0, 1], [0, 0, 1]], [[0.25, 0.75, 0], [0, 0, 1]]]
    r, pol = [[1, 2], [3, 4], [5, 6]], [[0.5, 0.5], [0, 1], [1, 0]]
    episode = worlds.plain_episode(p, r, pol, [[0.4, 0.5], [0.9, 0.3], [0, 0]], np.zeros((4, 4)))
    assert episode == [[0, 0, 1, 2], [2, 0, 5, 1], [1, 1, 4, 2], [2, 0, 0, 0]]


@tables
@every_build
def test_one_episode(program, setting, sparse):
    for change in worlds.CHANGES:
        check(program, setting, change, (), sparse=sparse)


@tables
@pytest.mark.parametrize("batch", [(1,), (5,), (2, 3), (150,)], ids=str)
@compiled_builds
def test_a_batch(program, setting, batch, sparse):
    """A batch of one searches the raw rows, and the others come to prepare the tables."""
    for change in worlds.CHANGES:
        check(program, setting, change, batch, sparse=sparse)


@every_build
def test_each_number_of_turns(program, setting):
    pinned = "pinned" in SETTINGS.get(setting, ())
    for turns in (0, 1, 2) if pinned else (*range(10), 14, 15, 16, 17, 33):
        for batch in [()] if setting == "interpreter" else [(), (9,)]:
            check(program, setting, worlds.log_holds_whole_numbers, batch, turns=turns)


@every_build
def test_narrow_worlds(program, setting):
    for states, actions in [(1, 1), (1, 4), (4, 1), (2, 5), (3, 0)]:
        for batch in [()] if setting == "interpreter" else [(), (40,)]:
            for change in (worlds.ordinary, worlds.everything_at_once):
                check(program, setting, change, batch, states=states, actions=actions)


@compiled_builds
def test_an_empty_batch(program, setting):
    for change in (worlds.ordinary, worlds.start_for_each_episode, worlds.policy_for_each_episode):
        for batch in [(0,), (3, 0)]:
            check(program, setting, change, batch)


def policies_by_draws(rng, w):
    w["pol"] = worlds.distributions(rng, (4, 1, *w["pol"].shape), sparse=False)


def starts_on_one_sequence_of_draws(rng, w):
    w["tr"] = np.zeros((worlds.STATES, *w["tr"].shape))
    w["tr"][:, 0, 0] = np.arange(worlds.STATES)


@compiled_builds
def test_batch_axes_broadcast(program, setting):
    assert case(policies_by_draws, (30,))[1].shape == (4, 30, TURNS + 1, 4)
    check(program, setting, policies_by_draws, (30,))
    check(program, setting, policies_by_draws, ())
    check(program, setting, starts_on_one_sequence_of_draws, ())


@tables
@tuned_builds
def test_long_rows(program, setting, sparse):
    """Rows this long are searched by bisection or from a guide table."""
    for change in worlds.CHANGES:
        if change is not worlds.world_for_each_episode:
            check(program, setting, change, (120,), sparse=sparse, states=70, actions=2)
    check(program, setting, worlds.draws_of_zero_and_one, (120,), states=3, actions=70)


@tables
@tuned_builds
def test_a_batch_that_is_split_into_blocks_and_threads(program, setting, sparse):
    """It repeats 37 episodes in a random order, so each has the plain loop's answer."""
    order = np.random.default_rng(0).integers(37, size=20_011)
    for change in (worlds.ordinary, worlds.policy_for_each_episode, worlds.everything_at_once):
        w, expected = case(change, (37,), turns=21, sparse=sparse)
        many = {name: x[order] if x.shape[0] == 37 else x for name, x in w.items()}
        assert np.array_equal(simulate(program, setting, many), expected[order], equal_nan=True)


@pytest.mark.parametrize("setting", ["default", "unroll1", "unroll7", "numba"])
def test_monte_carlo_on_frozen_lake(setting):
    p = np.zeros((16, 4, 16))
    for s, row in gymnasium.make("FrozenLake-v1").unwrapped.P.items():
        for a, outcomes in row.items():
            for chance, successor, _, _ in outcomes:
                p[s, a, successor] += chance
    pol = np.eye(4)[[0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]]
    draws = np.random.default_rng(0).random((10_000, 100, 2))
    roll = compiled("prelude", setting, None)
    episodes = roll(p, np.zeros((16, 4)), pol, draws, np.zeros((101, 4)))
    assert_same(np.sum(episodes[:, -1, 0] == 15), 7371)


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_one_hot_or_contraction_survives_in_the_loop(program):
    turn = operations(PROGRAMS[program], "simulate", in_loop=True)
    assert turn.count("search") == 2
    assert not {"einsum", "cumulate"} & set(turn)
    # `drawnFrom` counts a row's NaNs only in a call that is too short to check the whole table.
    assert turn.count("count") == turn.count("check") == 2 * (program == "prelude")
    nodes = walk.ordered(lowered(PROGRAMS[program], "simulate").roots)
    assert not [node for node in nodes if node.loops and node.op == "eq" and node.rank]


@pytest.mark.parametrize("setting", ["default", "numba"])
def test_one_long_episode(setting):
    check("prelude", setting, worlds.ordinary, (), turns=20_001)


@pytest.mark.parametrize("program", PROGRAMS)
def test_checked_accepts_a_proper_world_and_changes_no_episode(program):
    w, expected = case(worlds.policy_for_each_episode, (5,))
    checked = hilbertc.loads(PROGRAMS[program], checked=True).simulate
    assert_same(checked(*w.values()), expected)


@pytest.mark.parametrize("setting", ["default", "numba"])
def test_draws_on_and_beside_the_edges_of_a_prepared_table(setting):
    pol = np.array([[0, 1 / 256, 0.25, 0, 0.3, 2**-60, 0.25]])
    edges = np.concatenate([np.arange(257) / 256, pol[0].cumsum(), [-0.0, np.nan]])
    u = np.concatenate([edges, np.nextafter(edges, -1), np.nextafter(edges, 2)])
    world = {"p": np.ones((1, 7, 1)), "r": np.zeros((1, 7)), "pol": pol}
    world |= {"draws": np.stack([u, u], 1), "tr": np.zeros((len(u) + 1, 4))}
    expected = np.minimum((pol.cumsum() <= u[:, None]).sum(1), 6)
    assert np.array_equal(simulate("prelude", setting, world)[:-1, 1], expected)
