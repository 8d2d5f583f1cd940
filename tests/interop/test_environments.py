"""`to_gymnasium`, against Gymnasium's own checker, CartPole, wrappers and rule for restarting."""

import copy
import pickle
import runpy
import sys
from functools import cache, partial, wraps
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import vector as wrappers
from harness import ROOT

import hilbertc
from hilbertc.cli import main
from hilbertc.interop import to_gymnasium

# A step from past the end would read outside `prizes`.
CORRIDOR = """
fn reset(seed: Scalar, start ≔ 2) ↦
  let at ≔ floor(start · uniform(seed)) in
  {state ≔ {at, log ≔ (0.5, [0, 0])}, observation ≔ {at, seen ≔ (at > 0, [at, 0])}}

fn step(state: {at: Scalar, log: (Scalar, Tensor[2])}, move: {ahead: Scalar, noise: Tensor[2]},
        seed: Scalar, prizes: Tensor[N]) ↦
  let (last, total) ≔ state.log in
  let at ≔ state.at + move.ahead + (uniform(seed) < 0.3) in
  {state ≔ {log ≔ (argmax(move.noise), total + move.noise), at},
   observation ≔ {at, seen ≔ (at > 0, [at, last + total[1]])},
   reward ≔ prizes[state.at], terminated ≔ at ≥ N}
"""
SEEN = spaces.Dict(
    at=spaces.Discrete(9),
    seen=spaces.Tuple((spaces.Discrete(2), spaces.Box(-99, 99, (2,), np.float32))),
)
MOVES = spaces.Dict(ahead=spaces.Discrete(2), noise=spaces.Box(-1, 1, (2,), np.float32))
NUMBER, COIN = spaces.Box(-9, 9, ()), spaces.Discrete(2)


@cache
def corridor_module(target="numpy"):
    return hilbertc.loads(CORRIDOR, name="Corridor", target=target)


def corridor(num_envs=None, limit=4, target="numpy", **parameters):
    parameters = {"prizes": [1, 2, 3, 4]} | parameters
    return to_gymnasium(corridor_module(target), SEEN, MOVES, num_envs, limit, **parameters)


def poles(num_envs=None, limit=20):
    module = hilbertc.load(ROOT / "benchmarks" / "programs" / "Poles.hb")
    theirs = gymnasium.make("CartPole-v1")
    return to_gymnasium(module, theirs.observation_space, theirs.action_space, num_envs, limit)


def breakout(num_envs=None):
    module = hilbertc.load(ROOT / "examples" / "decisions" / "Breakout.hb")
    screen = spaces.Box(0, 1, (3, 10, 10), np.uint8)
    return to_gymnasium(module, screen, spaces.Discrete(3), num_envs, 60)


def small(step="", reset="{state ≔ 0, observation ≔ 0}", header="state, action, seed", **results):
    results = {"state": "state", "observation": "state", "reward": 0, "terminated": 0} | results
    step = step or "{" + ", ".join(f"{x} ≔ {y}" for x, y in results.items()) + "}"
    return hilbertc.loads(f"fn reset(seed) ↦ {reset}\nfn step({header}) ↦ {step}")


