"""Extremes down columns against NumPy, around the lanes' width and on awkward values."""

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
