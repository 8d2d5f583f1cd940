"""What a user with a GPU would write in JAX for programs in programs/jobs, in float64 as ours are.

`JOBS` maps a case to its doorway and its peer, and `arguments` gives those at a scale from 0 to 1.
A peer takes the doorway's arguments and returns the same values, from the same generator. Counts
are static and loops are unrolled, since that makes the peers quicker.
"""

import os
from functools import partial
from typing import Any

# With this tuner on, `savings` takes two minutes to compile, and runs no quicker.
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_experimental_enable_fusion_autotuner=false")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from peers import inputs

jax.config.update("jax_enable_x64", True)
U = jnp.uint64


def hashed(h: Any, x: Any) -> Any:
    z = h + (U(x) + U(1)) * U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return z ^ (z >> U(31))


def uniform(h: Any, x: Any) -> Any:
    return (hashed(h, x) >> U(11)).astype(jnp.float64) * 2.0**-53


@jax.jit
def savings(w: Any, y: Any, p: Any, v: Any) -> Any:
    c = 1.01 * w[:, None, None] + y[:, None] - w
    return (jnp.where(c > 0, -1 / c, -jnp.inf) + 0.98 * (p @ v.T)).max(-1)


@partial(jax.jit, static_argnums=2)
def perishable(chance: Any, place: Any, n: Any, v: Any) -> Any:
    place = place.astype(jnp.int32)

    def worth(s: Any, order: Any, demand: Any) -> Any:
        stock, unmet, kept, cost = s // place % n, demand, 0, 0
        for k in range(len(place)):
            left, unmet = jnp.maximum(stock[k] - unmet, 0), jnp.maximum(unmet - stock[k], 0)
            kept, cost = (kept + left * place[k - 1], cost + left) if k else (0, 7 * left)
        return 0.99 * v[kept + order * place[-1]] - cost - 5 * unmet

    def best(s: Any) -> Any:
        orders, demands = jnp.arange(n, dtype=jnp.int32), jnp.arange(len(chance), dtype=jnp.int32)
        table = jax.vmap(jax.vmap(worth, (None, None, 0)), (None, 0, None))(s, orders, demands)
        return ((table * chance).sum(-1) - 3 * orders).max()

    return jax.vmap(best)(jnp.arange(len(v), dtype=jnp.int32))


def _drawn(cum: Any, row: Any, u: Any) -> Any:
    size, below = cum.shape[-1], jnp.int32(0)
    for step in (1 << bit for bit in reversed(range(size.bit_length()))):
        probe = below + step
        passed = (probe <= size) & (cum[(*row, jnp.minimum(probe, size) - 1)] <= u)
        below = jnp.where(passed, probe, below)
    return jnp.minimum(below, size - 1)


@partial(jax.jit, static_argnums=(3, 4))
def played(p: Any, r: Any, pol: Any, start: Any, steps: Any, seeds: Any) -> Any:
    cum_p, cum_pol = p.cumsum(-1), pol.cumsum(-1)

    def episode(seed: Any) -> Any:
        h = hashed(U(0), seed)

        def turn(t: Any, carried: Any) -> Any:
            s, discount, earned = carried
            a = _drawn(cum_pol, (s,), uniform(h, 2 * t))
            landed = _drawn(cum_p, (s, a), uniform(h, 2 * t + 1))
            return landed, 0.99 * discount, earned + discount * r[s, a]

        return lax.fori_loop(0, steps, turn, (jnp.int32(start), 1.0, 0.0), unroll=4)[2]

    return jax.vmap(episode)(seeds)


@partial(jax.jit, static_argnums=2)
def restock(low: Any, high: Any, days: Any, seeds: Any) -> Any:
    def run(seed: Any) -> Any:
        h = hashed(U(0), seed)

        def day(t: Any, carried: Any) -> Any:
            stock, spent = carried
            order = jnp.where(stock < low, high - stock, 0.0)
            left = stock + order - jnp.floor(10 * uniform(h, t))
            return left, spent + 32 * (order > 0) + jnp.maximum(left, 0) + 9 * jnp.maximum(-left, 0)

        return lax.fori_loop(0, days, day, (high, 0.0), unroll=8)[1] / days

    return jax.vmap(run)(seeds)


