"""Rollouts on the NumPy target."""

from measure import EXAMPLES, PROGRAMS, faster, race, table
from peers.rollouts import numpy_by_hand, workload

import hilbertc

TARGETS = {"lake": 2.5, "taxi": 10, "dense": 3}


def run() -> str:
    ours = {
        "Episodes.hb": hilbertc.load(EXAMPLES / "Episodes.hb").episode_of,
        "Walks.hb": hilbertc.load(PROGRAMS / "Walks.hb").walk,
    }
    rows = []
    for world, target in TARGETS.items():
        args = workload(world)
        turns = args[3].size // 2
        best = {k: v / turns for k, v in race({"peer": numpy_by_hand, **ours}, *args).items()}
        for file in ours:
            rows += [faster(f"{world}, {file}", "NumPy by hand", best[file], best["peer"], target)]
    return table(rows)
