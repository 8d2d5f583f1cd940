"""Values with their gradients in JAX, as `jax.jit(jax.value_and_grad(…))` over `lax.scan`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def _with_gradient(function: Callable[..., Any], *positions: int) -> Callable[..., Any]:
    compiled = jax.jit(jax.value_and_grad(function, positions))

    def call(*args: Any) -> Any:
        value, gradients = jax.block_until_ready(compiled(*args))
        return value, *gradients

    return call


def _surprise(rate: Any, sharpness: Any, q0: Any, s: Any, a: Any, reward: Any) -> Any:
    def step(q: Any, seen: Any) -> Any:
        s, a, reward = seen
        logits = sharpness * q[s]
        return q.at[s, a].add(rate * (reward - q[s, a])), jnp.log(jnp.exp(logits).sum()) - logits[a]

    return jax.lax.scan(step, q0, (s, a, reward))[1].sum()


def _likelihood(p: Any, emits: Any, seen: Any) -> Any:
    def step(belief: Any, symbol: Any) -> Any:
        joint = (belief @ p) * emits[symbol]
        return joint / joint.sum(), jnp.log(joint.sum())

    return jax.lax.scan(step, jnp.full(len(p), 1 / len(p)), seen)[1].sum()


def _network(w1: Any, w2: Any, w3: Any, x: Any, y: Any) -> Any:
    return ((jnp.tanh(jnp.tanh(x @ w1) @ w2) @ w3 - y) ** 2).sum()


JOBS = {"Choices": _with_gradient(_surprise, 0, 1), "Hidden": _with_gradient(_likelihood, 0)}
network = _with_gradient(_network, 0, 1, 2)
