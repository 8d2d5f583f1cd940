"""Whole programs against Numba by hand."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from measure import PROGRAMS, Function, Row, assert_same, faster, race, table, within
from peers import jobs, monte_carlo, rollouts

import hilbertc

# How many times the peer's speed each should reach, and how closely their results agree.
TARGETS = {
    "Savings": (2, 1e-12),
    "Perishable": (0.8, 1e-12),
    "Restock": (2.5, 0),
    "Dyna": (0.8, 0),
    "Sparse": (1, 1e-12),
}


def ours(job: str, target: str = "numba") -> Function:
    module = hilbertc.load(PROGRAMS / "jobs" / f"{job}.hb", target=target)
    function: Function = getattr(module, jobs.JOBS[job][0])
    return function


def equal_to_their_peers() -> Iterator[Row]:
    for job, (target, rtol) in TARGETS.items():
        functions = {"peer": jobs.JOBS[job][1], "ours": ours(job)}
        if job in jobs.VECTORISED:
            functions["vectorised"] = jobs.VECTORISED[job]
        best = race(functions, *jobs.arguments(job), rtol=rtol)
        yield faster(f"{job}.hb", "Numba by hand", best["ours"], best["peer"], target)
        if "vectorised" in best:
            yield faster(f"{job}.hb", "Numba by hand, vectorised", best["ours"], best["vectorised"])


def assert_same_mean(ours: Any, theirs: Any, name: str) -> None:
    """Compare samples from different generators, to within four standard errors."""
    error = np.sqrt((ours.var() + theirs.var()) / len(ours))
    if abs(ours.mean() - theirs.mean()) > 4 * error:
        raise AssertionError(f"{name} has mean {theirs.mean()}, not {ours.mean()}")


def thompson() -> Iterator[Row]:
    functions, args = {"ours": ours("Thompson"), "peer": jobs.thompson}, jobs.arguments("Thompson")
    assert_same_mean(functions["ours"](*args)[:, -1], jobs.thompson(*args)[:, -1], "the peer")
    best = race(functions, *args, unchecked=["peer"])
    yield faster("Thompson.hb", "Numba by hand", best["ours"], best["peer"], 0.8)


def played(world: str) -> Iterator[Row]:
    args = jobs.arguments("MonteCarlo")
    if world != "lake":
        args = (*rollouts.world(world), 261 if world == "taxi" else 0, *args[4:])
    functions = {"Numba by hand": jobs.played, "ours": ours("MonteCarlo")}
    if world != "dense":  # it would compile a loop over 256 successors for each draw
        functions["Numba by hand, vectorised"] = jobs.VECTORISED["MonteCarlo"]
    others = {"Numba with `np.random`": monte_carlo.with_numbas_generator}
    if find_spec("jax"):
        others["JAX with its generator"] = monte_carlo.with_jaxs_generator
    for name, other in others.items():
        assert_same_mean(functions["ours"](*args), other(*args), name)
    best = race(functions | others, *args, unchecked=others)
    case, time = f"MonteCarlo.hb, {world}", best.pop("ours")
    for name, theirs in best.items():
        target = 3 if (world, name) == ("lake", "Numba by hand") else None
        yield faster(case, name, time, theirs, target)


def played_on_numpy() -> Iterator[Row]:
    seeded, args = ours("MonteCarlo", "numpy"), jobs.arguments("MonteCarlo")
    given = hilbertc.load(PROGRAMS / "GivenDraws.hb").played

    def with_draws(p: Any, r: Any, pol: Any, start: int, steps: int, seeds: Any) -> Any:
        return given(p, r, pol, start, np.random.default_rng(0).random((len(seeds), steps, 2)))

    assert_same(seeded(*args), jobs.played(*args), "the NumPy target")
    assert_same_mean(seeded(*args), with_draws(*args), "NumPy's generator")
    best = race({"ours": seeded, "peer": with_draws}, *args, unchecked=["peer"])
    yield within("MonteCarlo.hb, numpy", "draws passed in", best["ours"], best["peer"], 1.5)


def run() -> str:
    worlds = (row for world in ("lake", "taxi", "dense") for row in played(world))
    return table([*equal_to_their_peers(), *thompson(), *worlds, *played_on_numpy()])