def played(env, seed, steps=30):
    """Return all that an environment gives, with a reset on the way that has no seed."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    log = [env.reset(seed=seed)]
    for t in range(steps):
        log.append(env.reset() if t == steps // 2 else env.step(actions.sample()))
    return copy.deepcopy(log)


@pytest.mark.filterwarnings("error", "ignore:.*infinity", "ignore:.*render modes")
@pytest.mark.parametrize("make", [corridor, poles, breakout])
def test_gymnasium_s_checker_passes(make):
    check_env(make())


@pytest.mark.parametrize("seed", [3, [9, 0, 2**70, 4, 4]])
@pytest.mark.parametrize("make", [corridor, partial(corridor, limit=1), poles, breakout])
def test_a_batch_gives_what_gymnasium_makes_of_single_environments(make, seed):
    ours, theirs = make(5), SyncVectorEnv([make] * 5)
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    found = played(ours, seed, 60)
    assert data_equivalence(found, played(theirs, seed, 60), exact=True)
    assert any(len(each) == 5 and (each[2] | each[3]).any() for each in found)


def test_a_seed_fixes_all_that_follows_on_both_targets():
    env = corridor(6)
    first = played(env, 1)
    assert not data_equivalence(played(env, 7), first)
    assert data_equivalence(played(env, 1), first, exact=True)
    assert data_equivalence(played(corridor(6, target="numba"), 1), first, exact=True)


@pytest.mark.parametrize("count", [None, 3])
def test_environments_with_no_seed_differ(count):
    assert (poles(count).reset()[0] != poles(count).reset()[0]).all()


def test_no_two_steps_or_episodes_share_a_seed():
    module = small(reset="{state ≔ 0, observation ≔ seed}", observation="seed")
    env = to_gymnasium(module, spaces.Box(0, 2**53, (), np.float64), COIN, 50, 3)
    seeds = [each[0] for each in played(env, 0)]
    assert len(np.unique(seeds)) == 31 * 50


def test_the_cart_moves_as_gymnasium_s_does():
    ours, theirs = poles(limit=12), gymnasium.make("CartPole-v1", max_episode_steps=12)
    endings = set()
    for seed, actions in enumerate([[0, 1] * 6, [1] * 12]):
        ours.reset(seed=seed), theirs.reset(seed=seed)
        theirs.unwrapped.state = ours.state
        for action in actions:
            found, expected = ours.step(action), theirs.step(action)
            assert data_equivalence(found, expected)
            if any(found[2:4]):
                endings.add(found[2:4])
                break
    assert endings == {(True, False), (False, True)}


def test_breakout_follows_its_rules():
    env, rng = breakout(), np.random.default_rng(0)
    score = misses = 0
    for seed in range(12):
        screen, _ = env.reset(seed=seed)
        x = int(screen[1, 4].argmax())
        y, dx, dy, paddle, over = 4, {0: 1, 9: -1}[x], 1, 4, False
        bricks = {(row, column) for row in (1, 2, 3) for column in range(10)}
        while not over:
            action = 1 + np.sign(x + dx - paddle) if seed % 2 else rng.integers(3)
            paddle = min(max(paddle + action - 1, 0), 9)
            dx, dy = dx if 0 <= x + dx <= 9 else -dx, dy if y + dy >= 0 else 1
            x, hit = x + dx, (y + dy, x + dx) in bricks
            bricks.discard((y + dy, x))
            y, dy = (y, -dy) if hit or (y + dy == 9 and abs(x - paddle) <= 1) else (y + dy, dy)
            screen, reward, terminated, truncated, _ = env.step(action)
            lit = {(0, *each) for each in bricks} | {(1, y, x), (2, 9, paddle)}
            assert set(map(tuple, np.argwhere(screen))) == lit
            assert (reward, terminated) == (hit, y == 9)
            score, misses, over = score + hit, misses + terminated, terminated or truncated
    assert score > 20 and misses > 2


def test_vector_wrappers_see_what_they_see_of_gymnasium_s_own_batch():
    def wrapped(env):
        env = wrappers.RecordEpisodeStatistics(env)
        return wrappers.NormalizeReward(wrappers.NormalizeObservation(env))

    ours, theirs = wrapped(poles(4)), wrapped(SyncVectorEnv([poles] * 4))
    for found, expected in zip(played(ours, 0, 60), played(theirs, 0, 60), strict=True):
        assert data_equivalence(found[:-1], expected[:-1], exact=True)
    lengths = ours.env.env.length_queue
    assert len(lengths) > 4 and lengths == theirs.env.env.length_queue


def test_each_environment_may_have_its_own_parameters():
    prizes, starts = np.arange(12).reshape(3, 4), [1, 2, 3]
    singles = [partial(corridor, prizes=x, start=y) for x, y in zip(prizes, starts, strict=True)]
    found = played(corridor(3, prizes=prizes, start=starts), 0)
    assert data_equivalence(found, played(SyncVectorEnv(singles), 0), exact=True)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_step_is_one_batched_call(is_wrapped):
    module, batches = small(terminated="uniform(seed) < 0.2"), []

    def step(state, action, seed):
        batches.append(seed.shape)
        return module.step(state, action, seed)

    spy = SimpleNamespace(reset=module.reset, step=wraps(module.step)(step) if is_wrapped else step)
    played(to_gymnasium(spy, NUMBER, COIN, 7), 0, 11)
    assert batches == [(7,)] * 10


def test_a_restart_ignores_its_action():
    module = small(state='require(action = state, 1, "forbidden")', terminated=1)
    env = to_gymnasium(module, NUMBER, COIN, 2)
    env.reset(seed=0)
    assert env.step([0, 0])[2].all()
    assert not env.step([1, 1])[2].any()


def test_results_are_the_caller_s_to_keep_or_change():
    env, expected = poles(8, limit=2), played(poles(8, limit=2), 0, 12)
    env.action_space.seed(0)
    found = [env.reset(seed=0)]
    for t in range(6):
        assert data_equivalence(found[-1], expected[t], exact=True)
        for array in found[-1][:-1]:
            array[...] = 1
        action = env.action_space.sample()
        found.append(env.step(action))
        action[...] = 7
    assert all((array == 1).all() for each in found[:-1] for array in each[:-1])


DRIFT = """
fn reset(seed) ↦ {{state ≔ {0}, observation ≔ 0}}
fn step(state, action, seed, gain ≔ 2) ↦
  let {1} ≔ state in
  let x ≔ gain · x + action in
  {{state ≔ {1}, observation ≔ 0, reward ≔ sum(x), terminated ≔ 0}}
