"""Costs that must not grow faster than the work.

Each case is timed at a small size and a large one, and may grow by half as much again as is fair.
"""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from measure import PROGRAMS, Function, Row, assert_same, best_seconds, table, within

import hilbertc

TURNS = 2000
SLACK = 1.5


def seconds(doorway: str, target: str, expected: Any, *args: Any) -> float:
    function = getattr(hilbertc.load(PROGRAMS / "Cliffs.hb", target=target), doorway)
    assert_same(function(*args), expected, doorway, 1e-9)
    return best_seconds({"": function}, *args)[""]


def first_seconds(function: Function, *args: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - began, result


def tiles(rows: int) -> float:
    rng = np.random.default_rng(0)
    ids, steps = rng.integers(rows, size=(TURNS, 8)), rng.random(TURNS)
    expected = np.zeros((rows, 3))
    np.add.at(expected[:, 1], ids, steps[:, None])
    return seconds("tiles", "numba", expected, np.zeros((rows, 3)), ids, steps)


def loop_in_a_branch(entries: int) -> float:
    expected = np.zeros(entries)
    for k in range(TURNS, 0, -1):
        expected[k + 2], expected[k + 1] = 2, 1
    return seconds("branched", "numpy", expected, np.zeros(entries), np.ones(TURNS + 1))


def pushed(states: int) -> float:
    to = np.random.default_rng(0).integers(states, size=(states, 10))
    first = mass = np.ones(to.shape)
    for _ in range(TURNS):
        mass, before = np.zeros(to.shape), mass
        np.add.at(mass, (to, np.arange(10)), before)
    return seconds("pushed", "numba", mass, first, to, np.eye(10))


def branches(count: int) -> float:
    lets = "".join(
        f" let v ≔ if v[{i % 5}] > k then cumulate(v) / 9 else v + {i} in\n" for i in range(count)
    )
    text = f"def g(0, v) ≔ v\ndef g(k, v) ≔\n{lets} g(k − 1, v)\nfn f(k, x: Tensor[N]) ↦ g(k, x)"
    v = np.arange(7.0)
    taken, result = first_seconds(hilbertc.loads(text, target="numba").f, 3, v)
    for k in (3, 2, 1):
        for i in range(count):
            v = v.cumsum() / 9 if v[i % 5] > k else v + i
    assert_same(result, v, "branches", 1e-9)
    return taken


def carried(count: int) -> float:
    names = [f"a{i}" for i in range(count)]
    listed, shifted = ", ".join(names), ", ".join(f"{name} + 1" for name in names[1:])
    text = (
        f"def g(0, {listed}) ≔ {' + '.join(names)}\n"
        f"def g(k, {listed}) ≔ g(k − 1, {shifted}, a0 · 2)\n"
        f"fn f(k) ↦ g(k{', 0' * count})"
    )
    taken, module = first_seconds(hilbertc.loads, text)
    assert module.f(1) == count - 1
    return taken


def growth(case: str, cost: Callable[[int], float], small: int, large: int, fair: float) -> Row:
    cost(small + 1)  # so that neither size pays for importing and warming the compilers
    return within(case.format(f"{large:,}"), f"{small:,}", cost(large), cost(small), SLACK * fair)


def run() -> str:
    os.environ["HILBERT_CACHE"] = os.devnull  # two cases time the compilers
    rows = [
        growth("changing 8 of {} rows a turn, numba", tiles, 400, 4000, 1),
        growth("a loop in a branch, on {} entries, numpy", loop_in_a_branch, 4000, 200_000, 1),
        growth("pushing a distribution on {} states, numba", pushed, 8, 80, 10),
        growth("first call of a loop with {} tensor branches, numba", branches, 5, 20, 4),
        growth("compiling a loop that carries {} values", carried, 30, 300, 10),
    ]
    return table(rows)
