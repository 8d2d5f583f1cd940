"""Dask clusters."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from cluster import CHUNK, SOURCE, local_cluster, peak_megabytes
from demo import BEST_ACTIONS, TURNS
from distributed import Client
from measure import Function, race, size, table, within
from toy_worlds import Array, lake

import hilbertc
from hilbertc.interop import blockwise, uniform_draws

EPISODES = {"numpy": 800_000, "numba": 1_600_000}

World = tuple[Array, Array, Array]


def plain(doorway: Function, world: World, first: int, last: int) -> Array:
    """Make the draws and call the doorway in a plain loop, a chunk at a time."""
    rng = np.random.Generator(np.random.PCG64(0).advance(first * TURNS * 2))
    chunks = (rng.random((CHUNK, TURNS, 2)) for _ in range(first, last, CHUNK))
    return np.concatenate([doorway(*world, draws, np.zeros((TURNS + 1, 4))) for draws in chunks])


def in_processes(
    pool: ProcessPoolExecutor, workers: int, doorway: Function, world: World, episodes: int
) -> Array:
    bounds = range(0, episodes + 1, episodes // workers)
    return np.concatenate(list(pool.map(partial(plain, doorway, world), bounds, bounds[1:])))


def on_cluster(client: Client, doorway: Function, world: World, episodes: int) -> Array:
    draws = uniform_draws(0, (episodes, TURNS, 2), chunks=CHUNK)
    totals = blockwise(doorway, *world, draws, np.zeros((TURNS + 1, 4)))
    return np.asarray(client.compute(totals).result())


def run() -> str:
    os.environ["HILBERT_THREADS"] = "1"
    world = (*lake("FrozenLake-v1"), np.eye(4)[BEST_ACTIONS])
    rows, peak = [], 0.0
    for workers in (1, 2):
        with (
            ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
            local_cluster(workers) as cluster,
            Client(cluster) as client,
        ):
            for target, episodes in EPISODES.items():
                functions: dict[str, Function] = {
                    "plain": partial(in_processes, pool, workers),
                    "ours": partial(on_cluster, client),
                }
                doorway = hilbertc.load(SOURCE, target=target).total_reward
                seconds = race(functions, doorway, world, episodes, rounds=3)
                case = (
                    f"{episodes * TURNS:,} turns, {target}, {workers} worker{'s' * (workers > 1)}"
                )
                rows.append(within(case, "plain calls", seconds["ours"], seconds["plain"], 1.25))
            peak = max(peak, *client.run(peak_megabytes).values())
    return f"{table(rows)}\n\nNo worker held more than {size(peak * 1e6)}."
