"""Estimate the value of a FrozenLake policy from 10⁹ turns, on a Dask cluster."""

import argparse
import resource
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from demo import BEST_ACTIONS, TURNS
from distributed import Client, LocalCluster, progress
from toy_worlds import Array, lake

import hilbertc
from hilbertc.interop import blockwise

SOURCE = Path(__file__).with_name("Value.hb")
CHUNK = 50_000  # episodes: enough work to hide the few milliseconds that Dask spends on a task


def local_cluster(workers: int) -> LocalCluster:
    """Start worker processes of one thread each, which only this machine can reach."""
    # Dask's own setting makes the C library map fresh pages for each of NumPy's temporaries.
    with dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit="1GB",
            env={"HILBERT_THREADS": "1"},
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or it takes port 8787 anyway
        )


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def exact_value(p: Array, r: Array, pol: Array) -> float:
    v = np.zeros(len(p))
    for _ in range(TURNS):
        v = (pol * (r + p @ v)).sum(1)
    return float(v[0])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=float, default=1e9)
    parser.add_argument("--target", choices=("numpy", "numba"), default="numba")
    parser.add_argument("--workers", type=int, default=2, help="how many to start here")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use an existing cluster instead")
    given = parser.parse_args(argv)

    p, r = lake("FrozenLake-v1")
    pol, episodes = np.eye(4)[BEST_ACTIONS], max(int(given.turns) // TURNS, 2)
    seeded_reward = hilbertc.load(SOURCE, target=given.target).seeded_reward

    # Nothing runs yet. An episode's number is its seed, so no draws are made ahead or sent.
    seeds = da.arange(episodes, chunks=CHUNK)
    totals = blockwise(seeded_reward, p, r, pol, seeds, np.zeros((TURNS + 1, 4)))
    summary = da.stack([totals.mean(), totals.std(ddof=1)])

    with ExitStack() as stack:
        cluster = given.scheduler or stack.enter_context(local_cluster(given.workers))
        client = stack.enter_context(Client(cluster))
        began = time.perf_counter()
        computing = client.compute(summary)
        progress(computing)
        mean, deviation = computing.result()
        seconds = time.perf_counter() - began
        peak = max(client.run(peak_megabytes).values())

    margin = 1.96 * deviation / np.sqrt(episodes)
    print(f"\nThe value is {mean:.6f} ± {margin:.6f} (95% confidence).")
    print(f"Dynamic programming gives {exact_value(p, r, pol):.6f}.")
    print(f"{episodes * TURNS:,} turns took {seconds:.1f} s, in at most {peak:.0f} MB a worker.")


if __name__ == "__main__":
    main()
