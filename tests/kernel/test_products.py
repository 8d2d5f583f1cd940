"""Matrix products inside kernels, against NumPy's."""

import numpy as np
import pytest

import hilbertc


@pytest.mark.parametrize("letters", ["ik,kj", "ki,kj", "ik,jk", "ki,jk"])
def test_a_product_that_is_cut_into_blocks_of_rows(letters):
    product = f'einsum("{letters}->ij", a, b + t)'
    text = f"fn f(a, b, x: Tensor[I, J], n) ↦ loop y ≔ x for t < n do {product} − y / 2"
    f, rng = hilbertc.loads(text, target="numba").f, np.random.default_rng(0)
    for rows in (64, 65, 200, 1100):
        sizes = {"i": rows, "k": 64, "j": 60}
        a, b = (rng.random([sizes[x] for x in each]) for each in letters.split(","))
        first, second = (np.einsum(f"{letters}->ij", a, b + t) for t in range(2))
        np.testing.assert_allclose(f(a, b, np.zeros((rows, 60)), 2), second - first / 2)
