"""Extremes down columns against NumPy, around the lanes' width and on awkward values."""

import inspect

import numpy as np
import pytest
from harness import assert_same, doorway

PROGRAM = """
def stepped(0, m, v, best, place, worst) ≔ (best, place, worst)
def stepped(k, m, v, best, place, worst) ≔
  let ways ≔ einsum("ij->ji", m) + v in
  stepped(k − 1, m, v + 1, most(ways), argmax(ways), least(v + einsum("ij->ji", m)))
fn f(m: Tensor[I, J], v: Tensor[I]) ↦ stepped(2, m, v, 0, 0, 0)
"""


@pytest.mark.parametrize("rows", [1, 2, 7])
@pytest.mark.parametrize("columns", [0, 1, 3, 4, 5, 8, 11, 35])
@pytest.mark.parametrize("instances", [3, 50], ids=["columns in lanes", "instances abreast"])
def test_it_finds_the_first_best_of_each_column(instances, rows, columns):
    rng = np.random.default_rng(0)
    values = [0, 1, 1, 2, -3, 0.5, np.inf, -np.inf, -np.inf, np.nan]
    m, v = rng.choice(values, (instances, rows, columns)), rng.choice(
        values[:-1], (instances, rows)
    )
    with np.errstate(invalid="ignore"):
        ways = m + (v + 1)[..., None]
    f = doorway(PROGRAM, "f", "numba")
    assert_same(f(m, v), (ways.max(1), ways.argmax(1), ways.min(1)))


@pytest.mark.parametrize("arms", [3, 12, 21])
def test_the_best_bound_of_many_arms_is_found_in_lanes(arms):
    program = """fn f(w: Tensor[T, A], n: Tensor[T, A]) ↦
  scan a ≔ 0 for t < T do
    let b ≔ argmax(w[t, b] / n[t, b] + sqrt(a / n[t, b]) for b < A) in (b, b)"""
    rng = np.random.default_rng(0)
    w, n = rng.integers(-1, 9, (40, arms)), rng.choice([0] + [1, 4] * 20, (40, arms))
    picks = [0]
    with np.errstate(all="ignore"):
        for t in range(40):
            picks.append(np.argmax(w[t] / n[t] + np.sqrt(picks[-1] / n[t])))
    f = doorway(program, "f", "numba")
    assert f(w, n)[1].tolist() == picks[1:]
    assert "if A >= 12:" in inspect.getsource(inspect.getmodule(f))
