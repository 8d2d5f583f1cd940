"""Slices read and update what NumPy's do, and leave no trace after expansion."""

import numpy as np
import pytest
from harness import QUICK_WAYS, assert_same, lowered, module_for, peak_bytes

import hilbertc
from hilbertc.diagnostics import Source
from hilbertc.syntax.parser import parse
from hilbertc.syntax.printer import show_clause

HEAD = "open Prelude.Statistics\nopen Prelude.Tensors\n"
HEAD += (
    "fn f(x: Tensor[N], y: Tensor[N], q: Tensor[N, M, K], ids: Index[J], a: Scalar, b: Scalar) ↦ "
)
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.permutation(10).reshape(2, 5) - 4.0
Q, IDS = RANDOM.permutation(60).reshape(5, 4, 3) / 4, np.array([2, 0, 2, 1, 1, 0, 2])
GIVEN = {"x": X, "y": Y, "q": Q, "ids": IDS, "a": 1, "b": 3}
PLACES = ["a:b", "a:", ":b", ":", "b:b", ":, a", ":, a:b", "a:b, :, 1:", "a, :b", ":, :, b - 1"]
PLACES += ["a:, ids", "ids, :b", ":, ids, ids", "ids, 1:, ids", "a, :, ids", "1:3, ids, :2"]


def assert_gives(body, expected):
    for way in QUICK_WAYS:
        assert_same(module_for(HEAD + body, way)["f"](*GIVEN.values()), expected, rtol=1e-12)


@pytest.mark.parametrize("place", PLACES)
def test_a_slice_reads_and_updates_what_numpy_does(place):
    index = eval(f"np.s_[{place}]", {"np": np} | GIVEN)
    written, added, cleared, counts = Q.copy(), Q.copy(), Q.copy(), np.zeros(Q.shape)
    written[index], cleared[index] = -Q[index], 0
    np.add.at(added, index, Q[index])
    np.add.at(counts, index, 1)
    updates = [f"(let q[{place}] {x} in q)" for x in (f"≔ −q[{place}]", f"+= q[{place}]", "≔ 0")]
    derivative = f"∂ sum(flattened(q[{place}]²)) / ∂ q"
    body = f"(q[{place}], {', '.join(updates)}, {derivative})"
    assert_gives(body, (Q[index], written, added, cleared, 2 * Q * counts))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("sum(x[:t] · y[N − t :])", lambda t: X[:t] @ Y[5 - t :]),
        ("x[:t] @ q[:t, 0]", lambda t: X[:t] @ Q[:t, 0]),
        ("most(x[t − 1 :]) + least(exp(y[:t]))", lambda t: X[t - 1 :].max() + np.exp(Y[:t].min())),
        ("argmax(x[:t]) + product(y[:t])", lambda t: X[:t].argmax() + Y[:t].prod()),
        ("sum((x[:t] > 0) · positions(x[:t]))", lambda t: np.flatnonzero(X[:t] > 0).sum()),
        ("let w ≔ x[:t] in w[t − 1] + rows(w)", lambda t: X[t - 1] + t),
        ("mean(x[:t]) + logSumExp(y[:t])", lambda t: X[:t].mean() + np.logaddexp.reduce(Y[:t])),
        ("sum(v² for v in x[:t])", lambda t: (X[:t] ** 2).sum()),
        ("sum([v · w for (v, w) in (x[:t], y[:t])])", lambda t: X[:t] @ Y[:t]),
        ("most(sum(q[:t, : min(t, M), 0]))", lambda t: Q[:t, :t, 0].sum(1).max()),
        ("sum(most(q[:t, j, 0] + j for j < M))", lambda t: (Q[:t, :, 0] + range(4)).max(1).sum()),
        ("sum(q[:, 1, :min(t, K)])", lambda t: Q[:, 1, :t].sum(1)),
        ("sum(y[ids[:t]]) + sum(x[:t][1:])", lambda t: Y[IDS[:t]].sum() + X[1:t].sum()),
        ("∂ sum(x[:t]²) / ∂ x", lambda t: 2 * X * (np.arange(5) < t)),
        ("let x[:t] += y[:t] in x", lambda t: X + Y * (np.arange(5) < t)),
        (
            "let q[t:, 1:, 0] ≔ 0 in sum(q[:, :, 0])",
            lambda t: Q[:, 0, 0] + Q[:, 1:, 0].sum(1) * (np.arange(5) < t),
        ),
        ("let z ≔ [0, 0, 0] in let z[ids[: t + 2]] += 1 in z", lambda t: np.bincount(IDS[: t + 2])),
    ],
)
def test_a_slice_that_is_only_reduced_may_have_any_length(term, expected):
    body = f"let (_, each) ≔ scan s ≔ 0 for 1 ≤ t < N do (s, {term}) in\n"
    rows = [expected(t) for t in range(1, 5)]
    assert_gives(body + f"  (each, [{term} for 1 ≤ t < N])", (rows, rows))


def test_a_loop_that_counts_for_itself_may_cut_slices():
    body = "loop s ≔ 0, z ≔ x, k ≔ 0 while k < N do (s + sum(x[:k]), let z[k:] += 1 in z, k + 1)"
    assert_gives(body, (X.cumsum()[:4].sum(), X + range(1, 6), 5))