"""


@pytest.mark.parametrize("target", ["numpy", "numba", "cuda"])
@pytest.mark.parametrize(
    "forms",
    [("[1, 2, 3]", "x"), ("{x ≔ [1, 2, 3], n ≔ 0}", "{x, n}"), ("(0, [1, 2, 3])", "(n, x)")],
)
def test_a_state_needs_no_annotation(forms, target):
    module = hilbertc.loads(DRIFT.format(*forms), target=target)
    envs = to_gymnasium(module, NUMBER, COIN, 3)  # as many as a state has entries
    envs.reset()
    assert envs.step([0, 1, 0])[1].tolist() == [12, 15, 12]
    assert pickle.loads(pickle.dumps(envs)).step([1, 1, 0])[1].tolist() == [27, 33, 24]


@pytest.mark.parametrize("count", [None, 2])
@pytest.mark.parametrize(
    ("change", "observations"),
    [
        ("let state.speed += 1 in let state.farAt += state.speed in state", [[102, 2], [105, 3]]),
        ("let state.farAt += 1 in state", [[101, 1], [102, 1]]),
        ("state", [[100, 1], [100, 1]]),
        ("2 · state", [[200, 2], [400, 4]]),
    ],
)
def test_a_state_keeps_the_fields_that_reset_gave_it_in_their_order(change, observations, count):
    text = f"""
fn reset(seed) ↦ let s ≔ {{farAt ≔ 100, speed ≔ 1}} in {{state ≔ s, observation ≔ flattened(s)}}
fn step(state, action, seed) ↦
  let state ≔ {change} in {{state, observation ≔ flattened(state), reward ≔ 0, terminated ≔ 0}}
"""
    env = to_gymnasium(hilbertc.loads(text), spaces.Box(0, 999, (2,)), COIN, count)
    env.reset()
    for expected in observations:
        assert (env.step([0, 1] if count else 0)[0] == expected).all()
    assert list(env.state) == ["far_at", "speed"]


def test_a_step_may_drop_a_field_or_take_only_some():
    text = """
