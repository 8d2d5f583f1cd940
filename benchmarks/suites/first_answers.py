"""First answers."""

import os
import pickle
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measure import PROGRAMS, ROOT, Row, assert_same, duration, python, table, within
from peers import jobs

import hilbertc

ROUNDS = 3
UNIT = "a unit"
BY_HAND = """
import sys, time
sys.path.insert(0, sys.argv[1])
from peers import jobs
calls = [(jobs.JOBS[job][1], jobs.arguments(job)) for job in sys.argv[2:]]
began = time.perf_counter()
for peer, arguments in calls:
    peer(*arguments)
print(time.perf_counter() - began)
"""


class Call(NamedTuple):
    program: Path
    doorway: str
    arguments: tuple[Any, ...]

    def on_numpy(self) -> Any:
        return getattr(hilbertc.load(self.program), self.doorway)(*self.arguments)


def by_hand(*names: str) -> float:
    """Return how long the first calls of some peers take, with Numba already imported."""
    return min(float(python("-c", BY_HAND, ROOT / "benchmarks", *names)) for _ in range(ROUNDS))


def answered(calls: list[Call], folder: Path) -> tuple[float, list[Any]]:
    """Make some calls in a new process, whose cache is in `folder`."""
    os.environ["HILBERT_CACHE"] = str(folder / "cache")
    (file := folder / "calls.pickle").write_bytes(pickle.dumps([tuple(each) for each in calls]))
    python(ROOT / "benchmarks" / "first_answer.py", file)
    seconds, results = pickle.loads(file.read_bytes())
    return seconds, results


def first_answer(calls: list[Call], folder: Path, expected: list[Any]) -> float:
    """Return the best time from an empty cache. Results are compared with those not None."""
    times = []
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "cache", ignore_errors=True)
        seconds, results = answered(calls, folder)
        for call, result, other in zip(calls, results, expected, strict=True):
            if other is not None:
                assert_same(result, other, call.program.name, 1e-6)
        times.append(seconds)
    return min(times)


def checked_on_numpy(calls: list[Call], folder: Path) -> float:
    return first_answer(calls, folder, [each.on_numpy() for each in calls])


def shop(folder: Path) -> list[Call]:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    (text,) = re.findall(r"(?s)```hilbert file=Shop.hb\n(.*?)```", readme)
    (program := folder / "Shop.hb").write_text(text, encoding="utf-8")
    demand = [0.1, 0.3, 0.3, 0.2, 0.1]
    solved = Call(program, "solved", (demand,))
    return [solved, Call(program, "played", (demand, solved.on_numpy()[1], range(5000)))]


def kalman() -> Call:
    rng = np.random.default_rng(0)
    a, c = 0.6 * np.eye(4) + 0.1 * rng.normal(size=(4, 4)), rng.normal(size=(3, 4))
    arguments = a, c, np.ones(4), np.full(3, 0.5), rng.normal(size=(2000, 3))
    return Call(PROGRAMS / "jobs" / "Kalman.hb", "scored", arguments)


def aiyagari(folder: Path) -> Call:
    program = Path(shutil.copy(PROGRAMS / "jobs" / "Aiyagari.hb", folder))
    labour, p = np.array([0.1, 1]), np.array([[0.9, 0.1], [0.1, 0.9]])
    return Call(program, "equilibrium", (np.linspace(1e-10, 20, 200), labour, p))


def after_edits(call: Call, folder: Path) -> float:
    """Return the best time once the program has been run, and then changed elsewhere."""
    times, (_, expected) = [], answered([call], folder)
    for edit in range(ROUNDS):
        with call.program.open("a", encoding="utf-8") as source:
            source.write(f"\n-- A note.\nfn unrelated{edit}(x) ↦ {edit + 2} · x\n")
        seconds, results = answered([call], folder)
        assert_same(results[0], expected[0], "the edited program")
        times.append(seconds)
    return min(times)


def programs(folder: Path) -> Iterator[Row]:
    unit, economy = by_hand("Hidden"), aiyagari(folder)
    ppo = Call(PROGRAMS / "jobs" / "Ppo.hb", "train", (64, 5, 2.5e-3, 0))
    for case, calls, limit in [
        ("the README's Shop.hb", shop(folder), 3),
        ("Kalman.hb, with its gradient", [kalman()], 6),
        ("Ppo.hb", [ppo], 10),
        ("Aiyagari.hb", [economy], 12),
    ]:
        yield within(case, UNIT, checked_on_numpy(calls, folder), unit, limit)
    yield within("Aiyagari.hb, after an edit", UNIT, after_edits(economy, folder), unit, 2)


def whole_jobs(folder: Path) -> Row:
    calls = [
        Call(PROGRAMS / "jobs" / f"{job}.hb", doorway, jobs.arguments(job))
        for job, (doorway, _) in jobs.JOBS.items()
    ]
    # Thompson's peer has another generator.
    expected = [
        None if job == "Thompson" else peer(*call.arguments)
        for call, (job, (_, peer)) in zip(calls, jobs.JOBS.items(), strict=True)
    ]
    ours = first_answer(calls, folder, expected)
    return within(f"the {len(calls)} jobs", "Numba by hand", ours, by_hand(*jobs.JOBS), 0.5)


def network(layers: int, folder: Path) -> Call:
    """Return a call that trains a network by gradient descent."""
    weights, output = [f"w{at}" for at in range(layers)], "x"
    for each in weights:
        output = f'tanh(einsum("ni,io->no", {output}, {each}))'
    firsts = ", ".join(f"{each} ≔ w / {at + 1}" for at, each in enumerate(weights))
    steps = ", ".join(f"{each} − 0.0001 · derivative(loss, {each})" for each in weights)
    text = f"""fn trained(x: Tensor[B, H], y: Tensor[B, H], w: Tensor[H, H], n) ↦
  loop {firsts} for t < n do let loss ≔ sum(sum(({output} − y)^2)) in ({steps})
"""
    (program := folder / f"Layers{layers}.hb").write_text(text, encoding="utf-8")
    x, y, w = np.split(np.random.default_rng(0).normal(size=(160, 32)), [64, 128])
    return Call(program, "trained", (x, y, w / 6, 50))


def networks(folder: Path) -> Row:
    six, one = (checked_on_numpy([network(layers, folder)], folder) for layers in (6, 1))
    return within("a network of six layers", "one layer", six, one, 8)


def solvers(folder: Path) -> Iterator[Row]:
    """State 0 pays 1, and half the time moves to state 1, which pays nothing for ever."""
    p, r = [[[0.5, 0.5]], [[0, 1]]], [[1], [0]]
    for call, results, gamma in [
        ("policyIterated(p, r, 0.9)", "(v, _)", 0.9),
        ("optimum(denseWorld(p, r), 0.9, 1e-7)", "(v, _, _)", 0.9),
        ("optimum(denseWorld(p, r), 1, 1e-7)", "(v, _, _)", 1),
    ]:
        text = f"open Prelude.Worlds\nfn values(p, r) ↦ let {results} ≔ {call} in v\n"
        (program := folder / "Solver.hb").write_text(text, encoding="utf-8")
        expected = [np.array([1 / (1 - gamma / 2), 0])]
        seconds = first_answer([Call(program, "values", (p, r))], folder, expected)
        yield f"`{call}`", duration(seconds), *[""] * 5


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["HILBERT_CACHE"] = str(folder / "cache")
        return table([*programs(folder), whole_jobs(folder), networks(folder), *solvers(folder)])
