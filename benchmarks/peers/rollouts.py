"""Hand-written batched rollouts: what a user would write instead of compiling Hilbert.

Every peer takes (p[S,A,S], r[S,A], pol[S,A], draws[B,T,2], tr[T+1,4]) and returns the
same float64 array [B,T+1,4], bit for bit.
"""

import functools
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def world(name: str, seed: int = 0) -> tuple[Array, Array, Array]:
    """Return (p, r, pol): a Gymnasium toy-text world or a dense one, and a random policy."""
    rng = np.random.default_rng(seed)
    if name == "dense":
        p, r = rng.random((256, 8, 256)), rng.standard_normal((256, 8))
        p /= p.sum(-1, keepdims=True)
    else:
        import gymnasium

        prefix = {"lake": "FrozenLake8x8-", "taxi": "Taxi-"}[name]
        env_id = max(key for key in gymnasium.registry if key.startswith(prefix))
        env: Any = gymnasium.make(env_id).unwrapped
        table = env.P
        p = np.zeros((len(table), len(table[0]), len(table)))
        r = np.zeros(p.shape[:2])
        for s, row in table.items():
            for a, outcomes in row.items():
                for chance, successor, reward, _ in outcomes:
                    p[s, a, successor] += chance
                    r[s, a] += chance * reward
    pol = rng.random(r.shape)
    return p, r, pol / pol.sum(-1, keepdims=True)


def workload(name: str, episodes: int = 10_000, turns: int = 200) -> tuple[Array, ...]:
    """Return the five arguments that every peer takes."""
    draws = np.random.default_rng(1).random((episodes, turns, 2))
    tr = np.zeros((turns + 1, 4))
    tr[0, 0] = {"lake": 0, "taxi": 261, "dense": 0}[name]
    return (*world(name), draws, tr)


def numpy_by_hand(p: Array, r: Array, pol: Array, draws: Array, tr: Array) -> Array:
    """Vectorised over episodes, cumulative sums hoisted, compare and count."""
    (states, actions), (episodes, turns, _) = r.shape, draws.shape
    cum_p, cum_pol = p.cumsum(-1), pol.cumsum(-1)
    out = np.zeros((episodes, turns + 1, 4))
    s = np.full(episodes, int(tr[0, 0]))
    for t in range(turns):
        a = np.minimum((cum_pol[s] <= draws[:, t, :1]).sum(-1), actions - 1)
        landed = np.minimum((cum_p[s, a] <= draws[:, t, 1:]).sum(-1), states - 1)
        out[:, t] = np.stack([s, a, r[s, a], landed], -1)
        s = landed
    out[:, turns, 0] = s
    return out


@numba.njit(parallel=True)
def _numba_kernel(cum_p: Any, r: Any, cum_pol: Any, draws: Any, start: Any, out: Any) -> None:
    states, actions = r.shape
    for b in numba.prange(draws.shape[0]):
        s = start
        for t in range(draws.shape[1]):
            a = min(np.searchsorted(cum_pol[s], draws[b, t, 0], side="right"), actions - 1)
            landed = min(np.searchsorted(cum_p[s, a], draws[b, t, 1], side="right"), states - 1)
            out[b, t, 0], out[b, t, 1], out[b, t, 2], out[b, t, 3] = s, a, r[s, a], landed
            s = landed
        out[b, draws.shape[1], 0] = s


def numba_by_hand(p: Array, r: Array, pol: Array, draws: Array, tr: Array) -> Array:
    """One thread per block of episodes, binary search."""
    out = np.zeros((draws.shape[0], draws.shape[1] + 1, 4))
    _numba_kernel(p.cumsum(-1), r, pol.cumsum(-1), draws, int(tr[0, 0]), out)
    return out


def jax_drawn(cum: Any, row: Any, u: Any) -> Any:
    """Search a row of running sums, with no branch."""
    import jax.numpy as jnp

    size, below = cum.shape[-1], 0
    for step in (1 << bit for bit in reversed(range(size.bit_length()))):
        probe = below + step
        passed = (probe <= size) & (cum[(*row, jnp.minimum(probe, size) - 1)] <= u)
        below = jnp.where(passed, probe, below)
    return jnp.minimum(below, size - 1)


@functools.cache
def _jax_kernel() -> Any:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def episode(cum_p: Any, r: Any, cum_pol: Any, draws: Any, start: Any) -> Any:
        def turn(s: Any, u: Any) -> Any:
            a = jax_drawn(cum_pol, (s,), u[0])
            landed = jax_drawn(cum_p, (s, a), u[1])
            return landed, jnp.stack([s * 1.0, a * 1.0, r[s, a], landed * 1.0])

        last, rows = jax.lax.scan(turn, start, draws)
        return jnp.concatenate([rows, jnp.zeros((1, 4)).at[0, 0].set(last)])

    return jax.jit(jax.vmap(episode, (None, None, None, 0, None)))


def jax_by_hand(p: Array, r: Array, pol: Array, draws: Array, tr: Array) -> Array:
    """jit(vmap(scan)) with a branch-free binary search."""
    return np.asarray(_jax_kernel()(p.cumsum(-1), r, pol.cumsum(-1), draws, np.int64(tr[0, 0])))


def memory_floor(p: Array, r: Array, pol: Array, draws: Array, tr: Array) -> Array:
    """No rollout: read the draws once and write an output of the right size."""
    return np.full((draws.shape[0], draws.shape[1] + 1, 4), draws.sum())