fn reset(seed) ↦ {state ≔ {x ≔ 1, spare ≔ (2, 3)}, observation ≔ 0}
fn step({x}, action, seed) ↦ {state ≔ {x ≔ 2 · x}, observation ≔ x, reward ≔ 0, terminated ≔ x = 4}
"""
    envs = to_gymnasium(hilbertc.loads(text), NUMBER, COIN, 2)
    envs.reset()
    assert [envs.step([0, 1])[0][0] for _ in range(6)] == [1, 2, 4, 0, 1, 2]


@pytest.mark.parametrize(
    ("first", "head", "change", "keys"),
    [
        ("{S ≔ 1, goal ≔ 5}", "s, a", "let s.S += a.go in s", ["go"]),
        ("{S ≔ 1, goal ≔ 5}", "s, a", "let s.S += a.go in s", ["go", "fire-button"]),
        ("{S ≔ 1, goal ≔ 5}", "s, a", "let s.S += a.go in s", ["go", "fireButton"]),
        ("{S ≔ 1, goal ≔ 5}", "s, a", "let s.S += a.go in s", ["go", "in"]),
        ("{S ≔ 1, goal ≔ 5}", "s, {go -- (ahead)\n}", "let s.S += go in s", ["go", "fire"]),
        ("{S ≔ 1, Goal ≔ 5}", "s, a", "s + {S ≔ a.go, Goal ≔ 0}", ["go"]),
    ],
)
def test_no_field_is_lost_for_its_name_or_for_the_form_of_the_action(first, head, change, keys):
    text = f"""
fn reset(seed) ↦ {{state ≔ {first}, observation ≔ 0}}
fn step({head}, seed) ↦ {{state ≔ {change}, observation ≔ 0, reward ≔ 0, terminated ≔ 0}}
"""
    env = to_gymnasium(hilbertc.loads(text), NUMBER, spaces.Dict(dict.fromkeys(keys, COIN)))
    env.reset()
    env.step(dict.fromkeys(keys, 1))
    assert env.state == {"s": 2, "goal": 5}


def test_a_state_that_step_cannot_take_whole_is_refused():
    text = """
fn reset(seed) ↦ {state ≔ {x ≔ 1, goal ≔ 5}, observation ≔ 0}
fn step(s, a, seed) ↦
  {state ≔ if a then {x ≔ 0} else s, observation ≔ 0, reward ≔ 0, terminated ≔ 0}
"""
    env = to_gymnasium(hilbertc.loads(text), NUMBER, COIN)
    env.reset()
    with pytest.raises(ValueError, match="`step` cannot take state.x, state.goal"):
        env.step(0)


def test_a_default_that_reads_the_seed_hides_no_rank():
    text = """
fn reset(seed) ↦ {{state ≔ 0, observation ≔ 0}}
fn step(s, a, seed, luck ≔ uniform(seed)) ↦
  {{state ≔ s + luck, observation ≔ 0, reward ≔ {}, terminated ≔ 0}}
"""
    envs = to_gymnasium(hilbertc.loads(text.format("sum(a · [1, 10, 100])")), NUMBER, COIN, 3)
    envs.reset()
    assert envs.step([1, 1, 0])[1].tolist() == [111, 111, 0]
    envs = to_gymnasium(hilbertc.loads(text.format("sum(a)")), NUMBER, COIN, 3)
    envs.reset()
    with pytest.raises(ValueError, match="takes `a` to have rank 1"):
        envs.step([1, 1, 0])


def test_a_state_may_be_set_from_lists_with_a_row_for_each_environment():
    envs = corridor(2)
    envs.reset(seed=0)
    envs.state = envs.state | {"at": [3, 0]}
    assert envs.step({"ahead": [1, 0], "noise": np.zeros((2, 2))})[1].tolist() == [4, 1]
    with pytest.raises(ValueError, match=r"`state.at` must have a row for each of the 2"):
        envs.state = envs.state | {"at": 3}


def test_a_state_that_was_read_is_never_overwritten():
    text = """
