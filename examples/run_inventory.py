"""Choose an (s, S) inventory policy by simulating a grid of them on the same demand."""

import numpy as np
from runner import check, compiled
from toy_worlds import Array

ORDER_COST, UNIT_COST, HOLDING_COST, SHORTAGE_COST = 32, 3, 1, 8


def workload(days: int = 5_000) -> tuple[Array, float, float]:
    return np.random.default_rng(0).poisson(10, days).astype(float), 8.0, 30.0


def by_hand(demand: Array, low: float, high: float) -> tuple[float, float]:
    stock, cost, lost = high, 0.0, 0.0
    for wanted in demand:
        ordering = 0.0
        if stock < low:
            ordering, stock = ORDER_COST + UNIT_COST * (high - stock), high
        sold = min(stock, wanted)
        stock -= sold
        cost += ordering + HOLDING_COST * stock + SHORTAGE_COST * (wanted - sold)
        lost += wanted - sold
    return cost / len(demand), lost / len(demand)


def main() -> None:
    demand, lows, highs = workload()[0], np.arange(1, 16), np.arange(15, 50)
    # The two scalars broadcast to a 15 × 35 batch.
    cost, lost = compiled("Inventory.hb").simulated(demand, lows[:, None], highs)
    i, j = divmod(int(cost.argmin()), len(highs))
    print(f"The best of {cost.size} policies orders up to {highs[j]} below {lows[i]}.")
    print(f"A day costs {cost[i, j]:.2f} and loses {lost[i, j]:.2f} sales.")
    check((cost[i, j], lost[i, j]), by_hand(demand, lows[i], highs[j]))


if __name__ == "__main__":
    main()
