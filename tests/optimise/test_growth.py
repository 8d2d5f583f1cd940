"""Costs that must not grow faster than the source says, by structure and by counts."""

import inspect

import numpy as np
import pytest
from harness import assert_same, measured, module_for
from laws import assert_keeps, planned_alike, versions

import hilbertc
from hilbertc.ir import build
from hilbertc.ir.interpret import interpret
from hilbertc.ir.nests import nests
from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import PRIMITIVES
from hilbertc.plan.products import product_of

TILES = 'einsum("if->f", marked(positions(w), ids[t]))'
COLUMN = 'einsum("if,a->fa", marked(positions(w), ids[t]), range(3) = 1)'


def steps_in_loops(function):
    """Yield the sizes whose product is what each node in a loop costs in one turn."""
    for node, nest in nests(function.roots).items():
        is_spill = node.op == Op.SCATTER and not node.attr[0]  # only where a factor is inf or NaN
        if node.loops and not is_spill:
            counts = [scope.args[0] for scope in nest if scope.op == Op.INDEX]
            yield [*counts, *PRIMITIVES[node.op].cost(node)]


@pytest.mark.parametrize(
    ("shape", "update"),
    [
        ("F, 3", f"w + d[t] · {COLUMN}"),
        ("F", f"w + {TILES}"),
        ("F", f"w − {TILES} · d[t] / 3"),
        ("F", 'w + d[t] · einsum("if,i->f", marked(positions(w), ids[t]), exp(ids[t]))'),
    ],
)
def test_tiles_cost_the_rows_that_change(shape, update):
    planned = planned_alike(f"""fn f(w: Tensor[{shape}], ids: Index[T, 4], d: Tensor[T]) ↦
  loop w ≔ w for t < T do {update}""")
    rows = planned.parameters[0].node.shape[0]
    assert not any(rows in sizes for sizes in steps_in_loops(planned))


def test_any_number_of_tiles_are_compared_in_pairs_only_if_they_are_few():
    planned = planned_alike(f"""fn f(w: Tensor[F], ids: Index[T, K], d: Tensor[T]) ↦
  loop w ≔ w for t < T do w + d[t] · {TILES}""")
    assert_keeps(planned, "1 le@0, 1 select@1")


@pytest.mark.parametrize(
    "pushed",
    [
        'einsum("ij,ijk,jl->kl", w, einsum("ij,k->ijk", to, ones(range(N))) = range(N), p)',
        "[sum((to[i, j] = k) · (w[i, j] · p[j, l]) for i < N, j < Y) for k < N, l < Y]",
        "[sum((to[i, j] = k) · w[i, j] · p[j, l] for i < N, j < Y) for k < N, l < Y]",
        "[sum(w[i, j] · p[j, l] · (to[i, j] = k) for i < N, j < Y) for k < N, l < Y]",
    ],
)
def test_pushing_a_distribution_through_a_policy_is_linear(pushed):
    planned = planned_alike(f"""fn f(w: Tensor[N, Y], to: Index[N, Y], p: Tensor[Y, Y]) ↦
  loop w ≔ w for t < 2 do {pushed}""")
    states = planned.parameters[0].node.shape[0]
    assert max(sizes.count(states) for sizes in steps_in_loops(planned)) == 1


def test_compiling_a_loop_is_linear_in_what_it_carries(monkeypatch):
    make, made = build._make, []
    monkeypatch.setattr(build, "_make", lambda *parts: made.append(None) or make(*parts))

    def nodes_made(n):
        made.clear()
        firsts = ", ".join(f"a{i} ≔ 0" for i in range(n))
        nexts = ", ".join(f"a{i} + 1" for i in range(1, n))
        _, planned = versions(f"fn f(k) ↦ loop {firsts} for t < k do ({nexts}, 2 · a0)")
        assert all(result.kind is Kind.REAL for result in planned.results)
        return len(made)

    assert nodes_made(60) < 5 * nodes_made(15)


@pytest.mark.parametrize(
    "body",
    [
        "if n < 3 then most(cumulate(range(n) + x)) else 1",
        "if n ≥ 3 then 1 else most(cumulate(range(n))) · x",
        "if n < 3 ∧ x < 9 then [exp(i) · i for i < n][x] + sum(sorted(−range(n))) else 1",
    ],
)
def test_an_untaken_branch_in_a_loop_allocates_nothing(body):
    text = f"fn f(k, n) ↦ loop x ≔ 0 for t < k do x + ({body})"
    planned_alike(text)
    assert hilbertc.loads(text).f(2, 1e13) == 2


def test_an_untaken_branch_for_each_entry_allocates_nothing():
    text = "fn f(x: Tensor[N], n) ↦ [if n < 3 then most(cumulate(range(n)) · z) else z for z in x]"
    planned_alike(text)
    assert np.array_equal(hilbertc.loads(text).f([1, 2], 1e13), [1, 2])


def test_an_untaken_branch_in_a_loop_solves_nothing():
    planned = planned_alike("""open Prelude.LinearAlgebra
fn f(a: Tensor[N, N], b: Tensor[N], exact: Scalar) ↦
  loop x ≔ b for t < 3 do if exact > 1 then x / 2 + solve(a, b) else x + 1""")
    assert_keeps(planned, "1 solve@0, 2 select@0")  # the guard, and that which joins b to probes


