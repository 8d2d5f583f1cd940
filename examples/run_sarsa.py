"""SARSA(λ) on the cliff, where it learns to keep away from the edge."""

import numpy as np
from runner import check, compiled
from toy_worlds import CLIFF_START, Array, cliff

RATE, DISCOUNT, DECAY, EXPLORE = 0.1, 0.99, 0.8, 0.1


def workload(steps: int = 20_000) -> tuple[Array, Array, Array, int, Array, Array]:
    return *cliff(), CLIFF_START, np.random.default_rng(0).random(steps + 1), np.zeros((48, 4))


def by_hand(
    successors: Array, r: Array, ends: Array, start: int, draws: Array, q: Array
) -> tuple[Array, float]:
    def chosen(values: Array, u: float) -> int:
        chances = np.full(len(values), EXPLORE / len(values))
        chances[values.argmax()] += 1 - EXPLORE
        return min(int(chances.cumsum().searchsorted(u, side="right")), len(values) - 1)

    q, trace, paid = q.copy(), np.zeros_like(q), 0.0
    s, a = start, chosen(q[start], draws[0])
    for u in draws[1:]:
        s2 = start if ends[s, a] else int(successors[s, a])
        a2 = chosen(q[s2], u)
        discount = 0.0 if ends[s, a] else DISCOUNT
        error = r[s, a] + discount * q[s2, a2] - q[s, a]
        trace[s, a] = 1
        q += RATE * error * trace
        trace *= discount * DECAY
        paid += r[s, a]
        s, a = s2, a2
    return q, paid


def main() -> None:
    args = workload()
    q, paid = compiled("Sarsa.hb").sarsa(*args)
    print(f"20,000 steps paid {paid:,.0f}. The greedy moves above the cliff:")
    for row in q.argmax(-1).reshape(4, 12)[:3]:
        print(*("^>v<"[a] for a in row))
    check((q, paid), by_hand(*args))


if __name__ == "__main__":
    main()
