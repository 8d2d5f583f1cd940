"""Seeded programs beside the same ones in JAX: value, gradient, and curvature along a direction."""

import numpy as np
import pytest
from harness import assert_same, module_for

jax = pytest.importorskip("jax")
jnp = jax.numpy
jax.config.update("jax_enable_x64", True)


def network(w, x, ids):
    return -jax.nn.log_softmax(jnp.tanh(x @ w) @ w)[jnp.arange(len(x)), ids].sum()


def learner(w, x, ids):
    def step(q, seen):
        row, s = seen
        return q.at[s, 1].add(0.3 * (row[0] + q[s].max() - q[s, 1])), jnp.sin(q[s] @ row)

    q, recorded = jax.lax.scan(step, w, (x, ids))
    return recorded.sum() + (q**2).sum()


def kalman(w, x, ids):
    def step(state, row):
        mean, spread = state
        gain = jnp.linalg.solve(spread + jnp.eye(3), spread).T
        following = w @ (spread - gain @ spread) @ w.T + jnp.eye(3)
        return (w @ (mean + gain @ (row - mean)), following), ((row - mean) ** 2).sum()

    return jax.lax.scan(step, (jnp.zeros(3), jnp.eye(3)), x)[1].sum()


def soft_values(w, x, ids):
    def sweep(v, _):
        return jax.nn.logsumexp(w + 0.5 * v, axis=1), None

    return jnp.sin(jax.lax.scan(sweep, jnp.zeros(3), length=60)[0][ids]) @ x[:, 0]


PROGRAMS = {
    network: """sum((let z ≔ apply(transpose(w), tanh(apply(transpose(w), x[t]))) in
        logSumExp(z) − z[ids[t]]) for t < T)""",
    learner: """let (q, recorded) ≔ scan q ≔ w for (row, s) in (x, ids) do
          let seen ≔ sin(dot(q[s], row)) in
          let q[s, 1] += 0.3 · (row[0] + most(q[s]) − q[s, 1]) in (q, seen)
        in sum(recorded) + sum(sum(q²))""",
    kalman: """let (mean, spread, total) ≔
        loop mean ≔ zeros(w[0]), spread ≔ identity(N), total ≔ 0 for row in x do
          let gain ≔ transpose(solve(spread + identity(N), spread)) in
          (apply(w, mean + apply(gain, row − mean)),
           mul(mul(w, spread − mul(gain, spread)), transpose(w)) + identity(N),
           total + sum((row − mean)²))
        in total""",
    soft_values: """let v ≔ fixedPoint(v ↦ logSumExp(w + 0.5 · v), zeros(w[0]), 1e-14) in
        sum(sin(v[ids[t]]) · x[t, 0] for t < T)""",
}


@pytest.mark.parametrize("peer", PROGRAMS, ids=lambda peer: peer.__name__)
@pytest.mark.slow_to_build
def test_first_and_second_derivatives_agree(peer):
    text = f"""open Prelude.LinearAlgebra
open Prelude.Tensors
fn f(w: Tensor[N, N], x: Tensor[T, N], ids: Index[T], along: Tensor[N, N]) ↦
  let y ≔ ({PROGRAMS[peer]}) in
  let gradient ≔ ∂ y / ∂ w in (y, gradient, ∂ sum(sum(gradient · along)) / ∂ w)"""
    rng = np.random.default_rng(0)
    ws, x, along = rng.normal(size=(2, 3, 3)), rng.normal(size=(7, 3)), rng.normal(size=(3, 3))
    ids = rng.integers(3, size=7)

    def theirs(w):
        (y, gradient), (_, bend) = jax.jvp(
            jax.value_and_grad(lambda w: peer(w, x, ids)), [w], [along]
        )
        return y, gradient, bend

    expected = jax.jit(jax.vmap(theirs))(ws)
    for way in ("default", "kernels"):
        assert_same(module_for(text, way)["f"](ws, x, ids, along), expected, 1e-9)
