"""Nested sums with shifted indices become matrix products, and so do their gradients."""

import numpy as np
import pytest
from harness import assert_same, module_for, operations
from numpy.lib.stride_tricks import sliding_window_view

from hilbertc.ir.operations import Op

# Each has its sizes, its term, the order of its indices, and its axes as NumPy's letters.
LAST = "x[b, i + p, j + q, c] · w[p, q, c, f]", "b < B, i < {0}, j < {0}, f < F", "bijc", "pqcf"
FIRST = "w[f, c, p, q] · x[b, c, i + p, j + q]", "b < B, f < F, i < {0}, j < {0}", "bcij", "fcpq"
CASES = {
    "channels last": ("3", "6", "4", *LAST),
    "channels first": ("3", "6", "4", *FIRST),
    "any size, channels last": ("K", "H", "H − K + 1", *LAST),
    "any size, channels first": ("K", "H", "H − K + 1", *FIRST),
}


def program(case):
    side, image, count, term, indices, of_x, of_w = CASES[case]
    size = dict(zip("bcfijpq", ["B", "C", "F", image, image, side, side], strict=True))
    w, x = (", ".join(size[each] for each in axes) for axes in (of_w, of_x))
    y = f"sum({term} for p < {side}, q < {side}, c < C)"
    return f"""fn f(w: Tensor[{w}], x: Tensor[{x}]) ↦
  let y ≔ [{y} for {indices.format(count)}] in
  let loss ≔ sum(sum(sum(sum(max(0, y)²)))) in (loss, ∂ loss / ∂ w, ∂ loss / ∂ x)"""


@pytest.mark.parametrize("way", ["default", "kernels"])
@pytest.mark.parametrize("case", CASES)
def test_a_convolution_and_its_gradients(case, way):
    *_, of_x, of_w = CASES[case]
    rng = np.random.default_rng(0)
    w, x = rng.normal(size=(3, 3, 2, 9)), rng.normal(size=(3, 6, 6, 2))
    patches = sliding_window_view(x, (3, 3), (1, 2))
    y = np.maximum(0, np.einsum("bijcpq,pqcf->bijf", patches, w))
    by_w, by_x = np.einsum("bijcpq,bijf->pqcf", patches, 2 * y), np.zeros(x.shape)
    for p, q in np.ndindex(3, 3):
        by_x[:, p : p + 4, q : q + 4] += 2 * y @ w[p, q].T
    w, by_w = (np.einsum(f"pqcf->{of_w}", each) for each in (w, by_w))
    x, by_x = (np.einsum(f"bijc->{of_x}", each) for each in (x, by_x))
    assert_same(module_for(program(case), way)["f"](w, x), ((y**2).sum(), by_w, by_x), 1e-11)


@pytest.mark.parametrize("case", CASES)
def test_no_term_of_a_convolution_is_multiplied_on_its_own(case):
    text = program(case).partition(" in\n")[0] + " in y"
    assert Op.EINSUM in operations(text, "f") and Op.MUL not in operations(text, "f")


PADDED = """fn f(w: Tensor[3, C, F], x: Tensor[B, T, C]) ↦
  let y ≔ [sum(x[b, t + p − 1, c] · w[p, c, f] for p < 3, c < C if 1 ≤ t + p ∧ t + p ≤ T)
           for b < B, t < T, f < F] in
  let loss ≔ sum(sum(sum(y²))) in (y, ∂ loss / ∂ w, ∂ loss / ∂ x)"""


@pytest.mark.parametrize("way", ["default", "numba"])
@pytest.mark.parametrize("spoilt", ["nothing", "a filter", "a first entry"])
def test_terms_past_the_edge_are_left_out_whatever_they_meet(way, spoilt):
    rng = np.random.default_rng(0)
    w, x = 1 + rng.random((3, 4, 9)), 1 + rng.random((40, 30, 4))
    w[0, 1, 2] = np.inf if spoilt == "a filter" else 1
    x[3, 0, 0] = np.inf if spoilt == "a first entry" else 1
    shifts = [(slice(1, None), slice(-1)), (slice(None), slice(None)), (slice(-1), slice(1, None))]
    y, by_w, by_x = np.zeros((40, 30, 9)), np.zeros(w.shape), np.zeros(x.shape)
    for p, (at, read) in enumerate(shifts):
        y[:, at] += np.einsum("btc,cf->btf", x[:, read], w[p])
    for p, (at, read) in enumerate(shifts):
        by_w[p] = np.einsum("btc,btf->cf", x[:, read], 2 * y[:, at])
        by_x[:, read] += np.einsum("cf,btf->btc", w[p], 2 * y[:, at])
    assert_same(module_for(PADDED, way)["f"](w, x), (y, by_w, by_x), 1e-12)
    assert Op.EINSUM in operations(PADDED, "f")


def test_threads_may_share_the_images_of_a_gradient():
    text = """fn f(w: Tensor[3, 3, C, F], x: Tensor[B, 10, 10, C]) ↦
  ∂ sum(sum(x[b, i + p, j + q, c] · w[p, q, c, f] for p < 3, q < 3, c < C)²
        for b < B, i < 8, j < 8, f < F) / ∂ w"""
    rng = np.random.default_rng(0)
    w, x = rng.normal(size=(3, 3, 4, 16)), rng.normal(size=(32, 10, 10, 4))
    patches = sliding_window_view(x, (3, 3), (1, 2))
    y = np.einsum("bijcpq,pqcf->bijf", patches, w)
    expected = np.einsum("bijcpq,bijf->pqcf", patches, 2 * y)
    assert_same(module_for(text, "numba")["f"](w, x), expected, 1e-9)
