"""The other examples by hand in Numba: scalar code on one thread, with no allocation in a loop.

Each takes and returns what its doorway in examples/ does, and leaves its arguments as they were.
"""

from typing import Any

import numba
import numpy as np
from run_inventory import HOLDING_COST, ORDER_COST, SHORTAGE_COST, UNIT_COST
from run_sarsa import DECAY, DISCOUNT, EXPLORE, RATE
from toy_worlds import Array


@numba.njit(inline="always")
def _chosen(q: Array, s: int, u: float) -> int:
    actions = q.shape[1]
    greedy, best = 0, q[s, 0]
    for b in range(1, actions):
        if q[s, b] > best:
            greedy, best = b, q[s, b]
    a, below, least = 0, 0.0, EXPLORE / actions
    while a < actions - 1:
        below += least + (1 - EXPLORE) if a == greedy else least
        if below > u:
            break
        a += 1
    return a


@numba.njit(error_model="numpy")
def sarsa(next: Array, r: Array, ends: Array, start: int, draws: Array, q: Array) -> Any:
    """The table and the traces are updated in one flat pass, which vectorises."""
    q, trace, paid = q.copy(), np.zeros(q.shape), 0.0
    flat_q, flat_trace = q.reshape(-1), trace.reshape(-1)
    s, a = start, _chosen(q, start, draws[0])
    for t in range(1, len(draws)):
        s2 = start if ends[s, a] else int(next[s, a])
        a2 = _chosen(q, s2, draws[t])
        discount = DISCOUNT * (1 - ends[s, a])
        step = RATE * (r[s, a] + discount * q[s2, a2] - q[s, a])
        fade = discount * DECAY
        trace[s, a] += 1 - trace[s, a]
        for cell in range(len(flat_q)):
            share = flat_trace[cell]
            flat_q[cell] += step * share
            flat_trace[cell] = fade * share
        paid += r[s, a]
        s, a = s2, a2
    return q, paid


@numba.njit
def td_values(draws: Array, rate: float, v: Array) -> Array:
    """The values sit between two fixed targets, so a step has no branch to mispredict."""
    states = len(v)
    padded = np.zeros(states + 2)
    padded[1:-1], padded[-1] = v, 1.0
    s = middle = states // 2 + 1
    for t in range(len(draws)):
        landed = s + 1 - 2 * (draws[t] < 0.5)
        padded[s] += rate * (padded[landed] - padded[s])
        s = middle if (landed == 0) | (landed > states) else landed
    return padded[1:-1].copy()


@numba.njit
def solved(p: Array, r: Array, discount: float, tolerance: float) -> Any:
    """One BLAS product a sweep, into a buffer."""
    states, actions = r.shape
    flat = p.reshape(states * actions, states)
    v, ahead, gap, sweeps = np.zeros(states), np.empty(states * actions), np.inf, 0
    while gap >= tolerance:
        np.dot(flat, v, ahead)
        gap, sweeps = 0.0, sweeps + 1
        for s in range(states):
            best = -np.inf
            for a in range(actions):
                best = max(best, r[s, a] + discount * ahead[s * actions + a])
            gap, v[s] = max(gap, abs(best - v[s])), best
    np.dot(flat, v, ahead)
    return v, np.argmax(r + discount * ahead.reshape(states, actions), 1), sweeps


@numba.njit
def simulated(demand: Array, low: float, high: float) -> tuple[float, float]:
    stock, cost, lost = high, 0.0, 0.0
    for t in range(len(demand)):
        ordering = 0.0
        if stock < low:
            ordering, stock = ORDER_COST + UNIT_COST * (high - stock), high
        sold = min(stock, demand[t])
        stock -= sold
        cost += ordering + HOLDING_COST * stock + SHORTAGE_COST * (demand[t] - sold)
        lost += demand[t] - sold
    return cost / len(demand), lost / len(demand)


@numba.njit
def decoded(first: Array, moves: Array, emits: Array, seen: Array) -> Any:
    """One pass finds each maximum with its position. Pointers are 32-bit integers."""
    states, length = len(first), len(seen)
    into, given = moves.T.copy(), emits.T.copy()
    back = np.empty((length, states), np.int32)
    best, following = first + given[int(seen[0])], np.empty(states)
    for t in range(1, length):
        symbol = int(seen[t])
        for j in range(states):
            source, most = 0, into[j, 0] + best[0]
            for i in range(1, states):
                score = into[j, i] + best[i]
                if score > most:
                    source, most = i, score
            back[t, j], following[j] = source, most + given[symbol, j]
        for j in range(states):
            best[j] = following[j]
    path, state = np.empty(length), int(best.argmax())
    for t in range(length - 1, 0, -1):
        path[t], state = state, back[t, state]
    path[0] = state
    return path, best.max()
