"""The cost model: what is stored, what is recomputed, and what goes to BLAS."""

import numpy as np
import pytest
from harness import allocating_under, doorway
from laws import assert_keeps, greatest_rank, planned_alike, versions

from hilbertc.ir import walk
from hilbertc.ir.nodes import Batching
from hilbertc.plan import tables

XY = "x: Tensor[N], y: Tensor[M]"
WORLD = "p: Tensor[S, A, S], r: Tensor[S, A], v: Tensor[S]"

PRODUCTS = [
    (
        "(a: Tensor[N, K], b: Tensor[K, M]) ↦ [sum(a[i, k] · b[k, j] for k < K) for i < N, j < M]",
        "1 einsum@0, 0 build, 0 reduce",
    ),
    (
        f"({WORLD}) ↦ [most(r[s, a] + sum(0.5 · p[s, a, t] · v[t] for t < S) for a < A) for s < S]",
        "1 einsum@0, 1 reduce",
    ),
    (
        f"({WORLD}) ↦ [sum(p[s, a, t] · (exp(v[t]) + t) for t < S) for s < S, a < A]",
        "1 einsum@0, 0 reduce",
    ),
    (
        f"({WORLD}, s: Index[K]) ↦"
        " [sum(p[mod(k, 1) + s[k], a, t] · v[t] for t < S) for k < K, a < A]",
        "0 einsum@0",
    ),
    # A transpose that was never stored would keep its product to plain loops.
    (
        '(a: Tensor[N, K], b: Tensor[N, M]) ↦ einsum("nk->kn", a) @ b',
        "1 einsum@0, 0 broadcast",
    ),
    # All the products together would be far larger than the arguments and the result.
    (
        "(a: Tensor[N, K], b: Tensor[M, K]) ↦"
        " [most(sum(a[i, k] · b[j, k] for k < K) for j < M) for i < N]",
        "1 einsum@1",
    ),
    (
        "(w: Tensor[S, K], to: Index[S, K], v: Tensor[S]) ↦"
        " [sum(w[s, k] · v[to[s, k]] for k < K) for s < S]",
        "0 einsum, 1 reduce",
    ),
    (
        "(a: Tensor[N, K], b: Tensor[N, K]) ↦ [sum(a[i, k] · b[i, k] for k < K) for i < N]",
        "0 einsum",
    ),
    (
        "(x: Tensor[T, K], m: Tensor[K]) ↦"
        " [sum((x[t, i] − m[i]) · (x[t, j] − m[j]) for t < T) for i < K, j < K]",
        "1 einsum@0, 0 reduce",
    ),
    (
        "(x: Tensor[T, K], y: Tensor[T]) ↦ [sum(exp(x[t, i]) · y[t] for t < T) for i < K]",
        "0 einsum",
    ),
    # Each row has a vector of its own, so no product can serve them all.
    (
        "(a: Tensor[N, K]) ↦"
        " [loop v ≔ a[0] for t < 2 do v + sum(a[i, k] · v[k] for k < K) for i < N]",
        "0 einsum",
    ),
]

TABLES = [
    (f"({XY}) ↦ [exp(x[j] + 1) / sum(exp(x[l] + 1) for l < N) for j < N]", "1 exp"),
    (
        f"({XY}) ↦ let e(i, j) ≔ if y[j] > 1 then most(z · y[j] + i for z in x) else 0 in"
        " [e(i, j) / sum(e(i, l) for l < M) for i < N, j < M]",
        "2 reduce",
    ),
    # These two share a loop, and so need no table.
    (
        f"({XY}) ↦ (most(exp(x[j]) + j for j < N), least(exp(x[j]) − j for j < N))",
        "0 build, 1 exp@1",
    ),
    (f"({XY}) ↦ [most(x[i] + exp(y[j]) · j for j < M) for i < N]", "1 exp, 0 exp@2"),
    (f"({XY}) ↦ [most(x[i] + 2 · y[j] for j < M) for i < N]", "1 build"),
    (
        f"({XY}) ↦ [sum(if x[i] > y[j] then most(y[k] · j for k < j) else 0 for j < M) for i < N]",
        "2 reduce@1",
    ),
    (f"({XY}) ↦ [sum(x[i] · exp(y[k] + 1) for k < i + 1) for i < N]", "1 exp@1, 0 exp@2"),
    (f"({XY}) ↦ [sum(x[i] · exp(y[k] + 1) for k < N − i) for i < N]", "1 exp@1, 0 exp@2"),
    (f"({XY}) ↦ [sum(exp(x[i − k] + 1) for k < i + 1) for i < N]", "1 exp@2"),
    (f"({XY}) ↦ [x[i] · (loop z ≔ 1 for t < 3 do z + y[j] · t) for i < N, j < M]", "1 loop@1"),
    (f"({XY}) ↦ [x[i] + x[argmax(y[k] · j for k < M)] for i < N, j < M]", "1 reduce@1"),
    (f"({XY}) ↦ [x[i] + x[mod(i, mod(j, 3) + 1)] for i < N, j < M]", "1 mod@1"),
    (f"({XY}) ↦ [x[i] + uniform(subseed(1, j, 2), i) for i < N, j < M]", "1 top@1"),
    (f"({XY}) ↦ loop x ≔ x for t < 2 do [x[i] + sum(y[j] + i for j < M) for i < N]", "1 reduce@1"),
    (
        f"({XY}) ↦ [sum(x[i] · a + sum(x[k] + y[j] · i for k < N) for a < 2, j < M) for i < N]",
        "2 reduce@2",
    ),
]

