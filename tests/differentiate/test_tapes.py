"""How much memory a derivative holds."""

import numpy as np
import pytest
from harness import module_for, peak_bytes

PROGRAM = """
fn learnt(q0: Tensor[S, A], s: Index[T], a: Index[T]) ↦
  let (q, total) ≔ loop q ≔ q0, total ≔ 0 for t < T do
    let q[s[t], a[t]] += sin(most(q[s[t]])) in (q, total + q[s[t], 0]²)
  in ∂ total / ∂ q0
fn inEpisodes(q0: Tensor[S, A], s: Index[E, T], a: Index[E, T]) ↦
  let q ≔ loop q ≔ q0 for e < E do
    let (q, t) ≔ loop q ≔ q, t ≔ 0 while t < T ∧ s[e, t] > 0 do
      let q[s[e, t], a[e, t]] += sin(most(q[s[e, t]])) in (q, t + 1)
    in q
  in ∂ q[0, 0] / ∂ q0
fn settled(r: Tensor[S], γ: Scalar) ↦ ∂ sum(fixedPoint(v ↦ r + γ · v, r, 1e-9)) / ∂ r
"""
ways = pytest.mark.parametrize("way", ["default", "kernels"])


@ways
@pytest.mark.parametrize(("name", "shape"), [("learnt", [400]), ("in_episodes", [100, 4])])
def test_a_tape_holds_the_cells_that_change_and_not_the_table(way, name, shape):
    learnt, rng = module_for(PROGRAM, way)[name], np.random.default_rng(0)
    table, steps = rng.random((2000, 4)), rng.integers(4, size=(2, *shape))
    assert peak_bytes(learnt, table, *steps) < 5 * table.nbytes + 100 * 400


@ways
def test_a_fixed_point_keeps_no_tape(way):
    settled, r = module_for(PROGRAM, way)["settled"], np.ones(50)
    assert peak_bytes(settled, r, 0.9) < peak_bytes(settled, r, 0.01) + 10 * r.nbytes
