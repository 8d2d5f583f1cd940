"""Recover the states of a hidden Markov model from its noisy symbols."""

import numpy as np
from runner import check, compiled
from toy_worlds import Array

STATES, SYMBOLS = 8, 12


def workload(length: int = 2_000) -> tuple[tuple[Array, Array, Array, Array], Array]:
    """Return a sticky model's log chances with the symbols that it gave, and its true states."""
    rng = np.random.default_rng(0)
    first = np.full(STATES, 1 / STATES)
    moves = 0.9 * np.eye(STATES) + 0.1 * rng.dirichlet(np.ones(STATES), STATES)
    emits = rng.dirichlet(np.full(SYMBOLS, 0.5), STATES)
    states, seen, chances = np.zeros(length), np.zeros(length), first
    for t in range(length):
        states[t] = state = rng.choice(STATES, p=chances)
        seen[t], chances = rng.choice(SYMBOLS, p=emits[state]), moves[state]
    return (np.log(first), np.log(moves), np.log(emits), seen), states


def by_hand(first: Array, moves: Array, emits: Array, seen: Array) -> tuple[Array, float]:
    best, back = first + emits[:, int(seen[0])], []
    for symbol in seen[1:]:
        ways = best[:, None] + moves
        back.append(ways.argmax(0))
        best = ways.max(0) + emits[:, int(symbol)]
    path = [best.argmax()]
    for pointers in reversed(back):
        path.append(pointers[path[-1]])
    return np.array(path[::-1], float), best.max()


def main() -> None:
    args, states = workload()
    path, score = compiled("Viterbi.hb").decoded(*args)
    print(f"The likeliest path has {(path == states).mean():.1%} of {len(path):,} states right.")
    check((path, score), by_hand(*args))


if __name__ == "__main__":
    main()
