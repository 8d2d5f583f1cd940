"""Value iteration on the 8 × 8 FrozenLake."""

import numpy as np
from numpy.typing import NDArray
from runner import check, compiled
from toy_worlds import Array, lake


def workload() -> tuple[Array, Array, float, float]:
    return *lake(), 0.99, 1e-10


def by_hand(
    p: Array, r: Array, discount: float, tolerance: float
) -> tuple[Array, NDArray[np.intp], int]:
    v, gap, sweeps = np.zeros(len(r)), np.inf, 0
    while gap >= tolerance:
        better = np.array([(r[s] + discount * (p[s] @ v)).max() for s in range(len(r))])
        v, gap, sweeps = better, np.abs(better - v).max(), sweeps + 1
    return v, (r + discount * (p @ v)).argmax(-1), sweeps


def main() -> None:
    args = workload()
    v, policy, sweeps = compiled("ValueIteration.hb").solved(*args)
    print(f"After {sweeps:.0f} sweeps the start is worth {v[0]:.6f}. The best moves:")
    for values, row in zip(v.reshape(8, 8), policy.reshape(8, 8), strict=True):
        print(*("<v>^"[a] if value else "." for value, a in zip(values, row, strict=True)))
    # Rounding may break a tie between two best moves either way, so compare the values.
    check((v, sweeps), by_hand(*args)[::2], rtol=1e-9)


if __name__ == "__main__":
    main()
