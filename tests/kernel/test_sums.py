"""Sums inside kernels, stored or not and in any layout, against NumPy."""

import inspect
import re

import numpy as np
import pytest
from harness import assert_same, doorway, module_for

import hilbertc

PROGRAM = """
def swept(0, w, r, v, best, place, worst, kept) ≔ (best, place, worst, kept)
def swept(k, w, r, v, best, place, worst, kept) ≔
  let q ≔ r + einsum("as->sa", einsum("kas,k,k->as", einsum("sak->kas", w), v, v)) in
  let both ≔ einsum("kas,k,k->as", einsum("sak->kas", w), v, v + 1) in
  swept(k − 1, w, r, v + 1, most(q), argmax(q), least(2 · both), both)
fn f(w: Tensor[S, A, K], r: Tensor[S, A], v: Tensor[K]) ↦ swept(2, w, r, v, 0, 0, 0, 0)
"""


@pytest.mark.parametrize("shape", [(5, 3, 2), (1, 4, 3), (4, 1, 0)])
def test_a_sum_gives_the_same_whether_or_not_it_is_stored(shape):
    rng = np.random.default_rng(0)
    w = rng.choice([0, 1, 2, -3, 0.5, 4, np.nan], (20, *shape))
    r, v = rng.integers(-3, 3, shape[:2]), rng.integers(1, 4, shape[2])
    q = r + (w * (v + 1) ** 2).sum(-1)
    both = (w * (v + 1) * (v + 2)).sum(-1).swapaxes(1, 2)
    expected = q.max(-1), q.argmax(-1), (2 * both).min(-1), both
    assert_same(doorway(PROGRAM, "f", "numba")(w, r, v), expected)


def test_a_sum_that_only_an_extreme_reads_is_not_stored():
    program = """
    def swept(0, w, next, v) ≔ v
    def swept(k, w, next, v) ≔ swept(k − 1, w, next, most(1 + einsum("sak,sak->sa", w, v[next])))
    fn f(w: Tensor[S, A, K], next: Tensor[S, A, K], v: Tensor[S]) ↦ swept(2, w, next, v)
    """.replace("\n    ", "\n")
    f = doorway(program, "f", "numba")
    assert_same(f([[[1], [2]], [[3], [0]]], [[[0], [1]], [[0], [0]]], [1, 5]), np.array([12, 34.0]))
    assert "((S, A), np.float64)" not in inspect.getsource(f)


@pytest.mark.usefixtures("unchecked_indices")
def test_arithmetic_on_a_sequence_that_the_loop_reads_once_is_done_in_the_kernel():
    program = (
        "def summed(0, x, total) ≔ total\n"
        "def summed(k, x, total) ≔ summed(k − 1, x, x[k] + total / 2)\n"
        "fn f(a: Tensor[T], b: Tensor[T], c: Scalar) ↦ summed(rows(a), c · a − (b > 0) · b, 0)"
    )
    f = doorway(program, "f", "numba")
    assert_same(f([[9, 1, 2], [9, 0, 4]], [9, np.nan, 2], [3, 1]), np.array([5.0, 1.0]))
    assert "np.where" not in inspect.getsource(f)


def test_a_sum_that_turns_out_to_be_unread_is_not_shared():
    text = """fn f(x: Tensor[N, N], a: Tensor[2], b: Tensor[1], c: Tensor[2]) ↦
      loop v ≔ x for 1 ≤ t < 3 while c[t] ≠ 0 do
        einsum("c,ba,->ab", 1 = positions(b), marked(positions(x), positions(v) − 2), a[t])"""
    f = hilbertc.loads(text, target="numba").f
    assert_same(f(np.eye(3), [1, 2], [5], [1, 0]), np.eye(3))


@pytest.mark.parametrize("way", ["kernels", "card"])
def test_a_row_that_a_filter_drops_is_not_joined(way):
    program = """
fn f(x: Tensor[N, K], w: Tensor[N]) ↦
  (sum(x[n] / w[n] for n < N if w[n] > 0), most(x[n] / w[n] for n < N if w[n] > 0),
   argmax(if w[n] > 0 then 1 / x[n] else x[n] − 9 for n < N))"""
    x = np.array([[1, 2, 4], [np.nan, np.inf, 0], [8, 1, 0.5], [2, 2, 2]])
    w = np.array([2, 0, 4, -1])
    expected = [2.5, 1.25, 2.125], [2, 1, 2], [1, 1, 2]
    f = module_for(program, way)["f"]
    assert_same(f(x, w), tuple(np.array(each) for each in expected))
    assert_same(f(x, [w] * 9), tuple(np.array([each] * 9) for each in expected))


def test_a_filtered_sum_of_rows_clears_no_scratch():
    program = "fn f(x: Tensor[N, K], w: Tensor[N]) ↦ sum(x[n] / w[n] for n < N if w[n] > 0)"
    text = inspect.getsource(hilbertc.loads(program, target="numba"))
    assert not re.search(r"else:\s+_copy\(\w+, None\)", text)


SMALL_TENSORS = """
fn fitted(x: Tensor[N, K], y: Tensor[N], β: Tensor[K]) ↦
  let ll ≔ sum(let z ≔ x[n] @ β in y[n] · z − ln(1 + exp(z)) for n < N) in (ll, ∂ ll / ∂ β)
fn joined(x: Tensor[N, K], y: Tensor[N], at: Index[N]) ↦
  let term(n) ≔ exp(y[at[n]]) · x[n] in
  (most(term(n) for n < N if y[n] > 0.5), product(1 + term(n) / 100 for n < N))
"""


def test_the_terms_of_a_sum_of_tensors_wait_to_know_whether_those_are_small():
    text = inspect.getsource(inspect.getmodule(doorway(SMALL_TENSORS, "fitted", "numba")))
    assert text.count("if_short=(K,)") == 2


@pytest.mark.parametrize("width", [0, 3, 12])
def test_a_sum_of_small_tensors_may_take_its_terms_in_lanes(width):
    module, rng = module_for(SMALL_TENSORS, "kernels"), np.random.default_rng(0)
    for count in 0, 17, 32, 4001:
        x, y, β = rng.normal(size=(count, width)), rng.random(count), rng.normal(size=width)
        z, at = x @ β, rng.permutation(count)
        expected = np.sum(y * z - np.logaddexp(0, z)), (y - 1 / (1 + np.exp(-z))) @ x
        assert_same(module["fitted"](x, y, β), expected, rtol=1e-11)
        x[-1:, :1], x[:1, 1:2], y[:1], y[-1:] = np.nan, np.inf, 0, 1
        terms = np.exp(y[at])[:, None] * x
        expected = terms[y > 0.5].max(0, initial=-np.inf), (1 + terms / 100).prod(0)
        assert_same(module["joined"](x, y, at), expected, rtol=1e-11)
    at[[20, 4000]] = -1, -2
    with pytest.raises(ValueError, match="index -[12] is not a position"):
        module["joined"](x, y, at)
