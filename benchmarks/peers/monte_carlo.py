"""jobs/MonteCarlo.hb by hand, with each library's own generator. Only their means agree."""

import functools
from typing import Any

import numba
import numpy as np

from peers.rollouts import jax_drawn


@numba.njit(parallel=True)
def _played(cum_p: Any, r: Any, cum_pol: Any, start: int, steps: int, episodes: int) -> Any:
    out, (states, actions) = np.empty(episodes), r.shape
    for b in numba.prange(episodes):
        s, discount, earned = np.int64(start), 1.0, 0.0
        for _ in range(steps):
            a = min(np.searchsorted(cum_pol[s], np.random.random(), side="right"), actions - 1)
            earned += discount * r[s, a]
            discount *= 0.99
            s = min(np.searchsorted(cum_p[s, a], np.random.random(), side="right"), states - 1)
        out[b] = earned
    return out


def with_numbas_generator(p: Any, r: Any, pol: Any, start: int, steps: int, seeds: Any) -> Any:
    return _played(p.cumsum(-1), r, pol.cumsum(-1), start, steps, len(seeds))


@functools.cache
def _jax_kernel(steps: int, episodes: int) -> Any:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def played(cum_p: Any, r: Any, cum_pol: Any, start: Any) -> Any:
        def step(state: Any, key: Any) -> Any:
            (s, discount, earned), u = state, jax.random.uniform(key, (2, episodes))
            a = jax_drawn(cum_pol, (s,), u[0])
            return (
                jax_drawn(cum_p, (s, a), u[1]),
                0.99 * discount,
                earned + discount * r[s, a],
            ), None

        first = jnp.full(episodes, start, jnp.int64), 1.0, jnp.zeros(episodes)
        return jax.lax.scan(step, first, jax.random.split(jax.random.key(0), steps))[0][2]

    return jax.jit(played)


def with_jaxs_generator(p: Any, r: Any, pol: Any, start: int, steps: int, seeds: Any) -> Any:
    return np.asarray(_jax_kernel(steps, len(seeds))(p.cumsum(-1), r, pol.cumsum(-1), start))
