"""A check that a loop or a batch would repeat is made once, and fails just where it did."""

import numpy as np
import pytest
from harness import QUICK_WAYS, allocating_under, assert_same, module_for
from laws import assert_keeps, planned_alike

PROGRAM = """open Prelude.Trajectories
open Prelude.Tensors
fn drawn(p: Tensor[S, S], n) ↦ loop s ≔ 0 for t < n do drawnFrom(p[s], uniform(t))
fn sampled(p: Tensor[S, S], n) ↦ loop s ≔ 0 for t < n do sampledFrom(p[s], uniform(t))
fn stepped(p: Tensor[S, S], s: Scalar) ↦ sampledFrom(p[s], 0.5)
fn onGrids(xs: Tensor[S, N], n) ↦
  loop x ≔ 0 for t < n do interpolated(xs[mod(t, S)], range(N), x + 0.5)
"""
ways = pytest.mark.parametrize("way", QUICK_WAYS)


def ring(size):
    """Each state leads to the next."""
    return np.roll(np.eye(size), 1, axis=1)


@ways
@pytest.mark.parametrize("size", [3, 200], ids=["all rows at once", "row by row"])
@pytest.mark.parametrize(
    ("name", "entry", "words"),
    [
        ("drawn", np.nan, "a chance is NaN"),
        ("sampled", np.nan, "it sums to nan"),
        ("sampled", 0.25, "it sums to 1.25 and its least entry is 0$"),
    ],
)
def test_only_a_row_that_is_reached_can_fail(way, size, name, entry, words):
    f, p = module_for(PROGRAM, way)[name], ring(size)
    assert f(p, 4) == 4 % size
    p[2, 2] = entry
    assert f(p, 2) == 2
    with pytest.raises(ValueError, match=words):
        f(p, 3)


@ways
def test_a_row_that_is_never_reached_may_be_anything(way):
    p = np.zeros((3, 3))
    p[:2, :2] = ring(2)
    assert module_for(PROGRAM, way)["sampled"](p, 51) == 1


@ways
def test_no_rows_are_read_at_a_fixed_position_that_is_missing(way):
    text = """fn f(p: Tensor[M, N, K], n: Scalar) ↦
      loop s ≔ 0 for t < n do
        if t ≥ 20 then require(sum(p[1, mod(t, N)]) > 0, s + 1, "an empty row") else s"""
    f = module_for(text, way)["f"]
    assert f(np.ones((1, 3, 2)), 20) == 0
    assert f(np.ones((2, 3, 2)), 25) == 5


@ways
def test_each_grid_is_checked_when_it_is_reached(way):
    f, xs = module_for(PROGRAM, way)["on_grids"], np.array([[0, 1, 2], [0, 2, 4], [0, 1, 2]])
    assert f(xs, 3) == 1
    xs[2, 1] = 3
    assert f(xs, 2) == 0.5
    with pytest.raises(ValueError, match="xs must not fall"):
        f(xs, 30)


def test_a_large_batch_copies_no_rows_and_a_single_call_reads_one(monkeypatch):
    f, p, s = module_for(PROGRAM, "default")["stepped"], ring(300), np.arange(30_000) % 300
    with allocating_under(10e6):  # the rows would take 72 MB
        assert_same(f(p, s), (s + 1) % 300)
    space, shapes = f.__wrapped__.__globals__, []
    least = space["_least"]
    monkeypatch.setitem(space, "_least", lambda x: shapes.append(x.shape) or least(x))
    assert f(p, 7) == 8 and shapes == [(300,)]


def test_a_sweep_checks_its_successors_in_its_first_iteration():
    planned = planned_alike("""fn f(next: Tensor[S], r: Tensor[S], n) ↦
      loop v ≔ r for t < n do let v[0] ≔ require(v[0] < 6, 1, "large") in v + v[next]""")
    assert_keeps(planned, "1 eq@1")  # whether t = 0


SWEEP = """fn f(q: Tensor[S, A], x: Tensor[N]) ↦
  [if argmax(exp(q[s])) > 0 then x[0] + q[s, 0] else 0 for s < S]"""


@ways
def test_a_check_that_no_index_changes_fails_only_where_it_is_reached(way):
    f = module_for(SWEEP, way)["f"]
    assert_same(f([[2, 1], [3, 4]], [10]), [0, 13])
    assert_same(f([[2, 1], [4, 3]], []), [0, 0])
    with pytest.raises(ValueError, match="index 0 is not a position .* where s = 1"):
        f([[2, 1], [3, 4]], [])


def test_such_a_check_works_out_its_condition_only_if_it_may_fail(monkeypatch):
    text = """fn f(q: Tensor[S, A], x: Tensor[N]) ↦
      rows([if most(q[s]) > 0 then require(N > 0, 1, "empty") else 0 for s < S])"""
    f = module_for(text, "default")["f"]
    space, calls = f.__wrapped__.__globals__, []
    most = space["_most"]
    monkeypatch.setitem(space, "_most", lambda x: calls.append(x) or most(x))
    assert f([[1, 2]], [5]) == 1 and not calls


WHOLE = """def counted(x): Index ≔ x
fn unbounded(x: Scalar) ↦ counted(require(x = floor(x), x, "first"))
fn bounded(x: Scalar) ↦ counted(require(0 ≤ x ∧ x < 9 ∧ x = floor(x), x, "first"))
fn skipped(x: Scalar, c: Scalar) ↦
  (if c > 0 then [1, 2, 3][x] else 0) + require(x < 9 ∧ x = floor(x), 1, "second")
fn after(x: Scalar) ↦ [1, 2, 3][x] + require(x < 2 ∧ x = floor(x), 1, "second")
"""


@ways
@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("unbounded", [np.inf], "is not whole"),
        ("bounded", [0.5], "first"),
        ("skipped", [0.5, 0], "second"),
        ("after", [2], "second"),
    ],
)
def test_an_earlier_check_spares_only_what_it_proves(way, name, arguments, words):
    with pytest.raises(ValueError, match=words):
        module_for(WHOLE, way)[name](*arguments)


@ways
def test_a_sum_that_is_spared_adding_zero_keeps_its_sign(way):
    text = "fn f(x: Tensor[N]) ↦ (1 / sum(2 · (x[i] + 0) for i < N), sum(1 / (x[i] + 0) for i < N))"
    assert_same(module_for(text, way)["f"]([-0.0]), (np.inf, np.inf))