SAVINGS = """
def utility(c) ≔ if c > 0 then −1 / c else −inf
def options(w, y, p, v) ≔
  let have ≔ einsum("i,j,k->ijk", 1.01 · w, ones(y), ones(w))
           + einsum("i,j,k->ijk", ones(w), y, ones(w)) in
  utility(have − w) + 0.98 · einsum("jl,kl->jk", p, v)
fn f(w: Tensor[N], y: Tensor[Y], p: Tensor[Y, Y], v: Tensor[N, Y]) ↦ """
GAPS = """
def gaps(x, y) ≔ einsum("i,j->ij", x, ones(y)) − y
fn f(x: Tensor[N], y: Tensor[M], z: Tensor[M, 2], to: Index[N]) ↦ """


@pytest.mark.parametrize(("source", "claims"), PRODUCTS + TABLES)
def test_what_is_stored(source, claims):
    assert_keeps(planned_alike(f"fn f{source}"), claims)


def test_a_table_past_the_budget_is_recomputed(monkeypatch):
    """With so small a budget, some of the trials fit and some do not."""
    monkeypatch.setattr(tables, "BUDGET", 0)
    planned = planned_alike(f"""fn f({XY}) ↦
  [most(x[i] · exp(x[k] + y[j] + sin(y[j] + 1)) for j < M, k < N) for i < N]""")
    assert_keeps(planned, "1 exp@2, 1 exp@3, 0 sin@2")


def test_a_bound_that_comes_to_size_a_table_is_not_batched():
    text = "fn f(x: Tensor[N], n) ↦ [most(x[i] + sum(z · k for z in x) for k < n) for i < N]"
    assert_keeps(planned_alike(text), "2 reduce@1")
    assert [each.batching for each in versions(text)[1].parameters][1] is Batching.LOOPED


@pytest.mark.parametrize(
    "body",
    [
        "most(options(w, y, p, v))",
        "let q ≔ options(w, y, p, v) in (most(q), argmax(q), least(least(q)))",
        'einsum("ijk->ij", options(w, y, p, v) > 0)',
    ],
)
def test_savings_by_broadcasting_make_no_table_of_choices(body):
    assert greatest_rank(planned_alike(SAVINGS + body)) == 2


def test_savings_in_a_loop_hoist_nothing_large():
    planned = planned_alike(SAVINGS + "loop v ≔ v for t < 2 do most(options(w, y, p, v))")
    assert_keeps(planned, "0 most, 1 div@4")


@pytest.mark.parametrize(
    "body",
    [
        'einsum("ij,j->i", exp(−gaps(x, y)²), y)',
        'einsum("ij,jk->ki", gaps(x, y), z)',
        'einsum("ij,ij,i->", gaps(x, y), gaps(x, y) > 0, x)',
        "least(y[min(abs(gaps(x, y)), 1)])",
        "most([x[i] / y[j] + i for i < N, j < M] · y)",
        "let d ≔ gaps(x, y) in [d[i, to[i]] for i < N]",
        'let d ≔ gaps(x, y) in sum(exp(d − einsum("i,j->ij", most(d), ones(y))))',
    ],
)
def test_an_expansion_that_is_only_reduced_is_not_made(body):
    planned = planned_alike(GAPS + body)
    pairs = tuple(each.node.shape[0] for each in planned.parameters[:2])
    assert pairs not in {node.shape for node in walk.ordered(planned.roots)}


def test_a_stretched_expansion_keeps_its_meaning():
    planned_alike("""fn f(x: Tensor[N], y: Tensor[M], z) ↦
  most(einsum("i,j->ij", x, y) + z[range(1)] + z)""")


@pytest.mark.parametrize(
    "body", ["(most(gaps(x, y)), gaps(x, y))", "most(cumulate(gaps(x, y)) + y)", "most(z + 1)"]
)
def test_other_array_operations_stay(body):
    assert_keeps(planned_alike(GAPS + body), "0 build, 0 reduce")


def test_an_untaken_arm_that_gives_a_tuple_builds_nothing_for_its_checked_loop():
    f = doorway(
        """
fn f(x: Tensor[N], on: Scalar) ↦
  let (a, b) ≔
    if on > 0 then
      let table ≔ cumulate([exp(x[i] · x[j]) for i < N, j < N]) in
      loop a ≔ x, b ≔ 0 while b < on do
        require(b ≥ 0, (a + table[b] + table[N − 1 − b], b + sum(a)), "b fell to {}", b)
    else (x, 7) in
  (a, require(b < 9, b, "b is {}", b))
""",
        "f",
        "default",
    )
    x = np.zeros(2000)
    with allocating_under(1e6):
        assert f(x, 0)[1] == 7
    a, b = f([1], 1)
    np.testing.assert_allclose([*a, b], [1 + 2 * np.e, 1])


@pytest.mark.parametrize("reduction", ["sum", "most", "least", "argmax"])
def test_a_reduction_of_one_hots_makes_no_table(reduction):
    text = f"fn f(x: Tensor[N], ids: Tensor[M]) ↦ {reduction}(marked(positions(x), ids) > 0)"
    assert greatest_rank(planned_alike(text)) == 1


@pytest.mark.parametrize(
    "later",
    [
        # The count of an index reads the sums.
        "[sum(x[j] for j < N if j < 2) + sum(1 / (k + 2) for k < argmax(y + i)) for i < N] + y",
        # An inner loop repeats a term that the sums hold too.
        "loop z ≔ y for u < 2 do [sum(ln(2 + abs(v[i] + x[j])) · z[j] for j < N) for i < N]",
    ],
)
def test_a_table_does_not_copy_the_work_before_its_reader(later):
    text = f"""fn f(x: Tensor[N]) ↦ loop v ≔ x for t < 2 do
  let y ≔ cumulate([most(exp(x[i] · x[j]) + ln(2 + abs(v[i] + x[j])) for j < N) for i < N]) in
  ({later}) + y"""
    assert_keeps(planned_alike(text), "1 cumulate")
