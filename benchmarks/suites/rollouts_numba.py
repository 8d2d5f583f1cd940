"""Rollouts on the Numba target."""

from importlib.util import find_spec

from measure import EXAMPLES, PROGRAMS, faster, race, table, within
from peers.rollouts import jax_by_hand, memory_floor, numba_by_hand, workload

import hilbertc


def run() -> str:
    ours = {
        "Episodes.hb": hilbertc.load(EXAMPLES / "Episodes.hb", target="numba").episode_of,
        "Walks.hb": hilbertc.load(PROGRAMS / "Walks.hb", target="numba").walk,
    }
    functions = {"peer": numba_by_hand, **ours, "floor": memory_floor}
    if find_spec("jax"):
        functions["jax"] = jax_by_hand
    rows = []
    for world in ("lake", "taxi", "dense"):
        args = workload(world)
        turns = args[3].size // 2
        best = {k: v / turns for k, v in race(functions, *args, unchecked=["floor"]).items()}
        for file in ours:
            rows += [faster(f"{world}, {file}", "Numba by hand", best[file], best["peer"], 1.5)]
        case, time = f"{world}, Episodes.hb", best["Episodes.hb"]
        if "jax" in best:
            rows += [faster(case, "JAX by hand", time, best["jax"])]
        rows += [within(case, "memory floor", time, best["floor"])]
    return table(rows)
