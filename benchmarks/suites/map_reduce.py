"""Comprehensions and reductions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import (
    PROGRAMS,
    Function,
    Row,
    assert_same,
    best_seconds,
    faster,
    peak_bytes,
    race,
    size,
    table,
    within,
)
from peers import jobs
from peers import map_reduce as peers
from scipy.sparse import csr_array

import hilbertc

TARGETS = ("numpy", "numba")
RTOL = 1e-10
SWEEPS = 100


def ours(file: str, doorway: str, *args: Any) -> dict[str, Function]:
    modules = {each: hilbertc.load(PROGRAMS / file, target=each) for each in TARGETS}
    return {each: partial(getattr(modules[each], doorway), *args) for each in TARGETS}


def speed_rows() -> Iterator[Row]:
    rng, moves = np.random.default_rng(0), (100_000, 4, 3)
    random = rng.random
    workloads = {
        "nearest": (random((20_000, 8)), random((32, 8))),
        "potential": (random(2000), random(2000), random(2000)),
        "shortened": (random((250, 250)),),
        "smoothed": (random((1000, 1000)),),
        "gathered": (random(moves), rng.integers(moves[0], size=moves), random(moves[0])),
    }
    for name, args in workloads.items():
        theirs = {
            way: partial(getattr(peers, f"{name}_{way}"), *args) for way in ("looped", "broadcast")
        }
        best = race(theirs | ours("MapReduce.hb", name, *args), rtol=RTOL)
        yield faster(f"`{name}`, numba", "a threaded loop", best["numba"], best["looped"], 1.5)
        yield within(f"`{name}`, numpy", "broadcasting", best["numpy"], best["broadcast"], 1.5)


def row_sums(counts: Any) -> dict[str, Function]:
    """Return the calls that sum rows of such lengths, once they agree with NumPy."""
    first, terms = counts.cumsum() - counts, np.random.default_rng(0).random(counts.sum())
    functions = ours("MapReduce.hb", "row_sums", first.astype(float), counts.astype(float), terms)
    for target, function in functions.items():
        assert_same(function(), np.add.reduceat(terms, first), target, RTOL)
    return functions


def ragged_rows(rows: int = 200_000) -> Iterator[Row]:
    even = row_sums(np.full(rows, 3))
    uneven = row_sums(np.where(np.arange(rows) == rows // 3, 3000, 3))
    for target in TARGETS:
        best = best_seconds({"even": even[target], "uneven": uneven[target]})
        case = f"one row of 3,000 terms among {rows:,} of 3, {target}"
        yield within(case, "no long row", best["uneven"], best["even"], 1.5)


def sweep_rows(states: int = 20_000, actions: int = 4) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    r = rng.random((states, actions))
    for case, least, most in (("3 outcomes", 3, 3), ("1 to 5 outcomes", 1, 5)):
        counts = rng.integers(least, most + 1, r.shape)
        edges = np.append(0, counts.cumsum()).astype(np.int32)
        chance = rng.random(edges[-1]) / most
        successor = rng.integers(states, size=edges[-1], dtype=np.int32)
        p = csr_array((chance, successor, edges), shape=(r.size, states))
        world = edges[:-1].reshape(r.shape), counts, chance, successor
        yield from swept(f"sparse sweep, {case}", "SciPy's CSR", p, r, "listed", *world)
    dense = rng.dirichlet(np.ones(1000), (1000, actions))
    yield from swept("dense sweep", "BLAS", dense.reshape(-1, 1000), r[:1000], "dense", dense)


def swept(case: str, peer: str, p: Any, r: Any, doorway: str, *world: Any) -> Iterator[Row]:
    functions = ours("Sweeps.hb", doorway, *world, r, SWEEPS)
    best = race({"peer": partial(peers.swept, p, r, SWEEPS), **functions}, rtol=RTOL)
    for target in TARGETS:
        yield faster(f"{case}, {target}", peer, best[target] / SWEEPS, best["peer"] / SWEEPS)


def memory_rows() -> Iterator[Row]:
    for case, file, job, limit in [
        ("Savings.hb", "jobs/Savings.hb", "Savings", 50e6),
        ("Savings.hb by broadcasting", "Broadcast.hb", "Savings", 50e6),
        ("Perishable.hb", "jobs/Perishable.hb", "Perishable", 100e6),
    ]:
        (doorway, peer), args = jobs.JOBS[job], jobs.arguments(job)
        for target, function in ours(file, doorway, *args).items():
            assert_same(function(), peer(*args), f"{case}, {target}", RTOL)
            peak = peak_bytes(function)
            yield within(f"{case}, peak memory, {target}", "the limit", peak, limit, 1, size)


def run() -> str:
    return table([*speed_rows(), *ragged_rows(), *sweep_rows(), *memory_rows()])