@partial(jax.jit, static_argnums=2)
def learners(following: Any, reward: Any, steps: Any, seeds: Any) -> Any:
    def run(seed: Any) -> Any:
        h = hashed(U(0), seed)

        def step(t: Any, carried: Any) -> Any:
            q, s, total = carried
            chosen = jnp.floor(q.shape[1] * uniform(h, 2 * t + 1)).astype(jnp.int64)
            a = jnp.where(uniform(h, 2 * t) < 0.1, chosen, q[s].argmax())
            landed = following[s, a]
            q = q.at[s, a].add(0.5 * (reward[s, a] + 0.95 * q[landed].max() - q[s, a]))
            return q, landed, total + reward[s, a]

        return lax.fori_loop(0, steps, step, (jnp.zeros_like(reward), jnp.int64(0), 0.0))[2]

    return jax.vmap(run)(seeds)


@jax.jit
def choices(rate: Any, sharpness: Any, q0: Any, s: Any, a: Any, reward: Any) -> Any:
    def surprise(rate: Any, sharpness: Any, s: Any, a: Any, reward: Any) -> Any:
        def trial(q: Any, seen: Any) -> Any:
            s, a, reward = seen
            logits = sharpness * q[s]
            return (
                q.at[s, a].add(rate * (reward - q[s, a])),
                jnp.log(jnp.exp(logits).sum()) - logits[a],
            )

        return lax.scan(trial, q0, (s, a, reward))[1].sum()

    both = jax.value_and_grad(surprise, (0, 1))
    total, slopes = jax.vmap(both, (None, None, 0, 0, 0))(rate, sharpness, s, a, reward)
    return total, *slopes


@jax.jit
def sparse(chance: Any, following: Any, reward: Any, tol: Any) -> Any:
    def sweep(carried: Any) -> Any:
        new = (reward + 0.95 * (chance * carried[0][following]).sum(-1)).max(-1)
        return new, jnp.abs(new - carried[0]).max()

    return lax.while_loop(
        lambda carried: carried[1] > tol, sweep, (jnp.zeros(len(reward)), jnp.inf)
    )[0]


def arguments(case: Any, scale: Any) -> Any:
    rng, n = np.random.default_rng(0), partial(inputs.scaled, scale)
    if case == "Savings":
        return inputs.savings(rng, n(4000, 9), n(100, 3))
    if case == "Perishable":
        return inputs.perishable(rng, n(6, 3), n(11, 3), n(101, 5))
    if case == "MonteCarlo":
        return inputs.monte_carlo(rng, n(200, 20), n(2**21, 40))
    if case == "Restock":
        return 6.0, 20.0, n(2000, 32), np.arange(n(2**20, 40))
    if case == "Learners":
        return (
            rng.integers(0, 48, (48, 4)),
            rng.standard_normal((48, 4)),
            n(5000, 30),
            np.arange(n(2**16, 40)),
        )
    if case == "Choices":
        return inputs.choices(rng, 10, (n(2**14, 3), n(1000, 12)))
    return inputs.sparse(rng, n({"Sparse": 2_000_000, "Sparse, small": 20_000}[case], 30))


@partial(jax.jit, static_argnums=2)
def perishable_solved(chance: Any, place: Any, n: Any, tol: Any) -> Any:
    """Sweep until the spread of the changes puts every value within tol."""

    def sweep(carried: Any) -> Any:
        new = perishable(chance, place, n, carried[0])
        return new, (new - carried[0]).min(), (new - carried[0]).max()

    start = jnp.zeros(n ** len(place)), -jnp.inf, jnp.inf
    v, low, high = lax.while_loop(lambda x: 99 * (x[2] - x[1]) > 2 * tol, sweep, start)
    return v + 99 * (low + high) / 2


JOBS = {
    "Savings": ("backup", savings),
    "Perishable": ("backup", perishable),
    "MonteCarlo": ("played", played),
    "Restock": ("cost", restock),
    "Learners": ("earned", learners),
    "Choices": ("surprise", choices),
    "Sparse": ("solved", sparse),
    "Sparse, small": ("solved", sparse),
}
