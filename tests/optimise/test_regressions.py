"""Programs that were once compiled wrongly, each with an answer worked out by hand."""

import numpy as np
import pytest
from harness import WAYS, assert_same, doorway, module_for, operations

from hilbertc.ir.operations import Op

# A module with its own runtime is slow to load, so only faults in kernels ask for one.
WITHOUT_KERNELS = [way for way in WAYS if way != "numba"]

CASES = {
    "a demand on a carried value reaches its first value": (
        """
def go(0, m) ≔ m
def go(k, m) ≔ go(k − 1, m + einsum("ij->ij", ones(m)))
fn f(m) ↦ go(rows(m), m)""",
        ([[0, 1, 2], [3, 4, 5]],),
        [[2, 3, 4], [5, 6, 7]],
    ),
    "so do two indices, where the first value has rows": (
        """
def go(0, m, x) ≔ m
def go(k, m, x) ≔ go(k − 1, m + m[0, 1] · einsum("i,j->ij", x, x), x)
fn f(m, x) ↦ go(rows(m), m, x)""",
        ([[0, 1], [2, 3]], [1, 1]),
        [[3, 4], [5, 6]],
    ),
    "a parameter with rows takes the rank that it meets": (
        'fn f(r, ha, s) ↦ einsum("sa->", r · einsum("s,a->sa", positions(r) = s, ha))',
        ([[1, 2], [3, 4], [5, 6]], [0, 1], 2),
        6,
    ),
    "a stretched axis is read at an index that is not known to be whole": (
        "fn f(x: Tensor[N], i: Scalar, y) ↦ if positions(x) = i then y else x",
        ([1, 2, 3], 2, [7]),
        [1, 2, 7],
    ),
    "a count is added at once": (
        'fn f(x: Tensor[N], ids: Index[K]) ↦ x + einsum("kn->n", marked(positions(x), ids))',
        ([2.0**53, 0], [0, 0, 1]),
        [2.0**53 + 2, 1],
    ),
    "an infinite bound that no turn changes is still a bound": (
        """
def go(k, n, x) ≔ if k ≥ min(n, 3) then x else go(k + 1, n, 2 · x)
fn f(x: Scalar) ↦ go(0, inf, x)""",
        (1,),
        8,
    ),
    "the sides of a linear system do not meet entry by entry": (
        "fn f(a, b) ↦ solveLinear(a, b)",
        ([[2, 1], [0, 4]], [4, 8]),
        [1, 2],
    ),
    "a parameter with a last axis broadcasts": (
        'fn f(x, m) ↦ einsum("ij->i", m + x) + most(x)',
        ([1, 2], [[1, 2], [3, 4]]),
        [8, 12],
    ),
    "a fixed axis of length 1 is not taken for padding": (
        "fn f(m: Tensor[1, N], b) ↦ (m + b, [m[0]] · b, b)",
        ([[1, 2]], [10, 20]),
        ([[11, 22]], [[10, 40]], [10, 20]),
    ),
    "the items of a literal share a rank": (
        "fn f(a, b, q: Tensor[N]) ↦ (a · q, [a, 0.5], [b, q])",
        (2, [3, 4], [5, 6]),
        ([10, 12], [2, 0.5], [[3, 4], [5, 6]]),
    ),
    "the usual case is told by the arguments' own sizes": (
        """
fn f(x: Tensor[N], y: Tensor[M], z: Tensor[K], i: Scalar) ↦
  let n ≔ range(min(rows(x), rows(y))) in (z · (n = i), n)""",
        ([0, 0], [0, 0, 0], [5, 6], 1),
        ([0, 6], [0, 1]),
    ),
}


@pytest.mark.parametrize("way", WITHOUT_KERNELS)
@pytest.mark.parametrize("case", CASES)
def test_value(case, way):
    text, arguments, expected = CASES[case]
    assert_same(doorway(text, "f", way)(*arguments), expected)


