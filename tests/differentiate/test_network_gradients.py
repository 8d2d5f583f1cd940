"""A network's gradient is a few products of matrices, however the network is written."""

import numpy as np
import pytest
from harness import assert_same, lowered, module_for

from hilbertc.ir import walk
from hilbertc.ir.operations import Op

LOSSES = {
    "batched": "sum((tanh(tanh(x @ a) @ b) @ c − y)²)",
    "by rows": "sum((tanh(tanh(x[n] @ a) @ b) @ c − y[n])² for n < N)",
    "by entries": """sum((
    let u ≔ [tanh(sum(x[n, d] · a[d, k] for d < D)) for k < H] in
    sum(c[j] · tanh(sum(u[k] · b[k, j] for k < H)) for j < H) − y[n])² for n < N)""",
}


def program(style):
    return f"""fn f(a: Tensor[D, H], b: Tensor[H, H], c: Tensor[H], x: Tensor[N, D], y: Tensor[N]) ↦
  let loss ≔ {LOSSES[style]} in (∂ loss / ∂ a, ∂ loss / ∂ b)"""


@pytest.mark.parametrize("way", ["default", "kernels"])
@pytest.mark.parametrize("style", LOSSES)
def test_the_gradient_is_that_of_backpropagation(style, way):
    rng = np.random.default_rng(0)
    a, b, c, x, y = (rng.normal(size=each) / 2 for each in [(5, 9), (9, 9), 9, (20, 5), 20])
    first = np.tanh(x @ a)
    second = np.tanh(first @ b)
    by_second = np.outer(2 * (second @ c - y), c) * (1 - second**2)
    expected = x.T @ (by_second @ b.T * (1 - first**2)), first.T @ by_second
    assert_same(module_for(program(style), way)["f"](a, b, c, x, y), expected, 1e-12)


@pytest.mark.parametrize("style", LOSSES)
def test_no_layer_is_worked_out_row_by_row(style):
    nodes = walk.ordered(lowered(program(style), "f").roots)
    products = [x for x in nodes if x.op == Op.EINSUM and x.rank]
    assert products and not any(x.indices for x in products)
