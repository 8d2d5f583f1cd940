"""Whichever axis of a nest is long takes the lanes and the threads, and the result is the same."""

import numpy as np
import pytest
from harness import assert_same, module_for

import hilbertc

PROGRAM = """
fn searched(x: Tensor[A, B, C], w: Tensor[K]) ↦
  [let shift ≔ a + 1 in
   [[(most(exp(x[a, b, c]) · w[k] − shift for k < K), argmax(x[a, b, c] · w[k] for k < K))
     for c < C] for b < B] for a < A]
fn total(x: Tensor[A, B, C]) ↦ sum(exp(x[a, b, c] / (b + 1)) for a < A, b < B, c < C)
fn rows(x: Tensor[A, B]) ↦
  [(sum(exp(x[a, b]) for b < B), argmax(exp(x[a, b]) for b < B), x[a, 0]) for a < A]
fn checked(x: Tensor[A, B]) ↦
  [require(x[a, b] ≥ 0, exp(x[a, b] + a), "entry {}, {}", a, b) for a < A, b < B]
"""
SHAPES = [(2, 3, 37), (3, 37, 2), (37, 2, 3), (1, 1, 1), (9, 0, 2)]
normal = lambda *shape: np.random.default_rng(0).normal(size=shape)  # noqa: E731


@pytest.fixture(scope="module")
def module():
    return hilbertc.loads(PROGRAM, "Nests", target="numba")


@pytest.fixture
def widths(monkeypatch):
    """Note the widths that each build gives to the axes of a nest."""
    names, found = module_for(PROGRAM, "kernels"), []
    choose = names["_lanes_for"]

    def noted(*given, **named):
        found.append([each.constant for each in choose(*given, **named)])
        return choose(*given, **named)

    monkeypatch.setitem(names, "_lanes_for", noted)
    return found


@pytest.mark.parametrize("shape", SHAPES)
def test_the_long_axis_takes_the_lanes(shape, widths):
    names, x, w = module_for(PROGRAM, "kernels"), normal(*shape), normal(3)
    shifts = np.arange(1, len(x) + 1)[:, None, None]
    expected = (np.exp(x)[..., None] * w).max(-1) - shifts, (x[..., None] * w).argmax(-1)
    assert_same(names["searched"](x, w), expected, 1e-14)
    assert_same(names["total"](x), np.exp(x / np.arange(1, shape[1] + 1)[:, None]).sum(), 1e-13)
    if 37 in shape:
        assert {each.index(16) for each in widths} == {shape.index(37)}


@pytest.mark.parametrize("shape", [(2, 41), (41, 2)])
def test_the_lanes_of_a_row_are_joined_but_not_those_of_different_rows(module, shape):
    x = normal(*shape).round()
    assert_same(module.rows(x), (np.exp(x).sum(1), x.argmax(1), x[:, 0]), 1e-14)


def test_threads_share_a_nest_whose_first_axis_has_one_entry(module, monkeypatch):
    monkeypatch.setattr(module, "_usable_threads", lambda: 3)
    x = normal(1, 2, 40_001)
    found = module.total(x)
    assert module._pool()._threads
    module._pool()._dismiss()
    assert_same(found, np.exp(x / [[1], [2]]).sum(), 1e-13)
    monkeypatch.setattr(module, "_usable_threads", lambda: 1)
    assert module.total(x) == found


def test_each_entry_is_made_once_and_the_first_error_is_raised_wherever_parts_end(module):
    x = abs(normal(3, 30_011))
    assert_same(module.checked(x), np.exp(x + np.arange(3)[:, None]), 1e-14)
    x[2, 5] = x[1, 29_000] = -1
    with pytest.raises(ValueError, match="entry 1, 29000"):
        module.checked(x)


def test_the_loops_within_a_short_nest_take_the_lanes():
    program = """fn f(x: Tensor[Z, N]) ↦
      [loop v ≔ x[j] for t < 2 do [most(v[k] − abs(v[i] − k) for k < N) for i < N] for j < Z]"""
    for shape in (2, 40), (40, 2):
        v = x = normal(*shape)
        for _ in range(2):
            v = (v[:, None] - abs(v[:, :, None] - np.arange(shape[1]))).max(-1)
        assert_same(module_for(program, "kernels")["f"](x), v)
