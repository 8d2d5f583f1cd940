"""On a GPU, against JAX."""

import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from measure import EXAMPLES, PROGRAMS, Function, Row, assert_same, best_seconds, faster, table
from peers import gpu

import hilbertc

jax = import_module("jax")  # after the peers, which set its options

TARGETS = {
    "Savings": 1.3,
    "Perishable": 2,
    "MonteCarlo": 4,
    "Restock": 1.5,
    "Learners": 8,
    "Choices": 10,
    "Sparse": 1,
    "Sparse, small": 2,
}
_RUNS_OF_PPO = 256


def _moved(given: Sequence[Any], move: Function) -> list[Any]:
    return [move(x) if isinstance(x, np.ndarray) else x for x in given]


def raced(
    case: str, ours: Function, peer: Function, tolerance: float, target: float | None = None
) -> Iterator[Row]:
    """Compare two calls that return tuples, and time the first of each and the best."""
    stream = import_module("cupy").cuda.get_current_stream()
    functions: dict[str, Function] = {
        "ours": lambda: (ours(), stream.synchronize())[0],
        "JAX": lambda: jax.block_until_ready(peer()),
    }
    first, results = {}, {}
    for name, function in functions.items():
        began = time.perf_counter()
        results[name], first[name] = function(), time.perf_counter() - began
    for mine, theirs in zip(results["ours"], results["JAX"], strict=True):
        assert_same(mine.get().reshape(theirs.shape), np.asarray(theirs), case, tolerance)
    best = best_seconds(functions)
    yield faster(case, "JAX", best["ours"], best["JAX"], target)
    yield faster(f"{case}, the first call", "JAX", first["ours"], first["JAX"])


def _doorway(path: Any, name: str, *given: Any) -> Function:
    """Return a call that gives a tuple, and that loads its program when it is first made."""
    given, loaded = (*_moved(given, import_module("cupy").asarray),), list[Function]()

    def call() -> tuple[Any, ...]:
        if not loaded:
            loaded.append(getattr(hilbertc.load(path, target="cuda"), name))
        found = loaded[0](*given)
        return found if isinstance(found, tuple) else (found,)

    return call


def _peer(function: Function, *given: Any) -> Function:
    on_the_card = _moved(given, jax.device_put)
    return lambda: jax.tree.leaves(function(*on_the_card))


def job(case: str, scale: float) -> Iterator[Row]:
    (name, peer), given = gpu.JOBS[case], gpu.arguments(case, scale)
    ours = _doorway(PROGRAMS / "jobs" / f"{case.partition(',')[0]}.hb", name, *given)
    return raced(case, ours, _peer(peer, *given), 1e-9, TARGETS[case])


def solved_stock(scale: float) -> Iterator[Row]:
    given = *gpu.arguments("Perishable", scale)[:3], 1e-4
    ours = _doorway(EXAMPLES / "decisions" / "Perishable.hb", "solved", *given)
    peer = _peer(gpu.perishable_solved, *given)
    return raced("`optimum` on perishable stock", lambda: ours()[:1], peer, 2e-4)


def ppo(scale: float) -> Iterator[Row]:
    """The peer is given its random numbers, and we make ours."""
    agents, seeds = import_module("peers.agents"), np.arange(max(int(_RUNS_OF_PPO * scale), 1))
    settings = agents.PPO_WIDTH, agents.PPO_UPDATES, agents.PPO_RATE
    ours = _doorway(PROGRAMS / "jobs" / "Ppo.hb", "train", *settings, seeds)
    draws = jax.tree.map(lambda *x: jax.numpy.stack(x), *map(agents.ppo_draws, seeds.tolist()))
    train = jax.jit(jax.vmap(agents.ppo_compiled()))
    return raced(f"Ppo over {len(seeds)} seeds", ours, _peer(train, *draws), 1e-6)


def run(scale: float = 1) -> str:
    device = jax.devices()[0]
    if scale == 1 and device.platform != "gpu":
        raise RuntimeError("JAX has found no GPU, so it would be no fair peer")
    rows = [row for case in TARGETS for row in job(case, scale)]
    return f"{device.device_kind}.\n\n{table([*rows, *solved_stock(scale), *ppo(scale)])}"