fn reset(seed) ↦ {state ≔ 0, observation ≔ 0}
fn step(x, action, seed) ↦ {state ≔ x + 1, observation ≔ 0, reward ≔ 0, terminated ≔ x = 1}
"""
    envs, states = to_gymnasium(hilbertc.loads(text), NUMBER, COIN, 2), []
    envs.reset()
    for _ in range(5):
        envs.step([0, 1])
        states.append(envs.state)
    assert [state[0] for state in states] == [1, 2, 0, 1, 2]


def test_a_file_that_has_changed_keeps_the_rules_that_were_loaded(tmp_path):
    path, text = tmp_path / "Drift.hb", DRIFT.format("[1, 2, 3]", "x")
    path.write_text(text, encoding="utf-8")
    envs = to_gymnasium(hilbertc.load(path), NUMBER, COIN, 3)
    path.write_text(text.replace("gain · x", "x"), encoding="utf-8")
    envs.reset()
    assert envs.step([0, 1, 0])[1].tolist() == [12, 15, 12]


def test_an_imported_module_needs_neither_annotations_nor_its_sources(tmp_path):
    source, opened = tmp_path / "Drift.hb", tmp_path / "lib" / "Shared" / "Pay.hb"
    opened.parent.mkdir(parents=True)
    opened.write_text('-- \'"""\\ {{ text }}\ndef paid(x) ≔ 10 · sum(x)', encoding="utf-8")
    text = DRIFT.format("[1, 2, 3]", "x").replace("sum(x)", "paid(x)")
    source.write_text(f"open Shared.Pay{text}", encoding="utf-8")
    assert main([str(source), "-I", str(tmp_path / "lib")]) == 0
    source.unlink()
    opened.unlink()
    envs = to_gymnasium(SimpleNamespace(**runpy.run_path(tmp_path / "drift.py")), NUMBER, COIN, 3)
    envs.reset()
    assert envs.step([0, 1, 0])[1].tolist() == [120, 150, 120]


@pytest.mark.parametrize("count", [None, 3])
def test_a_state_and_a_parameter_that_look_like_numbers_keep_their_axes(count):
    start = "{state ≔ [1, 2], observation ≔ [1, 2]}"
    moved = "state + action · wind"
    module = small("", start, "state, action, seed, wind", state=moved, observation=moved)
    env = to_gymnasium(module, spaces.Box(0, 99, (2,)), COIN, count, wind=[10, 20])
    env.reset()
    found = env.step([1, 0, 1] if count else 1)[0].tolist()
    assert found == ([[11, 22], [1, 2], [11, 22]] if count else [11, 22])


def test_a_table_with_a_row_for_each_environment_must_be_annotated():
    module = small(header="state, action, seed, walls", state="walls")
    envs = to_gymnasium(module, NUMBER, COIN, 2, walls=np.eye(2))
    envs.reset()
    with pytest.raises(ValueError, match="could be its own or the environments'; annotate"):
        envs.step([0, 1])


def test_an_action_is_not_taken_for_a_vector():
    envs = to_gymnasium(small(reward="sum(action · [1, 2])"), NUMBER, COIN, 2)
    envs.reset()
    assert envs.step([0, 1])[1].tolist() == [0, 3]


def test_a_wrapped_doorway_is_not_replaced():
    module = hilbertc.loads(DRIFT.format("[1, 2, 3]", "x"))
    wrapped = wraps(module.step)(lambda *given: module.step(*given))
    envs = to_gymnasium(SimpleNamespace(reset=module.reset, step=wrapped), NUMBER, COIN, 3)
    envs.reset()
    with pytest.raises(ValueError, match=r"annotate it as `Tensor\[3\]`"):
        envs.step([0, 1, 0])


def test_a_pinned_part_must_exist():
    with pytest.raises(hilbertc.CompileError, match="`state.y`, which is no tensor"):
        hilbertc.loads(DRIFT.format("{x ≔ [1]}", "{x}"), shape="step.state.y=1")


