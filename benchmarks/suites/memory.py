"""Peak memory of a rollout."""

from measure import EXAMPLES, assert_same, peak_bytes, size, table, within
from peers.rollouts import numba_by_hand, workload

import hilbertc


def run() -> str:
    rows = []
    for world in ("lake", "taxi", "dense"):
        args = workload(world)
        expected = numba_by_hand(*args)
        inputs = sum(each.nbytes for each in args)
        for target in ("numpy", "numba"):
            episode_of = hilbertc.load(EXAMPLES / "Episodes.hb", target=target).episode_of
            assert_same(episode_of(*args), expected, target)
            peak, least = inputs + peak_bytes(episode_of, *args), inputs + expected.nbytes
            rows += [within(f"{world}, {target}", "inputs + output", peak, least, 2, size)]
    return table(rows)
