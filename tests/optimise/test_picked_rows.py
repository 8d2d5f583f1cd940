"""A gradient through some rows of a table works out no others, and keeps its meaning."""

import numpy as np
import pytest
from harness import module_for
from laws import planned_alike

import hilbertc
from hilbertc.ir import walk
from hilbertc.ir.operations import Op

STEPS = """
open Prelude.Tensors
fn f(θ: Tensor[S, A], s: Index[T], a: Index[T], g: Tensor[T]) ↦
  loop θ ≔ θ for e < 2 do let gain ≔ {} in θ + 0.5 · ∂ gain / ∂ θ"""
GAINS = [
    "sum(g · logSoftmax(θ)[s, a])",
    "sum(g[t] · logSoftmax(θ)[s[t], a[t]] for t < T)",
    "sum(g[t] · ln(softmax(θ)[s[t]][a[t]]) for t < T)",
]


@pytest.mark.parametrize("gain", GAINS)
def test_no_table_is_made_for_every_row(gain):
    planned = planned_alike(STEPS.format(gain))
    rows = planned.parameters[0].node.shape[0]
    tables = [x for x in walk.ordered(planned.results) if x.op == Op.BUILD]
    assert tables and not any(x.shape[0] is rows for x in tables)


GRID = """
open Prelude.Tensors
fn f(θ: Tensor[X, Y, A], x: Index[T], y: Index[T], a: Index[T], g: Tensor[T]) ↦
  loop θ ≔ θ for e < 2 do let gain ≔ {} in θ + 0.5 · ∂ gain / ∂ θ"""
GRID_GAINS = [
    "sum(g · logSoftmax(θ)[x, y, a])",
    "sum(g[t] · ln(softmax(θ)[x[t], y[t]][a[t]]) for t < T)",
]


@pytest.mark.parametrize("gain", GRID_GAINS)
def test_two_indices_may_name_a_row(gain):
    planned = planned_alike(GRID.format(gain))
    sizes = planned.parameters[0].node.shape[:2]
    tables = [x for x in walk.ordered(planned.results) if x.op == Op.BUILD]
    assert tables and not any(x.shape[0] in sizes for x in tables)


@pytest.mark.parametrize("way", ["default", "kernels"])
@pytest.mark.parametrize("gain", GRID_GAINS)
def test_steps_on_a_grid_follow_the_formula(gain, way):
    f, rng = module_for(GRID.format(gain), way)["f"], np.random.default_rng(0)
    for count in (0, 3, 11, 12, 30):
        table, g = rng.normal(size=(4, 3, 2)), rng.normal(size=count)
        x, y, a = rng.integers([[1], [0], [0]], [[4], [3], [2]], (3, count))
        table[0, 0], table[0, 2] = np.nan, np.inf  # never read
        expected = table.copy()
        for _ in range(2):
            odds = np.exp(expected[x, y])
            slopes = np.eye(2)[a] - odds / odds.sum(1, keepdims=True)
            np.add.at(expected, (x, y), 0.5 * g[:, None] * slopes)
        np.testing.assert_allclose(f(table, x, y, a, g), expected, rtol=1e-12)


def test_a_dropped_read_may_name_no_cell_of_a_grid():
    gain = "sum(logSoftmax(θ)[x[t], y[t], 0] for t < T if x[t] < X ∧ y[t] ≥ 0 ∧ y[t] < Y)"
    planned_alike(GRID.format(gain))


def test_a_dropped_read_may_name_no_row():
    planned_alike(STEPS.format("sum(logSoftmax(θ)[s[t], 0] for t < T if s[t] ≥ 0 ∧ s[t] < S)"))


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_steps_follow_the_formula_with_few_reads_or_many(target):
    f = hilbertc.loads(STEPS.format(GAINS[0]), name="Steps", target=target).f
    rng = np.random.default_rng(0)
    for count in (0, 4, 6, 20):
        table, g = rng.normal(size=(6, 3)), rng.normal(size=count)
        s, a = rng.integers(1, 4, count), rng.integers(0, 3, count)
        table[0], table[5] = np.nan, np.inf  # never read
        expected = table.copy()
        for _ in range(2):
            odds = np.exp(expected[s])
            slopes = np.eye(3)[a] - odds / odds.sum(1, keepdims=True)
            np.add.at(expected, s, 0.5 * g[:, None] * slopes)
        np.testing.assert_allclose(f(table, s, a, g), expected, rtol=1e-12)


LISTED = """fn f(p: Tensor[S, S], v: Tensor[S], seen: Index[T]) ↦
  loop v ≔ v for t < 2 do v + sum((seen ≥ 0) · {}[seen])"""
ROWS = ["most(p + v)", "[most(p[s, u] + v[u] for u < S) for s < S]"]


@pytest.mark.parametrize("table", ROWS)
def test_a_list_of_rows_costs_no_more_than_the_table_nor_than_the_list(table):
    planned = planned_alike(LISTED.format(table))
    made = [x for x in walk.ordered(planned.results) if x.op in (Op.BUILD, Op.MOST) and x.loops]
    assert made and all(x.shape[0].op == Op.MIN for x in made)


@pytest.mark.parametrize("way", ["default", "kernels"])
@pytest.mark.parametrize("table", ROWS)
def test_a_list_of_any_length_reads_the_rows_that_it_names(table, way):
    f, rng = module_for(LISTED.format(table), way)["f"], np.random.default_rng(0)
    for count in (0, 3, 5, 40):
        p, v, seen = rng.normal(size=(5, 5)), rng.normal(size=5), rng.integers(-1, 4, count)
        p[4], expected = np.nan, v  # never read
        for _ in range(2):
            expected = expected + (p + expected).max(1)[seen[seen >= 0]].sum()
        np.testing.assert_allclose(f(p, v, seen), expected, rtol=1e-12)
