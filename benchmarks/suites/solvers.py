"""Solving decision processes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import PROGRAMS, Function, Row, best_seconds, faster, peak_bytes, size, table, within
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix
from toy_worlds import Array

import hilbertc

GAMMA, TOL = 0.95, 1e-6
TARGETS = ("numpy", "numba")
PEERS = {"vi": "value iteration", "pi": "policy iteration", "mpi": "modified policy iteration"}


def dense(reach: int, states: int = 1000, actions: int = 10) -> tuple[Array, Array]:
    """Return a random model whose moves go at most `reach` states round a ring."""
    rng = np.random.default_rng(0)
    apart = (np.arange(states)[:, None] - np.arange(states) + reach) % states
    p = rng.random((states, actions, states)) * (apart <= 2 * reach)[:, None]
    return p / p.sum(-1, keepdims=True), rng.random((states, actions))


def ours(doorway: str, *args: Any) -> dict[str, Function]:
    modules = {each: hilbertc.load(PROGRAMS / "Solvers.hb", target=each) for each in TARGETS}
    return {each: partial(getattr(modules[each], doorway), *args) for each in TARGETS}


def timed(solvers: dict[str, Function], peer: Any, *methods: str) -> dict[str, float]:
    """Check that each solver is within TOL of a much finer answer, then time them all."""
    # quantecon's answer is within epsilon / 2, and by default it stops silently at 250 sweeps.
    theirs = {x: partial(peer.solve, x, epsilon=2 * TOL, max_iter=10**6) for x in methods}
    exact = peer.solve("mpi", epsilon=1e-10, max_iter=10**6).v
    answers = {name: solve()[0] for name, solve in solvers.items()}
    for name, v in (answers | {name: solve().v for name, solve in theirs.items()}).items():
        np.testing.assert_allclose(v, exact, rtol=0, atol=TOL, err_msg=f"{name} disagrees")
    return best_seconds(solvers | theirs, rounds=15)


def dense_rows() -> Iterator[Row]:
    for model, reach in (("random", 1000), ("slowly mixing", 2)):
        p, r = dense(reach)
        peer = DiscreteDP(r, p, GAMMA)
        best = timed(ours("by_values", p, r, GAMMA, TOL), peer, "vi", "mpi")
        for target in TARGETS:
            case = f"`valueIterated`, {model}, {target}"
            if model == "random":
                yield faster(case, PEERS["vi"], best[target], best["vi"], 5)
            else:
                yield within(case, PEERS["vi"], best[target], best["vi"], 1.1)
            yield faster(case, PEERS["mpi"], best[target], best["mpi"])
        best = timed(ours("by_policies", p, r, GAMMA), peer, "pi", "mpi")
        for target in TARGETS:
            case = f"`policyIterated`, {model}, {target}"
            yield within(case, PEERS["pi"], best[target], best["pi"], 1.1)
            yield faster(case, PEERS["mpi"], best[target], best["mpi"])


def outcome_rows(states: int = 20_000, actions: int = 4, width: int = 3) -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (states, actions, width)
    chance = rng.dirichlet(np.ones(width), (states, actions))
    successor, reward = rng.integers(states, size=shape), rng.random(shape)
    world = chance, successor, reward, np.zeros(shape, bool)
    pairs = np.arange(states * actions)
    cells = pairs.repeat(width), successor.ravel()
    p = csr_matrix((chance.ravel(), cells), shape=(len(pairs), states))
    peer = DiscreteDP((chance * reward).sum(-1).ravel(), p, GAMMA, *np.divmod(pairs, actions))
    solvers = ours("by_outcomes", *world, GAMMA, TOL)
    best = timed(solvers, peer, "vi", "mpi")
    for target, goal in zip(TARGETS, (2, 5), strict=True):
        case = f"`solvedOutcomes`, {target}"
        yield faster(case, f"sparse {PEERS['vi']}", best[target], best["vi"], goal)
        yield faster(case, f"sparse {PEERS['mpi']}", best[target], best["mpi"])
        peak = peak_bytes(solvers[target]) + sum(each.nbytes for each in world)
        yield within(f"{case}, peak memory", "the limit", peak, 100e6, 1, size)


def run() -> str:
    return table([*dense_rows(), *outcome_rows()])
