"""Chains of array operations outside any loop become one kernel, when their tensors are large."""

from unittest import mock

import numpy as np
import pytest
from harness import assert_same, doorway, module_for

TEXT = """
fn entrywise(x: Tensor[N, M], w: Tensor[M]) ↦ if x > w then exp(−x) · w else x · x + 1
fn reduced(x: Tensor[N, M], w: Tensor[M]) ↦ argmax(abs(x − w) · w)
fn shared(x: Tensor[N, M], w: Tensor[M]) ↦ let z ≔ exp(x · w − 1) in (z, sum(z · z + x))
"""
BY_HAND = {
    "entrywise": lambda x, w: np.where(x > w, np.exp(-x) * w, x * x + 1),
    "reduced": lambda x, w: (abs(x - w) * w).argmax(-1),
    "shared": lambda x, w: (z := np.exp(x * w - 1), (z * z + x).sum(-1)),
}


def arguments(*shape):
    rng = np.random.default_rng(0)
    return rng.normal(size=shape), rng.normal(size=shape[-1])


@pytest.mark.parametrize("name", BY_HAND)
def test_a_large_chain_is_launched_and_a_small_one_is_not(name):
    f = doorway(TEXT, name, "numba")
    names = f.__wrapped__.__globals__
    for shape, is_launched in [((5, 7), False), ((300, 301), True)]:
        launch = mock.Mock(wraps=names["_launch"])
        with mock.patch.dict(names, _launch=launch):
            assert_same(f(*arguments(*shape)), BY_HAND[name](*arguments(*shape)), 1e-13)
        assert launch.called == is_launched


@pytest.mark.parametrize("name", BY_HAND)
def test_a_fused_chain_takes_batches_and_what_is_not_finite(name, monkeypatch):
    monkeypatch.setattr("hilbertc.plan.chains._LARGE", 0)
    x, w = arguments(2, 3, 4)
    x[0, 1, 2], x[1, 0, 3] = np.nan, np.inf
    f = module_for(TEXT + "-- fused at any size", "kernels")[name]
    with np.errstate(all="ignore"):
        assert_same(f(x, w), BY_HAND[name](x, w), 1e-13)


def test_a_chain_takes_in_no_branch(monkeypatch):
    text = """fn f(a: Tensor[N, N], b: Tensor[N], exact: Scalar) ↦
  if exact > 0 then solveLinear(a, b) / b + 1 else exp(b) · b + 1"""
    monkeypatch.setattr(np.linalg, "solve", mock.Mock(side_effect=AssertionError))
    assert_same(module_for(text, "kernels")["f"](np.eye(2), [0, 1], 0), [1, np.e + 1], 1e-15)
