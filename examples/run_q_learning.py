"""Q-learning on the cliff: one learner, then a hundred at once."""

import numpy as np
from runner import check, compiled
from toy_worlds import CLIFF_START, Array, cliff


def by_hand(
    successors: Array, r: Array, ends: Array, draws: Array, q: Array
) -> tuple[Array, float, float]:
    q, s, paid, ended = q.copy(), CLIFF_START, 0.0, 0.0
    for u, _ in draws:
        chances = np.full(4, 0.025)
        chances[q[s].argmax()] += 0.9
        a = min(int(chances.cumsum().searchsorted(u, side="right")), 3)
        landed = int(successors[s, a])
        target = r[s, a] if ends[s, a] else r[s, a] + q[landed].max()
        q[s, a] += 0.5 * (target - q[s, a])
        paid, ended = paid + r[s, a], ended + ends[s, a]
        s = CLIFF_START if ends[s, a] else landed
    return q, paid, ended


def main() -> None:
    q_learning = compiled("QLearning.hb").q_learning
    world, blank, rng = cliff(), np.zeros((48, 4)), np.random.default_rng(0)
    draws = rng.random((20_000, 2))
    q, paid, ended = q_learning(*world, draws, blank)
    print("Action values at the start:", q[CLIFF_START].round(3))
    print(f"{ended:,.0f} episodes paid {paid:,.0f} in all.")
    check((q, paid, ended), by_hand(*world, draws, blank))

    # A leading axis on the draws makes independent learners.
    _, _, ended = q_learning(*world, rng.random((100, 5_000, 2)), blank)
    print(f"In 5,000 steps, 100 learners finish {ended.min():.0f} to {ended.max():.0f} episodes.")


if __name__ == "__main__":
    main()
