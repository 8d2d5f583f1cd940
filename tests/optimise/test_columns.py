"""A matrix whose columns a loop goes through again and again is copied by columns once."""

import numpy as np
import pytest
from laws import assert_keeps, planned_alike

import hilbertc

HEAD = "fn f(x: Tensor[N, D], r: Tensor[N]) ↦ "
SWEEP = "loop r ≔ r for d < D do r − (x[:, d] @ r) · x[:, d]"
SWEEPS = f"{HEAD}loop r ≔ r for t < 2 do {SWEEP}"


@pytest.mark.parametrize(("text", "claims"), [(SWEEPS, "1 build@0"), (HEAD + SWEEP, "0 build")])
def test_only_repeated_sweeps_get_a_copy(text, claims):
    assert_keeps(planned_alike(text), claims)


def test_kernels_read_the_copy():
    f = hilbertc.loads(SWEEPS, name="Sweeps", target="numba").f
    rng = np.random.default_rng(0)
    for shape in [(19, 5), (3, 19, 5), (0, 5), (19, 0)]:
        x, r = rng.normal(size=shape) / 4, rng.normal(size=shape[-2])
        expected = np.broadcast_to(r, shape[:-1])
        for d in [*range(shape[-1])] * 2:
            expected = expected - (x[..., d] * expected).sum(-1, keepdims=True) * x[..., d]
        np.testing.assert_allclose(f(x, r), expected, rtol=1e-10)
