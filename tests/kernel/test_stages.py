"""Array operations outside any loop are machine code too, and a repeated call plans nothing."""

from unittest import mock

import numpy as np
import pytest
from fuzz.running import built_kernels, runtime
from harness import assert_same, measured, module_for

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
each_doorway = pytest.mark.parametrize("name", BY_HAND)


def arguments(*shape):
    rng = np.random.default_rng(0)
    return rng.normal(size=shape), rng.normal(size=shape[-1])


@each_doorway
def test_a_doorway_with_no_loop_is_one_kernel_that_stores_only_its_results(name):
    names = module_for(TEXT, "kernels")
    for shape in (5, 7), (300, 301):
        result, peak = measured(names[name], *arguments(*shape))
        assert_same(result, BY_HAND[name](*arguments(*shape)), 1e-13)
    assert peak < 8 * 300 * 301 * (0.2 + (name != "reduced"))
    assert sum(each.startswith(f"_{name}_") for each in built_kernels(names)) == 1


@each_doorway
def test_it_takes_batches_and_what_is_not_finite(name):
    x, w = arguments(2, 3, 4)
    x[0, 1, 2], x[1, 0, 3] = np.nan, np.inf
    with np.errstate(all="ignore"):
        assert_same(module_for(TEXT, "kernels")[name](x, w), BY_HAND[name](x, w), 1e-13)


@pytest.mark.parametrize("longest", [3, 50])
def test_each_instance_may_have_its_own_count_of_terms(longest):
    text = """fn f(n, m) ↦
      (sum(mod(j, 5) for j < n), sum(mod(j, 5) for j < min(n, m)), sum(mod(j, 5) for 1 ≤ j < n))"""
    n, totals = np.arange(40) % longest, np.r_[0, np.cumsum(np.arange(longest) % 5)]
    expected = totals[n], totals[np.minimum(n, 2)], totals[n]
    assert_same(module_for(text, "kernels")["f"](n, 2), expected)


def test_a_library_is_not_called_for_a_branch_that_is_not_taken(monkeypatch):
    text = """fn f(a: Tensor[N, N], b: Tensor[N], exact: Scalar) ↦
  if exact > 0 then solveLinear(a, b) / b + 1 else exp(b) · b + 1"""
    monkeypatch.setattr(np.linalg, "solve", mock.Mock(side_effect=AssertionError))
    assert_same(module_for(text, "kernels")["f"](np.eye(2), [0, 1], 0), [1, np.e + 1], 1e-15)


def test_a_repeated_call_makes_no_new_plan():
    f, shared = module_for(TEXT, "kernels")["entrywise"], runtime("")[0]
    x, w = arguments(6, 3, 4)
    calls = [(x, w), (x[0], w), (x[::2, :, ::-1], w), (x.astype(np.float32), [1, 2, 3, 4])]
    for each in calls:
        f(*each)
    with mock.patch.dict(shared, _Plan=mock.Mock(side_effect=AssertionError)):
        x *= 2
        for a, b in calls:
            assert_same(f(a, b), BY_HAND["entrywise"](a.astype(float), np.array(b)), 1e-13)
        with pytest.raises(AssertionError):
            f(x[:5], w)


def test_calls_of_ever_new_shapes_keep_few_plans():
    names = module_for(TEXT, "kernels")
    for length in range(600, 1200):
        assert names["reduced"](np.ones((length, 2)), [1, 2]).sum() == length
    assert max(len(names[each]._plans) for each in built_kernels(names)) < 300
