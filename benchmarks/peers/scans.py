"""The examples by hand in JAX, as jitted `lax.scan` and `lax.while_loop`.

Each takes and returns what its doorway in examples/ does.
"""

from typing import Any

import jax
import jax.numpy as jnp
from run_inventory import HOLDING_COST, ORDER_COST, SHORTAGE_COST, UNIT_COST
from run_sarsa import DECAY, DISCOUNT, EXPLORE, RATE
from toy_worlds import CLIFF_START

jax.config.update("jax_enable_x64", True)


def _ready(function: Any) -> Any:
    """Jit a function, and wait for its results."""
    jitted = jax.jit(function)
    return lambda *args: jax.block_until_ready(jitted(*args))


def _chosen(values: Any, u: Any) -> Any:
    actions = len(values)
    chances = EXPLORE / actions + (1 - EXPLORE) * (jnp.arange(actions) == values.argmax())
    return (chances.cumsum()[:-1] <= u).sum()


@_ready
def q_learning(next: Any, r: Any, ends: Any, draws: Any, q: Any) -> Any:
    def step(carried: Any, u: Any) -> Any:
        q, s, paid, ended = carried
        a = _chosen(q[s], u)
        landed = next[s, a].astype(int)
        target = r[s, a] + (1 - ends[s, a]) * q[landed].max()
        q = q.at[s, a].add(0.5 * (target - q[s, a]))
        s2 = jnp.where(ends[s, a], CLIFF_START, landed)
        return (q, s2, paid + r[s, a], ended + ends[s, a]), None

    (q, _, paid, ended), _ = jax.lax.scan(step, (q, CLIFF_START, 0.0, 0.0), draws[:, 0])
    return q, paid, ended


@_ready
def sarsa(next: Any, r: Any, ends: Any, start: Any, draws: Any, q: Any) -> Any:
    def step(carried: Any, u: Any) -> Any:
        q, trace, s, a, paid = carried
        s2 = jnp.where(ends[s, a], start, next[s, a].astype(int))
        a2 = _chosen(q[s2], u)
        discount = DISCOUNT * (1 - ends[s, a])
        error = r[s, a] + discount * q[s2, a2] - q[s, a]
        trace = trace.at[s, a].add(1 - trace[s, a])
        return (q + RATE * error * trace, discount * DECAY * trace, s2, a2, paid + r[s, a]), None

    first = q, jnp.zeros_like(q), start, _chosen(q[start], draws[0]), 0.0
    (q, *_, paid), _ = jax.lax.scan(step, first, draws[1:])
    return q, paid


@_ready
def td_values(draws: Any, rate: Any, v: Any) -> Any:
    def step(carried: Any, u: Any) -> Any:
        padded, s = carried
        landed = jnp.where(u < 0.5, s - 1, s + 1)
        padded = padded.at[s].add(rate * (padded[landed] - padded[s]))
        return (padded, jnp.where((landed == 0) | (landed > len(v)), middle, landed)), None

    middle, padded = len(v) // 2 + 1, jnp.concatenate([jnp.zeros(1), v, jnp.ones(1)])
    return jax.lax.scan(step, (padded, middle), draws)[0][0][1:-1]


@_ready
def solved(p: Any, r: Any, discount: Any, tolerance: Any) -> Any:
    def sweep(carried: Any) -> Any:
        v, _, sweeps = carried
        better = (r + discount * (p @ v)).max(-1)
        return better, jnp.abs(better - v).max(), sweeps + 1

    first = jnp.zeros(len(r)), jnp.inf, 0
    v, _, sweeps = jax.lax.while_loop(lambda carried: carried[1] >= tolerance, sweep, first)
    return v, (r + discount * (p @ v)).argmax(-1), sweeps


@_ready
def simulated(demand: Any, low: Any, high: Any) -> Any:
    def day(carried: Any, wanted: Any) -> Any:
        stock, cost, lost = carried
        ordering = jnp.where(stock < low, ORDER_COST + UNIT_COST * (high - stock), 0)
        shelf = jnp.where(stock < low, high, stock)
        sold = jnp.minimum(shelf, wanted)
        cost += ordering + HOLDING_COST * (shelf - sold) + SHORTAGE_COST * (wanted - sold)
        return (shelf - sold, cost, lost + (wanted - sold)), None

    (_, cost, lost), _ = jax.lax.scan(day, (high, 0.0, 0.0), demand)
    return cost / len(demand), lost / len(demand)


@_ready
def decoded(first: Any, moves: Any, emits: Any, seen: Any) -> Any:
    def forwards(best: Any, symbol: Any) -> Any:
        ways = moves.T + best
        return ways.max(-1) + emits.T[symbol], ways.argmax(-1)

    def backwards(state: Any, pointers: Any) -> Any:
        return pointers[state], state

    seen = seen.astype(int)
    best, back = jax.lax.scan(forwards, first + emits.T[seen[0]], seen[1:])
    state, path = jax.lax.scan(backwards, best.argmax(), back, reverse=True)
    return jnp.concatenate([state[None], path]), best.max()
