"""Solving worlds, and importing them."""

import io
import itertools
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from measure import (
    EXAMPLES,
    PROGRAMS,
    Row,
    best_seconds,
    duration,
    faster,
    peak_bytes,
    python,
    size,
    table,
    under,
    within,
)
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix
from scipy.stats import gamma as gamma_law

import hilbertc
from hilbertc.interop import from_table
from suites.solvers import PEERS, TARGETS, TOL, dense, timed

SHOP = (EXAMPLES / "decisions" / "Perishable.hb").read_text(encoding="utf-8")
SWEEP = """
fn swept(demand, place, n: Scalar, v) ↦ horizonOptimum(t ↦ shop(demand, place, n), 0.99, 1, v)
"""
FIRST_CALL = """
import os, sys, time
os.environ["HILBERT_CACHE"] = sys.argv[1]
import hilbertc
began = time.perf_counter()
f = hilbertc.loads("open Prelude.Worlds\\nfn f(p, r, gamma) => " + sys.argv[2], target="numba").f
loaded = time.perf_counter()
assert abs(f([[[0.5, 0.5]], [[0, 1]]], [[1], [0]], 0.9)[0][0] - 1 / 0.55) < 1e-6
print(loaded - began, time.perf_counter() - loaded)
"""


@cache
def compiled(target: str) -> ModuleType:
    return hilbertc.load(PROGRAMS / "Worlds.hb", target=target)


def lists(local: bool, widest: int = 3, states: int = 20_000, actions: int = 4) -> tuple[Any, ...]:
    """Return a sparse world with three outcomes an action, and `widest` for one action."""
    rng, counts = np.random.default_rng(0), np.full((states, actions), 3)
    counts[states // 2, 0] = widest
    pair = np.arange(counts.size).repeat(counts.ravel())
    weight = rng.exponential(size=len(pair))
    moves = rng.integers(-5, 6, len(pair)) if local else rng.integers(states, size=len(pair))
    successor = (pair // actions + moves) % states
    successor[counts.ravel()[pair] > 3] = rng.integers(states, size=widest * (widest > 3))
    chance, reward = weight / np.bincount(pair, weight)[pair], rng.random(len(pair))
    return counts, chance, successor, reward, np.zeros(len(pair), bool)


def peer_of(world: tuple[Any, ...], gamma: float) -> Any:
    counts, chance, successor, reward, _ = world
    pairs = np.arange(counts.size)
    pair = pairs.repeat(counts.ravel())
    p = csr_matrix((chance, (pair, successor)), shape=(counts.size, len(counts)))
    r = np.bincount(pair, chance * reward)
    return DiscreteDP(r, p, gamma, *np.divmod(pairs, counts.shape[1]))


def against_peer(case: str, doorway: str, args: Any, peer: Any, *goals: float) -> Iterator[Row]:
    solvers = {x: partial(getattr(compiled(x), doorway), *args, peer.beta, TOL) for x in TARGETS}
    best = timed(dict(solvers), peer, "mpi")
    for target, goal in zip(TARGETS, goals, strict=True):
        yield faster(f"`optimum`, {case}, {target}", PEERS["mpi"], best[target], best["mpi"], goal)


def solver_rows() -> Iterator[Row]:
    for widest, local, gamma in itertools.product((3, 500), (False, True), (0.95, 0.99)):
        world = lists(local, widest)
        case = f"{'local' if local else 'random'}, gamma {gamma}"
        case += f", one row of {widest}" if widest > 3 else ""
        yield from against_peer(case, "sparse", world, peer_of(world, gamma), 0.7, 1.5)
    for case, reach, goal in (("dense, random", 1000, 0.8), ("dense, slowly mixing", 2, 1)):
        p, r = dense(reach)
        yield from against_peer(case, "dense", (p, r), DiscreteDP(r, p, 0.95), goal, goal)


def perishable_rows(n: int = 11) -> Iterator[Row]:
    demand = np.diff(gamma_law(4).cdf([*np.arange(101) - 0.5, np.inf]))
    for target in TARGETS:
        shop = hilbertc.loads(SHOP + SWEEP, target=target)
        sweeps = {
            str(ages): partial(shop.swept, demand, n ** np.arange(ages), n, np.zeros(n**ages))
            for ages in (4, 5)
        }
        best = best_seconds(sweeps, rounds=2)
        case = f"perishable stock, 161,051 states, {target}"
        yield within(f"{case}, a sweep", "11 sweeps of 14,641", best["5"], n * best["4"], 1.5)
        # Memory is at its peak from the first round, so NumPy is spared all but a few.
        tol = TOL if target == "numba" else 1000
        peak = peak_bytes(shop.solved, demand, n ** np.arange(5), n, tol)
        yield within(f"{case}, solved to {tol:g}", "the limit", peak, 100e6, 1, size)


def import_row() -> Row:
    counts, chance, successor, reward, _ = lists(False, states=83_334)
    state, action = np.divmod(np.arange(counts.size).repeat(3), 4)
    columns = {"state": state, "action": action, "successor": successor}
    text = pd.DataFrame(columns | {"chance": chance, "reward": reward}).sample(frac=1).to_csv()
    frame = pd.read_csv(io.StringIO(text))
    read = from_table(frame).sparse()
    np.testing.assert_allclose(read[1] @ (read[2] + read[3]), chance @ (successor + reward))
    best = best_seconds(
        {"ours": lambda: from_table(frame), "theirs": lambda: pd.read_csv(io.StringIO(text))}
    )
    return within(
        "`from_table`, 10⁶ shuffled rows", "`read_csv`", best["ours"], best["theirs"], 1.5
    )


def first_call_rows() -> Iterator[Row]:
    for call, limit in [
        ("policyIterated(p, r, gamma)", 5),
        ("optimum(denseWorld(p, r), 0.9, 1e-6)", None),
        ("optimum(denseWorld(p, r), gamma, 1e-6)", None),
    ]:
        with tempfile.TemporaryDirectory() as cache_folder:
            load, first = map(float, python("-c", FIRST_CALL, cache_folder, call).split())
        for case, seconds, most in (("compiling", load, None), ("first call of", first, limit)):
            label = f"{case} `{call}`, numba"
            yield under(label, seconds, most) if most else (label, duration(seconds), *[""] * 5)


def run() -> str:
    return table([*solver_rows(), *perishable_rows(), import_row(), *first_call_rows()])
