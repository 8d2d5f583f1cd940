"""Hand-written Q-learning on the cliff: what a user would write instead of compiling Hilbert.

Every peer takes (next[S,A], r[S,A], ends[S,A], draws[T,2], q[S,A]), leaves them as they
were, and returns the same (q, paid, ended) as `qLearning` in examples/QLearning.hb, bit for bit.
"""

import numba
import numpy as np
from toy_worlds import Array, cliff

START = 36


def workload(steps: int = 20_000) -> tuple[Array, ...]:
    """Return the five arguments that every peer takes."""
    return (*cliff(), np.random.default_rng(0).random((steps, 2)), np.zeros((48, 4)))


def python_by_hand(
    next: Array, r: Array, ends: Array, draws: Array, q: Array
) -> tuple[Array, float, float]:
    """One Python turn per step, with NumPy for the rows."""
    q, actions = q.copy(), q.shape[1]
    s, paid, ended = START, 0.0, 0.0
    for u in draws[:, 0]:
        chances = np.full(actions, 0.025)
        chances[q[s].argmax()] += 0.9
        a = min(chances.cumsum().searchsorted(u, side="right"), actions - 1)
        landed = int(next[s, a])
        target = r[s, a] + (1 - ends[s, a]) * q[landed].max()
        q[s, a] += 0.5 * (target - q[s, a])
        paid += r[s, a]
        ended += ends[s, a]
        s = START if ends[s, a] else landed
    return q, paid, ended


@numba.njit
def _numba_kernel(
    next: Array, r: Array, ends: Array, draws: Array, q: Array
) -> tuple[float, float]:
    actions = q.shape[1]
    s, paid, ended = START, 0.0, 0.0
    for t in range(draws.shape[0]):
        greedy, best = 0, q[s, 0]
        for b in range(1, actions):
            if q[s, b] > best:
                greedy, best = b, q[s, b]
        a, below = 0, 0.0
        while a < actions - 1:
            below += 0.025 + 0.9 if a == greedy else 0.025
            if below > draws[t, 0]:
                break
            a += 1
        landed = int(next[s, a])
        most = q[landed, 0]
        for b in range(1, actions):
            most = max(most, q[landed, b])
        target = r[s, a] + (1 - ends[s, a]) * most
        q[s, a] += 0.5 * (target - q[s, a])
        paid += r[s, a]
        ended += ends[s, a]
        s = START if ends[s, a] else landed
    return paid, ended


def numba_by_hand(
    next: Array, r: Array, ends: Array, draws: Array, q: Array
) -> tuple[Array, float, float]:
    """Scalar code on one thread, with no allocation in the loop."""
    q = q.copy()
    paid, ended = _numba_kernel(next, r, ends, draws, q)
    return q, paid, ended