def test_a_moving_window_has_one_length():
    body = "([x[t : t + 3] for t < N − 2], [ids[i · b : (i + 1) · b] for i < 2],"
    body += " loop s ≔ 0, at ≔ a for t < 2 do (s + x[at : at + 2], at + 1))"
    windows = np.lib.stride_tricks.sliding_window_view(X, 3)
    assert_gives(body, (windows, IDS[:6].reshape(2, 3), (X[1:3] + X[2:4], 3)))


def test_a_window_that_starts_where_sizes_say_has_its_own_length():
    body = "loop z ≔ x[:2] for t < 2 do let at ≔ floor(rows(z) / 2) in z + x[at : at + 2]"
    assert_gives(body, X[:2] + 2 * X[1:3])


def test_a_ragged_slice_may_fill_a_fixed_one():
    body = "[let x[:2] ≔ y[ids[i] : ids[i + 2] + 2] in x for i < 1]"
    assert_gives(body, [[*Y[2:4], *X[2:]]])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x[b:a]", "the slice 3:1 does not fit an axis of size 5"),
        ("x[a − 2 : b]", "the slice -1:3 does"),
        ("x[: 2 · b]", "the slice 0:6 does"),
        ("x[2 · b :]", "the slice 6:5 does"),
        ("x[a / 2 : a / 2 + 1]", "the slice 0.5:1.5 does"),
        ("sum(x[: b / 2])", "the slice 0:1.5 does"),
        ("sum(x[: 0 · a / 0])", "the slice 0:nan does"),
        ("let x[b : b + 3] ≔ 0 in x", "the slice 3:6 does"),
        ("[sum(x[t : t + 3]) for t < N]", "the slice 3:6 does .* where t = 3"),
        ("[sum(x[:t] · y[t:]) for t < N]", "lengths 0 and 5 disagree"),
        ("[sum(x[(ids + b)[:t]]) for t < N]", "index 5 is not a position"),
        ("q[a:b, 2 · b]", "index 6 is not a position"),
    ],
)
def test_a_slice_that_does_not_fit_raises(body, message):
    for way in QUICK_WAYS:
        with pytest.raises(ValueError, match=message):
            module_for(HEAD + body, way)["f"](*GIVEN.values())


@pytest.mark.parametrize("way", ["default", "numba"])
def test_each_instance_of_a_batch_has_bounds_of_its_own(way):
    f = module_for("fn f(x: Tensor[N], a, b) ↦ (sum(x[a:b]), x[a : a + 2])", way)["f"]
    assert_same(f(X, [0, 3, 1], [4, 3, 2]), ([X[:4].sum(), 0, X[1]], [X[:2], X[3:], X[1:3]]))


def test_a_slice_that_is_reduced_is_not_copied():
    f, x = hilbertc.loads("fn f(x: Tensor[N]) ↦ x[1:] @ x[: N − 1]").f, np.ones(500_000)
    assert peak_bytes(f, x) < x.nbytes / 10


@pytest.mark.parametrize(
    ("short", "by_hand"),
    [
        ("x[1:] − x[: N − 1]", "x[1 + range(N − 1)] − x[range(N − 1)]"),
        ("[x[t : t + 3] for t < N − 2]", "[x[t + range(3)] for t < N − 2]"),
        ("let x[2:4] += y[:2] in x", "let x[2 + range(2)] += y[range(2)] in x"),
        ("[sum(x[:i] · y[:i]) for i < N]", "[sum(x[k] · y[k] for k < i) for i < N]"),
        ("[most(x[i:]) for i < N]", "[most(x[k] for i ≤ k < N) for i < N]"),
        ("x @ y", 'einsum("a,a->", x, y)'),
        ("q[0] @ q[1, 0]", 'einsum("ab,b->a", q[0], q[1, 0])'),
        ("sum(x[k] for 1 ≤ k < 4)", "sum(x[1 + k] for k < 3)"),
        ("most(x[k] for k < N if y[k] > 0)", "most(if y[k] > 0 then x[k] else −inf for k < N)"),
        ("logSumExp(x[k] + k for k < N)", "logSumExp([x[k] + k for k < N])"),
        ("let (x', x'') ≔ (x, y) in x' · x''", "x · y"),
    ],
)
def test_the_notation_expands_to_what_is_written_by_hand(short, by_hand):
    results = [lowered(HEAD + each, "f", optimise=False).results for each in (short, by_hand)]
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "body",
    [
        "let m[a:, :] += m[:b, t : t + 3] @ (v' · v'') · x[:] in m",
        "argmax(f(i) for a + 1 ≤ i < n, j < i if i > 0 ∧ c) + g(k for k < n)",
        "loop s ≔ 0 for −1 ≤ t < n do x[(if s then 1 else 2) :]",
    ],
)
def test_the_notation_is_printed_as_it_is_written(body):
    (clause,) = parse(Source("Test.hb", f"fn f ↦ {body}")).clauses
    assert show_clause(clause) == f"fn f ↦ {body}"