@pytest.mark.parametrize("way", WITHOUT_KERNELS[1:])
def test_instances_that_scatter_the_same_values(way):
    text = """
fn f(x: Tensor[N], v: Tensor[K]) ↦ x + einsum("k,kn->n", v, marked(positions(x), positions(v)))"""
    sums = doorway(text, "f", way)(np.zeros((40, 3)), [5, 7])
    assert_same(sums, np.tile([5, 7, 0], (40, 1)))


@pytest.mark.parametrize("way", WITHOUT_KERNELS)
@pytest.mark.parametrize("start, following", [("0 / 0", "k − 1"), ("inf", "k − 1"), ("x", "k")])
def test_a_count_that_does_not_move_is_an_error(start, following, way):
    text = f"""
def go(0, x) ≔ x
def go(k, x) ≔ go({following}, x + 1)
fn f(x: Scalar) ↦ go({start}, x)"""
    with pytest.raises(ValueError, match="can never meet its base case"):
        doorway(text, "f", way)(1)


@pytest.mark.parametrize("way", WITHOUT_KERNELS[1:])
def test_a_batch_of_nonzeros_whose_length_is_required(way):
    text = 'fn f(x: Tensor[N], w: Tensor[K]) ↦ einsum("k,k->", nonzero(x), w)'
    assert_same(doorway(text, "f", way)([[1, 0, 1], [0, 1, 1]], [10, 1]), [2, 12])


def test_two_results_of_a_branch_do_not_take_one_buffer():
    text = """
def go(0, a, b) ≔ (a, b)
def go(k, a, b) ≔ if k = 1 then go(k − 1, a + b, 3 · a) else go(k − 1, a, b + 1)
fn f(k: Scalar, a: Tensor[N], b: Tensor[N]) ↦ go(k, a, b)"""
    assert_same(doorway(text, "f", "numba")(2, [1, 2], [10, 20]), ([12, 23], [3, 6]))


@pytest.mark.parametrize(
    "body, expected",
    [
        ("argmax(positions(w) = u)", [2, 0, 0]),
        ('einsum("k->", if cumulate(w) ≤ u then 1 else 0)', [2, 1, 4]),
    ],
)
def test_another_spelling_makes_no_vector(body, expected):
    text = f"fn f(w: Tensor[K], u: Scalar) ↦ {body}"
    assert_same(doorway(text, "f", "default")([1, 1, 1, 1], [2, 1.5, 9]), expected)
    assert not {"iota", "cumulate"} & set(operations(text, "f"))


def test_a_refusal_says_that_a_rank_was_guessed():
    f = doorway('fn f(x, m) ↦ einsum("ij->ij", m) + x / rows(x)', "f", "default")
    with pytest.raises(ValueError, match="`x` has shape .* guessed, so annotate it"):
        f([1, 2], [[1, 2]])


def test_a_tensor_that_a_loop_tests_survives_for_its_next_turn():
    text = """
def go(v, q) ≔ let b ≔ most(q) in if most(b − v) − least(b − v) < 1 then (v, b) else go(b, q / 2)
fn f(q: Tensor[S, A]) ↦ go(zeros(most(q)), q)"""
    assert_same(doorway(text, "f", "numba")([[8, 0], [0, 16]]), ([1, 2], [0.5, 1]))


def test_a_loop_that_no_instance_reaches_is_not_built():
    text = """
def go(x) ≔ if x < 1 then x else go(x / 3)
fn f(x) ↦ if x > 100 then go(x) else −x"""
    f = doorway(text, "f", "numba")
    assert_same(f([1, 2]), [-1, -2])
    (kernel,) = (x for name, x in f.__wrapped__.__globals__.items() if name.endswith("go_kernel"))
    assert not kernel.built
    assert_same(f([1, 243]), [-1, 1 / 3])
    assert kernel.built


