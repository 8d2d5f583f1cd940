"""Textbook jobs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import PROGRAMS, Function, table
from one_core import Case, on_one_core, raced
from peers.textbook import fitting, games, inference, planning


def case(
    doorway: str,
    size: str,
    peer: Function,
    *args: Any,
    peer_args: tuple[Any, ...] | None = None,
    tolerance: float = 1e-7,
) -> Case:
    """Return the case of a doorway, named as in `Tables.tour`."""
    program, name = doorway.split(".")

    def ours(module: Any) -> Any:
        result = getattr(module, name)(*args)
        return tuple(result.values()) if isinstance(result, dict) else result

    def theirs() -> Any:
        return peer(*(peer_args or args))

    path = PROGRAMS / "textbook" / f"{program}.hb"
    return Case(f"{program}.hb, `{name}`, {size}", path, ours, theirs, tolerance, target=None)


def each_seed(peer: Function, at: int) -> Function:
    """Return a peer that takes a vector of seeds as its argument `at`."""

    def batched(*args: Any) -> Any:
        results = [peer(*args[:at], int(seed), *args[at + 1 :]) for seed in args[at]]
        if isinstance(results[0], tuple):
            return tuple(map(np.array, zip(*results, strict=True)))
        return np.array(results)

    return batched


def playing() -> Iterator[Case]:
    seeds = np.arange(32)
    for name in ("TreeSearch.by_nodes", "TreeSearch.by_edges"):
        yield case(name, "20,000 simulations", games.tree_search, 20_000, 0)
        yield case(name, "32 × 500", each_seed(games.tree_search, 1), 500, seeds)
    yield case("Regrets.vanilla", "3 cards", games.vanilla, 3, 20_000)
    yield case("Regrets.vanilla", "200 cards", games.vanilla, 200, 40)
    yield case("Regrets.sampled", "13 cards", games.sampled, 13, 100_000, 0)
    yield case("Regrets.sampled", "32 × 13 cards", each_seed(games.sampled, 2), 13, 3000, seeds)
    for actions, rounds in ((3, 100_000), (200, 5000)):
        payoff = np.random.default_rng(0).normal(size=(actions, actions))
        yield case("Regrets.self_play", f"{actions} actions", games.self_play, payoff, rounds, 0)
    # Rounding can tip a choice between actions, so these runs are short.
    yield case("Sarsa.one_step", "one run", games.sarsa, 50_000, 0, peer_args=(50_000, 0, 0.0))
    yield case("Sarsa.traced", "one run", games.sarsa, 5000, 0, 0.9)


def planning_ahead() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for items, room in ((20_000, 100), (200, 20_000)):
        goods = rng.integers(1, room // 4, items), rng.random(items), room
        for name in ("Tables.knapsack", "Tables.knapsack_by_slices"):
            yield case(name, f"room {room:,}", planning.knapsack, *goods)
    texts = rng.integers(0, 4, (2, 1400))
    for name in ("Tables.edit_distance", "Tables.edit_distance_by_cells"):
        yield case(name, "1,400 letters", planning.edit_distance, *texts)
    for states, steps in ((4, 100_000), (100, 500)):
        moves, emits = (np.log(rng.dirichlet(np.ones(n), states)) for n in (states, 8))
        seen = rng.integers(0, 8, steps)
        yield case("Tables.viterbi", f"{states} states", planning.viterbi, moves, emits, seen)
    for states, horizon in ((10, 20_000), (300, 100)):
        world = rng.dirichlet(np.ones(states), (states, 4)), rng.random((states, 4)), horizon
        for name in ("Tables.induction", "Tables.induction_by_indices"):
            yield case(name, f"{states} states", planning.induction, *world)
    yield case("Tables.shortest", "200 places", planning.shortest, rng.random((200, 200)))
    yield case("Tables.tour", "16 cities", planning.tour, rng.random((16, 16)))
    for points in (50, 1000):
        saver = np.linspace(0, 7, points) ** 2, np.linspace(0.2, 2, 5), 0.8 * np.eye(5) + 0.04
        yield case("Endogenous.consumption", f"{points:,} points", planning.consumption, *saver)
    costs, wear = {"replacement": 10.0, "upkeep": 0.003}, np.array([0.35, 0.6, 0.05])
    buses = wear, rng.integers(0, 90, 8000), (rng.random(8000) < 0.01).astype(int), 90
    peer_args = *costs.values(), *buses
    yield case("Engines.scored", "90 states", planning.engines, costs, *buses, peer_args=peer_args)


def inferring() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n, steps in ((200, 1000), (10_000, 30)):
        args = rng.normal(size=steps), n, 0
        for name in ("systematic", "counted", "multinomial"):
            yield case(
                f"Particles.{name}",
                f"{n:,} particles",
                inference.particles,
                *args,
                peer_args=(*args, name != "multinomial"),
                tolerance=6 / n**0.5,
            )
    yield case("Gibbs.ising", "64 × 64", inference.ising, 64, 100, 0)
    yield case("Gibbs.ising", "32 × 16 × 16", each_seed(inference.ising, 2), 16, 50, np.arange(32))
    corpus = np.arange(20_000) // 100, rng.integers(0, 1000, 20_000), 200, 1000
    for kinds in (5, 100):
        yield case("Gibbs.topics", f"{kinds} topics", inference.topics, *corpus, kinds, 4, 0)


def fitting_data() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for paths in (1000, 50_000):
        prices = np.exp(np.cumsum(0.03 * rng.normal(size=(50, paths)), axis=0))
        for name in ("Regressions.put", "Regressions.put_by_sums"):
            yield case(name, f"{paths:,} paths", fitting.put, prices)
    s, a = rng.random(5000), rng.integers(0, 3, 5000)
    steps = s, a, np.sin(9 * s), np.clip(s + 0.1 * (a - 1), 0, 1), np.linspace(0, 1, 10), 3, 10
    yield case("Regressions.lspi", "30 features", fitting.lspi, *steps)
    n = 50_000
    for rows, width in ((100, 4), (5000, 32)):
        user, item = rng.integers(0, rows, (2, n))
        data = {"user": user, "item": item, "rating": rng.random(n)}
        size, sizes = f"{rows:,} × {width}", (rows, rows, width)
        for name, args, peer, peer_args in [
            ("whole", (5, 0), fitting.embeddings_from_all, (5, 0)),
            ("minibatches", (1000, 0), fitting.embeddings, (1000, 0, 64, True)),
            ("singly", (0,), fitting.embeddings, (n, 0, 1, False)),
        ]:
            given = *data.values(), *sizes, *peer_args
            yield case(f"Embeddings.{name}", size, peer, data, *sizes, *args, peer_args=given)


def cases() -> list[Case]:
    return [*playing(), *planning_ahead(), *inferring(), *fitting_data()]


def measured() -> str:
    return table(raced(cases(), mean_target=1.25))


def run() -> str:
    return on_one_core(measured)
