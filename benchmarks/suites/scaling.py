"""Cost against size."""

import contextlib
import io
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import EXAMPLES, Function, Row, assert_same, best_seconds, table, under, within
from peers import learners
from peers.rollouts import numba_by_hand, workload

import hilbertc
from hilbertc.cli import main

# What "the same cost" allows for noise and for cache misses.
SLACK = 1.25


def tenfold(small: Function, large: Function) -> tuple[float, float]:
    """Time the large call, and the small one ten at a go, lest only it find a quiet moment."""
    best = best_seconds({"large": large, "small": lambda: [small() for _ in range(10)]})
    return best["large"], best["small"] / 10


def long_episode(target: str) -> Row:
    episode_of = hilbertc.load(EXAMPLES / "Episodes.hb", target=target).episode_of
    calls = {}
    for name, turns in {"short": 10_000, "long": 100_000}.items():
        p, r, pol, draws, tr = workload("lake", 1, turns)
        calls[name] = partial(episode_of, p, r, pol, draws[0], tr)
        assert_same(calls[name](), numba_by_hand(p, r, pol, draws, tr)[0], target)
    case = f"one episode of 100,000 turns, {target}"
    return within(case, "10,000 turns", *tenfold(calls["short"], calls["long"]), 10 * SLACK)


def picked_rows(target: str) -> Iterator[Row]:
    replay_rows = hilbertc.load(EXAMPLES / "Episodes.hb", target=target).replay_rows
    rng = np.random.default_rng(0)
    for dtype in ("float32", "uint8"):
        calls = {}
        for name, length in {"small": 1_000, "large": 1_000_000}.items():
            buffer = rng.integers(256, size=(length, 32), dtype=np.uint8).astype(dtype)
            ids = rng.integers(length, size=256)
            calls[name] = partial(replay_rows, buffer, ids)
            assert_same(calls[name](), buffer[ids], target)
        best = best_seconds(calls)
        case = f"`pickedRows`, 256 of 1,000,000 {dtype} rows, {target}"
        yield within(case, "of 1,000 rows", best["large"], best["small"], SLACK)


def cell_update(target: str, steps: int) -> Row:
    """Q-learning on the cliff, and on the cliff padded with states that are never reached."""
    q_learning = hilbertc.load(EXAMPLES / "QLearning.hb", target=target).q_learning
    *world, draws, q = learners.workload(steps)
    calls = {}
    for name, states in {"small": 48, "large": 100_000}.items():
        successors, r, ends, blank = (np.pad(x, ((0, states - 48), (0, 0))) for x in (*world, q))
        calls[name] = partial(q_learning, successors, r, ends, draws, blank)
        expected = learners.numba_by_hand(successors, r, ends, draws, blank)
        assert_same(calls[name](), expected, target)
    best = {name: seconds / steps for name, seconds in best_seconds(calls).items()}
    case = f"a Q-learning step in a 100,000 × 4 table, {target}"
    return within(case, "in 48 × 4", best["large"], best["small"], SLACK)


def training() -> Row:
    """Show one transition to a model, whose table is small or large."""
    calls = {}
    for name, states in {"small": 48, "large": 1_000_000}.items():
        learner = hilbertc.load(EXAMPLES / "models" / "QTable.hb").QTable(states, 4, 0.9)
        calls[name] = partial(learner.Train, [7], [2], [-1], [8], [False], 0.5)
        calls[name]()
        assert_same(learner.Q[7], [0, 0, -0.5, 0], name)
    best = best_seconds(calls)
    case = "a model's `Train` of one step, in a 1,000,000 × 4 table"
    return within(case, "in 48 × 4", best["large"], best["small"], SLACK)


def many_doorways(count: int) -> tuple[str, float]:
    """Return a program and what its doorway `f0` gives for 2."""
    return "".join(f"fn f{n}(x) ↦ {n + 1} · x + 1\n" for n in range(count)), 3


def long_sum(count: int) -> tuple[str, float]:
    return "fn f0(x) ↦ " + " + ".join(f"{n} · x" for n in range(count)), count * (count - 1)


def compile_time(program: Callable[[int], tuple[str, float]], small: int, noun: str) -> Row:
    """Time the command line's work, formatting included, without starting a process."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        calls = {}
        for name, count in {"small": small, "large": 10 * small}.items():
            text, expected = program(count)
            source = Path(folder, f"{name}.hb")
            source.write_text(text, encoding="utf-8")
            calls[name] = partial(main, [str(source)])
            calls[name]()
            assert_same(runpy.run_path(str(source.with_suffix(".py")))["f0"](2), expected, name)
        best = tenfold(**calls)
    case = f"compiling {10 * small:,} {noun}"
    return within(case, f"{small:,} {noun}", *best, 10 * SLACK)


def refusals() -> Iterator[Row]:
    """Time whole processes that meet a limit."""

    def doubling(step: str) -> str:
        first = 'def f0(x) ≔ require(x > 0, x · x, "not positive")'
        lines = [f"def f{n + 1}(x) ≔ {step.replace('F', f'f{n}')}\n" for n in range(40)]
        return f"{first}\n{''.join(lines)}fn f(x) ↦ f40(x)"

    loop = "def go(0, x) ≔ x\ndef go(k, x) ≔ go(k − 1, x / 2)\nfn f(x) ↦ go(1e9, x)"
    programs = {
        "40 definitions that each nest two calls": doubling("F(F(x))"),
        "40 definitions that each call in both branches": doubling("if x > 1 then F(x) else −F(x)"),
        "100,000 nested brackets": "fn f(x) ↦ " + "(" * 100_000 + "x" + ")" * 100_000,
        "a 10 MB source": "-- " + "x" * 10**7,
        "a billion unrolled turns": loop,
    }
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "Refused.hb")
        words = [sys.executable, "-m", "hilbertc", str(source), "--unroll", "full"]
        for case, text in programs.items():
            source.write_text(text, encoding="utf-8")
            refuse = partial(subprocess.run, words, capture_output=True, encoding="utf-8")
            assert_same(refuse().stderr.startswith("error[H5"), True, case)
            yield under(f"refusing {case}", best_seconds({case: refuse}, rounds=2)[case], 2)


def run() -> str:
    rows = [long_episode("numpy"), long_episode("numba")]
    rows += [*picked_rows("numpy"), *picked_rows("numba")]
    rows += [cell_update("numpy", 10_000), cell_update("numba", 1_000_000), training()]
    rows += [compile_time(many_doorways, 100, "doorways"), compile_time(long_sum, 500, "terms")]
    return table([*rows, *refusals()])