@pytest.mark.parametrize("rate", ["rate", "0.5", "rate · d[t]"])
@pytest.mark.parametrize(
    "loss",
    [
        "sum(sum(w[ids[t]]) · d[t])",
        "sum(w[ids[t], ids[0]]²)",
        "sum(sum(w[ids[t, b], k] · w[ids[0, b], k] for k < K) for b < 4)",
        "w[ids[t, 0]] @ (w[ids[t, 1]] − w[ids[t, 2]])",
        "w[ids[t, 0], ids[t, 1]] · sum(w[ids[t, 2]])",
    ],
)
def test_a_step_down_a_gradient_costs_the_rows_that_the_loss_reads(loss, rate):
    text = f"""fn f(w: Tensor[F, K], ids: Index[T, 4], d: Tensor[T], rate: Scalar) ↦
  loop w ≔ w for t < T do let loss ≔ {loss} in w − {rate} · ∂ loss / ∂ w"""
    literal, planned = versions(text)
    rng = np.random.default_rng(0)
    for number in (0.25, np.inf, np.nan):
        given = rng.integers(-2, 3, (3, 3)), rng.integers(0, 3, (1, 4)), [2], number
        assert_same(interpret(planned, *given), interpret(literal, *given))
    if rate == "0.5":  # any other keeps the whole step, in case it is not finite
        rows = planned.parameters[0].node.shape[0]
        assert not any(rows in sizes for sizes in steps_in_loops(planned))


def test_a_step_copies_no_table_though_its_rate_has_no_annotation():
    text = """open Prelude.Tensors
fn f(w: Tensor[S, A], s: Index[T], rate) ↦
  loop w ≔ w for t < T do
    let chosen ≔ logSoftmax(w[s[t]])[mod(t, A)] in w + rate · ∂ chosen / ∂ w"""
    step, w = module_for(text, "kernels")["f"], np.zeros((100_000, 2))
    stepped, peak = measured(step, w, [7, 9], 2)
    assert_same(stepped[[7, 8, 9]], [[1, -1], [0, 0], [-1, 1]], rtol=1e-15)
    assert peak < 2.5 * w.nbytes  # the loop's table and the result
    assert_same(step(w[:2], [1], [[2, 4]]), [[0, 0], [1, -2]], rtol=1e-15)


def test_features_made_row_by_row_go_to_blas_through_a_transpose():
    planned = planned_alike("""open Prelude.LinearAlgebra
fn f(s: Tensor[N], c: Tensor[K]) ↦
  let x ≔ [exp(−(s[n] − c)²) for n < N] in transpose(x) @ (x − 1)""")
    assert any(product_of(node) for node in nests(planned.roots))


def test_a_step_for_tiles_compares_no_pairs_of_them():
    planned = planned_alike("""fn f(w: Tensor[F], ids: Index[T, K], d: Tensor[T]) ↦
  loop w ≔ w for t < T do let loss ≔ sum(w[ids[t]]) · d[t] in w − 0.5 · ∂ loss / ∂ w""")
    tiles = planned.parameters[1].node.shape[1]
    assert all(sizes.count(tiles) < 2 for sizes in steps_in_loops(planned))


@pytest.mark.parametrize("weight", ["w[n] · ", ""])
def test_a_sum_of_outer_products_is_one_product_of_matrices(weight):
    text = f"""open Prelude.LinearAlgebra
fn f(x: Tensor[N, I], y: Tensor[N, J], w: Tensor[N]) ↦
  sum({weight}outer(x[n], y[n] − 1) for n < N)"""
    planned, rng = versions(text)[1], np.random.default_rng(0)
    assert any(product_of(node) for node in nests(planned.roots))
    for n in (0, 5):
        x, y, w = rng.integers(-3, 4, (n, 2)), rng.integers(-3, 4, (n, 3)), np.arange(n)
        assert_same(interpret(planned, x, y, w), (x.T * (w if weight else 1.0)) @ (y - 1.0))


def test_a_gradient_that_scatters_takes_its_exponentials_in_lanes():
    text = """fn f(s: Tensor[P], i: Index[N], j: Index[N]) ↦
  loop s ≔ s for t < 2 do
    let loss ≔ sum(exp(s[i[n]] − s[j[n]]) for n < N if i[n] > 0) in s − 0.1 · ∂ loss / ∂ s"""
    module, rng = hilbertc.loads(text, target="numba"), np.random.default_rng(0)
    assert "_lanes(" in inspect.getsource(module).split("_vexp(")[0].rsplit(" for ", 1)[1]
    for n in (0, 3, 50):
        s, (i, j) = rng.random(4), rng.integers(0, 4, (2, n))
        expected = s.copy()
        for _ in range(2):
            terms = (i > 0) * np.exp(expected[i] - expected[j])
            expected -= 0.1 * (np.bincount(i, terms, 4) - np.bincount(j, terms, 4))
        assert_same(module.f(s, i, j), expected, rtol=1e-12)
        assert_same(module.f([s] * 9, i, j), np.array([expected] * 9), rtol=1e-12)