def test_instances_that_run_side_by_side_stop_one_by_one():
    text = """
open Prelude.Trajectories
def walked(p, u, s, t, seen) ≔
  if s = 0 ∨ t = rows(u) then (t, seen)
  else walked(p, u, drawnFrom(p[s], u[t]), t + 1, seen + (positions(p) = s))
fn f(p: Tensor[S, S], u: Tensor[T], s: Scalar) ↦ walked(p, u, s, 0, 0)"""
    rng = np.random.default_rng(0)
    p, draws = rng.dirichlet(np.ones(9), 9), rng.random((203, 15))
    starts, turns, seen = rng.integers(9, size=203), np.zeros(203), np.zeros((203, 9))
    for lane, s in enumerate(starts):
        for u in draws[lane]:
            if s:
                turns[lane] += 1
                seen[lane, s] += 1
                s = min((p[s].cumsum() <= u).sum(), 8)
    assert_same(doorway(text, "f", "numba")(p, draws, starts), (turns, seen))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("start, expected", [(0, 15), (0.5, 0), (2, 5), (np.nan, 0), (-1, 0)])
@pytest.mark.usefixtures("unchecked_indices")
def test_a_carried_index_that_is_no_position_reads_zero(way, start, expected):
    text = """
def go(0, next, r, s, paid) ≔ paid
def go(k, next, r, s, paid) ≔
  go(k − 1, next, r, if r[s] > 0 then next[s] else −1, paid + r[s] + r[next[s]] · (r[s] > 0))
fn f(next: Tensor[S], r: Tensor[S], s: Scalar) ↦ go(5, next, r, s, 0)"""
    paid = doorway(text, "f", way)([1, 2, 1.5], [1, 2, 5], start)
    assert_same(paid, expected)


def test_an_untaken_branch_does_not_even_solve(monkeypatch):
    text = "fn f(c: Scalar, a: Tensor[N, N], b: Tensor[N]) ↦ if c then solveLinear(a, b) else b"
    f = doorway(text, "f", "default")
    assert_same(f([0, 1], [[2, 0], [0, 4]], [2, 2]), [[2, 2], [1, 0.5]])
    monkeypatch.delattr(np.linalg, "solve")
    assert_same(f(0, np.eye(2), [1, 2]), [1, 2])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("x, message", [(9, "first"), (7, "inner"), (-7, "other"), (3, "last")])
def test_checks_inside_branches_keep_their_order(way, x, message):
    text = """
def step(x) ≔
  let a ≔ require(x < 9, x, "first") in
  let b ≔ if a > 0 then (if a > 5 then require(sqrt(a) < 2, a, "inner") else a + 1)
           else require(exp(a) > 1, a, "other") in
  require(b < 3, b, "last")
def go(0, x) ≔ x
def go(k, x) ≔ go(k − 1, step(x))
fn f(x: Scalar) ↦ go(1, x)"""
    assert_same(doorway(text, "f", way)(1), 2)
    with pytest.raises(ValueError, match=message):
        doorway(text, "f", way)(x)


@pytest.mark.parametrize("way", WAYS)
def test_a_loop_that_searches_may_work_out_its_count_from_sizes(way):
    text = """
def go(k, p, s) ≔
  if k < mod(rows(p), 5) then go(k + 1, p, einsum("a->", cumulate(p[s]) ≤ 0.5)) else s
fn f(p: Tensor[N, N]) ↦ go(1, p, 0)"""
    assert_same(doorway(text, "f", way)([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), 2)


@pytest.mark.parametrize("way", ["interpreter", "default", "kernels"])
def test_the_extremes_of_copies_need_no_pass(way):
    text = """fn f(x: Tensor[M], n) ↦
      let copies ≔ [x[i] for i < M, j < n] in (most(copies), least(copies))"""
    assert not {Op.MOST, Op.LEAST, Op.REDUCE} & set(operations(text, "f"))
    f, x = module_for(text, way)["f"], np.array([2, np.nan, -np.inf])
    assert_same(f(x, 3), (x, x))
    assert_same(f(x, 0), (np.full(3, -np.inf), np.full(3, np.inf)))
