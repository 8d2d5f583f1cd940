"""TD(0) on a random walk of five states, whose true values are 1/6 to 5/6."""

import numpy as np
from runner import check, compiled
from toy_worlds import Array


def workload(steps: int = 50_000) -> tuple[Array, float, Array]:
    return np.random.default_rng(0).random(steps), 0.005, np.full(5, 0.5)


def by_hand(draws: Array, rate: float, v: Array) -> Array:
    v, s = v.copy(), len(v) // 2
    for u in draws:
        landed = s - 1 if u < 0.5 else s + 1
        if 0 <= landed < len(v):
            v[s] += rate * (v[landed] - v[s])
            s = landed
        else:
            v[s] += rate * ((1.0 if landed > s else 0.0) - v[s])
            s = len(v) // 2
    return v


def main() -> None:
    args = workload()
    v = compiled("RandomWalk.hb").td_values(*args)
    print("Estimated:", v.round(2))
    print("True:     ", (np.arange(1, 6) / 6).round(2))
    check((v,), (by_hand(*args),))


if __name__ == "__main__":
    main()
