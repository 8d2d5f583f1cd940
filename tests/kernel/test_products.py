"""Matrix products inside kernels, against NumPy's."""

import numpy as np
import pytest
from harness import assert_same

import hilbertc

LAYOUTS = ["ik,kj", "ki,kj", "ik,jk", "ki,jk"]
# These have whole and partial tiles, vectors, and several panels, blocks and parts.
SIZES = [
    (32, 64, 64),
    (9, 130, 41),
    (263, 9, 13),
    (70, 40, 3),
    (1, 43, 300),
    (301, 43, 1),
    (1, 300, 9),
    (300, 9, 1),
    (257, 150, 130),
    (33, 300, 400),
    (9, 0, 9),
]


def product_in_a_loop(letters, name):
    product = f'einsum("{letters}->ij", a, b + t)'
    text = f"fn f(a, b, x: Tensor[I, J], n) ↦ loop y ≔ x for t < n do {product} − y / 2"
    return hilbertc.loads(text, name, target="numba")


def factors(letters, sizes):
    rng, size = np.random.default_rng(0), dict(zip("ikj", sizes, strict=True))
    return [rng.random([size[x] for x in each]) for each in letters.split(",")]


def check(f, letters, sizes):
    a, b = factors(letters, sizes)
    first, second = (np.einsum(f"{letters}->ij", a, b + t) for t in range(2))
    assert_same(f(a, b, np.zeros(first.shape), 2), second - first / 2, 1e-12)


@pytest.mark.parametrize("letters", LAYOUTS)
def test_a_product_of_any_shape(letters):
    module = product_in_a_loop(letters, "Shapes")
    module._bound_of = lambda _: np.inf  # one build serves all the sizes
    for sizes in SIZES:
        check(module.f, letters, sizes)


def test_a_product_in_the_narrow_tiles_of_other_processors():
    module = product_in_a_loop("ik,jk", "Narrow")
    module._bound_of, module._widest_panel = lambda _: np.inf, lambda: module._number(8)
    for sizes in SIZES:
        check(module.f, "ik,jk", sizes)


@pytest.mark.parametrize("sizes", [(300, 200, 100), (40, 200, 700), (1500, 500, 1)])
def test_threads_change_no_bit_of_a_product(sizes):
    module, found = product_in_a_loop("ik,kj", "Threads"), []
    module._bound_of = lambda _: np.inf
    for threads in 1, 3:
        module._usable_threads = lambda threads=threads: threads
        found.append(module.f(*factors("ik,kj", sizes), np.zeros(sizes[::2]), 2))
    assert_same(*found)


def test_an_infinity_spoils_only_its_own_row_and_column():
    a, b = factors("ik,kj", (10, 20, 11))
    a[9, 19], b[19, 10] = np.inf, np.nan
    found = product_in_a_loop("ik,kj", "Spoilt").f(a, b, np.zeros((10, 11)), 1)
    assert_same(found, np.einsum("ik,kj->ij", a, b), 1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, np.int64, np.bool_])
def test_the_later_products_of_a_chain_read_any_array(dtype):
    text = "fn f(x: Tensor[N, D], a: Tensor[D, D], b: Tensor[D, D]) ↦ tanh(x @ a) @ b"
    module, rng = hilbertc.loads(text, "Chain", target="numba"), np.random.default_rng(0)
    x, a = rng.normal(size=(2, 20, 12)), rng.normal(size=(12, 12))
    b = rng.integers(0, 3, (2, 12, 24)).astype(dtype)
    for given in b[0, :, :12].copy(), b[0, :, ::2].T, b[:, :, :12]:
        assert_same(module.f(x, a, given), np.tanh(x @ a) @ given, 1e-12)