@pytest.mark.parametrize("count", [None, 3])
def test_a_copy_carries_on_alike(count):
    env = corridor(count)
    played(env, 0, 5)
    action = env.action_space.sample()
    other = pickle.loads(pickle.dumps(env))
    assert data_equivalence([other.step(action), other.reset()], [env.step(action), env.reset()])


@pytest.mark.parametrize(
    ("count", "space", "action", "message"),
    [
        (None, COIN, 2, r"`action` is 2, which is not in Discrete\(2\)"),
        (None, COIN, 0.5, "is 0.5, which"),
        (None, COIN, [1], r"shape \(\).* has shape \(1,\)"),
        (None, COIN, "left", "is a str"),
        (None, spaces.Discrete(2, start=1), 0, "is 0, which"),
        (3, COIN, [0, -1, 1], r"is -1 at \[1\]"),
        (3, COIN, [0, 1, np.nan], r"is nan at \[2\]"),
        (3, COIN, 1, r"shape \(3,\)"),
        (None, spaces.MultiDiscrete([5, 2]), [4, 2], r"is 2 at \[1\]"),
        (None, spaces.MultiBinary(2), [2, 0], r"is 2 at \[0\]"),
        (None, MOVES, {"ahead": 1}, r"fields \['ahead', 'noise'\].* has \['ahead'\]"),
        (None, spaces.Tuple([COIN, COIN]), (1, 3), r"`action\[1\]` is 3"),
        (None, spaces.Tuple([COIN, COIN]), (1,), "a tuple of 2"),
    ],
)
def test_an_action_outside_its_space_is_refused(count, space, action, message):
    env = to_gymnasium(small(), NUMBER, space, count)
    env.reset()
    with pytest.raises(ValueError, match=message):
        env.step(action)


@pytest.mark.parametrize(
    ("program", "space", "message"),
    [
        ({"observation": 0.5}, COIN, "is 0.5 at .* int64 of its space cannot hold"),
        ({"observation": 256}, spaces.Box(0, 255, (), np.uint8), "is 256.0 at"),
        ({"observation": [1, 2]}, NUMBER, r"shape \(2,\).* has shape \(2, 2\)"),
        ({"observation": "{x ≔ 1}"}, NUMBER, "is a dict"),
        ({"reward": [1, 2]}, NUMBER, "one number as `reward`"),
        ({"state": [1, 2]}, NUMBER, "states of the same shapes"),
        ({"state": "{x ≔ 1}"}, NUMBER, "states of the same shapes"),
        ({"reward": "action[0]"}, NUMBER, "`action` to have rank 1.* as `Scalar`"),
        ({"reset": "{state ≔ [0, 0], observation ≔ 0}"}, NUMBER, r"has shape \(2, 2\)"),
        ({"step": "(state, state, 0, 0)"}, NUMBER, "must give the record {state, observation, r"),
        ({"reset": "{state ≔ 0, obs ≔ 0}"}, NUMBER, "but gives {state, obs}"),
        ({"header": "state, action, gravity"}, NUMBER, r"expected `fn step\(state, action, seed"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(program, space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        env = to_gymnasium(small(**program), space, COIN, 2)
        env.reset()
        env.step([0, 1])


def test_other_mistakes_are_named():
    for make, message in [
        (lambda: corridor(strat=1), "`strat` after its seed; did you mean `start`"),
        (lambda: corridor(0), "`num_envs` must be an integer from 1"),
        (lambda: corridor(limit=2.5), "`max_episode_steps` must be"),
        (lambda: to_gymnasium(np, SEEN, MOVES), "expected a compiled module with `fn reset"),
        (lambda: to_gymnasium(small(), spaces.Text(3), COIN), "must be a Box"),
        (lambda: corridor().reset(options={"low": 0}), "takes no options"),
        (lambda: corridor(2).reset(seed=[1]), "or a list of 2"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            make()
    for env in corridor(), corridor(2):
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(env.action_space.sample())


def test_a_missing_gymnasium_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "hilbertc.interop.environments.dynamics", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[gymnasium\]"'):
        to_gymnasium(small(), NUMBER, COIN)
