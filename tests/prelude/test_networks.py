"""The layers of Prelude.Networks against NumPy and SciPy."""

import numpy as np
import pytest
from harness import assert_same, doorway
from numpy.testing import assert_allclose
from scipy import signal, stats

PROGRAM = """open Prelude.Networks
fn made(inputs, width, seed) ↦ let {w, b} ≔ layerOf(inputs, width, seed, gain ≔ 3) in (w, b)
fn passed(w: Tensor[I, O], b: Tensor[O], x: Tensor[N, I]) ↦
  let layer ≔ {w, b} in
  let by ≔ ∂ sum(sum(through(layer, x)²)) / ∂ layer in
  (through(layer, x), through(layer, x[0]), by.w, by.b)
fn filtered(x: Tensor[H, W, C], w: Tensor[P, Q, C, F]) ↦
  let loss ≔ sum(flattened(convolved(x, w))²) / 2 in (convolved(x, w), ∂ loss / ∂ w, ∂ loss / ∂ x)
fn frames(x: Tensor[B, H, W, C], w: Tensor[P, Q, C, F]) ↦ convolved(x, w)
fn shortened(v: Tensor[N], s: Scalar, limit) ↦
  let g ≔ clippedNorm({v, s}, limit) in (g.v, g.s, ∂ g.s / ∂ v)
"""
rng = np.random.default_rng(0)


def the(name):
    return doorway(PROGRAM, name, "loop")


def test_a_new_layer_is_normal_with_the_variance_asked_for():
    w, b = the("made")(36, 200, 5)
    assert w.shape == (36, 200)
    assert stats.kstest(w.ravel(), stats.norm(scale=0.5).cdf).pvalue > 1e-3
    assert_same(b, np.zeros(200))
    assert abs(np.corrcoef(w.ravel(), the("made")(36, 200, 6)[0].ravel())[0, 1]) < 0.05


def test_a_layer_takes_a_vector_or_rows():
    w, b, x = rng.normal(size=(3, 2)), rng.normal(size=2), rng.normal(size=(5, 3))
    y = x @ w + b
    assert_same(the("passed")(w, b, x), (y, y[0], 2 * x.T @ y, 2 * y.sum(0)), 1e-12)


@pytest.mark.parametrize(
    ("text", "w_shape", "x_shape"),
    [
        ("fn f(p, x) ↦ through(p, x)", (3, 2), (3,)),
        (
            "def layer({w, b}, x) ≔ x @ w + b\nfn f(p, x: Tensor[N, I]) ↦ layer(p, x)",
            (3, 2),
            (5, 3),
        ),
        # Here each x is shown to give one number.
        ("fn f(p, x): Scalar ↦ through(p, x)", (3,), (3,)),
        ("fn f(p, x: Tensor[N, I]) ↦ through(p, x) − zeros(range(N))", (3,), (5, 3)),
    ],
)
def test_a_layer_needs_no_annotation(text, w_shape, x_shape):
    w, b, x = (np.random.default_rng(0).normal(size=n) for n in (w_shape, w_shape[1:], x_shape))
    f = doorway(f"open Prelude.Networks\n{text}", "f", "default")
    assert_same(f({"w": w, "b": b}, x), x @ w + b, 1e-12)


def test_a_convolution_is_scipys_correlation():
    x, w = rng.normal(size=(6, 5, 2)), rng.normal(size=(3, 2, 2, 4))
    y = np.concatenate([signal.correlate(x, w[..., f], "valid") for f in range(4)], -1)
    by_w = np.stack([signal.correlate(x, y[..., [f]], "valid") for f in range(4)], -1)
    by_x = sum(signal.convolve(y[..., [f]], w[..., f]) for f in range(4))
    assert_same(the("filtered")(x, w), (y, by_w, by_x), 1e-12)
    assert_same(the("frames")([x, 2 * x], w), [y, 2 * y], 1e-12)
    with pytest.raises(ValueError, match="a filter of 3 by 2 does not fit an image of 1 by 5"):
        the("frames")([x[:1]], w)


def test_a_nest_is_clipped_by_the_length_of_all_its_entries():
    v = np.array([3, 4])
    assert_same(the("shortened")(v, 12, 1), (v / 13, 12 / 13, -12 * v / 13**3), 1e-14)
    assert_same(the("shortened")(v, 12, 14), (v, 12, [0, 0]))
    assert_same(the("shortened")([0, 0], 0, 0), ([0, 0], 0, [0, 0]))
    assert_allclose(the("shortened")(1e200 * v, 0, 1)[0], v / 5)
    with pytest.raises(ValueError, match="at least 0"):
        the("shortened")(v, 1, -1)
