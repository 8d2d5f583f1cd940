"""Comprehensions and reductions on NumPy agree with the interpreter, however they are chunked."""

import itertools
from functools import cache

import numpy as np
import pytest
from harness import allocating_under, assert_same, doorway

import hilbertc

HEAD = "fn f(m: Tensor[N, K], x: Tensor[N], n: Tensor[N], c: Scalar) ↦ "
BODIES = {
    "views": "[most(m[i, k] · c + x[i] for k < K) for i < N]",
    "transposed": "[max(m[i, k], x[i]) for k < K, i < N]",
    "diagonal": "sum(m[k, k] − c for k < K)",
    "shifted": "[x[i + 1] − x[i − 1] + sum(x[i + k] · m[0, k] for k < K) for i < N]",
    "rows": "[cumulate(m[i]) + least(m[j] · x[i] for j < N) for i < N]",
    "constant": "([c for i < N], sum(c for i < N), product(2 for k < K), argmax(c for k < K))",
    "argmax": "[argmax(floor(m[j] · x[i]) for j < N) for i < N]",
    "nan": "[argmax(sqrt(m[i, k] − 0.2) for k < K) for i < N]",
    "shared": "([max(i, 2) · 3 for i < N], sum(x[i] · c for i < N), [c < n[i] for i < N])",
    "ragged": "[sum(m[i, mod(k, K)] · x[k] for k < n[i]) for i < N]",
    "ragged twice": "[[most(x[j] · m[i, k] for j < n[i] + k) for k < K] for i < N]",
    "ragged in ragged": "[sum(product(m[j, 0] + x[k] for k < n[j]) for j < n[i]) for i < N]",
    "ragged rows": "[sum(m[k] · most(m[i] − k) for k < n[i]) for i < N]",
    "ragged argmax": "[argmax(floor(3 · x[k]) + i for k < n[i] + 1) for i < N]",
    "by instance": "sum(least(m[i, k] · c for k < K) for i < c)",
    "triangle": "[sum(x[j] · x[i] for j < i) for i < N]",
    "branch": "[if x[i] > 0.5 then m[i] + most(x[j] for j < i) else cumulate(m[i]) for i < N]",
    "loop": "[loop y ≔ x[i] for t < n[i] do y · 0.5 + m[t, 0] for i < N]",
    "ending loop": "[sum(loop y ≔ 0 while y ≠ n[i] − k do y + 1 for k < n[i]) for i < N]",
    "in a loop": "loop v ≔ x for t < c do [sum(v[k] · m[i, 0] for k < n[i]) for i < N]",
    "by turn": "loop y ≔ 0 for t < c do y / 2 + sum(max(x[k], y) for k < t)",
    "level reused": "[loop y ≔ x[i] for t < 2 do most(x[j] − y for j < N) + x[i] for i < N]",
    "update": "[let x[n[i]] += c in let x[[i, 0, i]] ≔ [1, 2, 3] in x for i < N]",
    "updates": "[sum(loop y ≔ x for t < k do let y[t] += i in y for k < n[i]) for i < N]",
    "product": '[sum(einsum("nk,k->n", m, m[k] + i) for k < n[i]) for i < N]',
    "search": "[sum(sum(cumulate(m[k]) ≤ x[i]) for k < n[i]) for i < N]",
    "ragged arm": "[if x[i] < c / 5 then 1 + 2 · sum(x[k] for k < n[i]) else 3 for i < N]",
    "arm by instance": "if x[0] < 0.5 then 1 + 2 · sum(m[k, 0] for k < c) else 3",
    "check": '[sum(require(k < n[i], k, "past {}", k) for k < n[i]) for i < N]',
    "draws": "[sum(uniform(c, i, k) for k < n[i]) for i < N]",
    "sorted": "[argsort(floor(3 · m[i])) + sorted(m[i]) for i < N]",
}
# Each of these has a part that is the same in every turn, for its chunks to remember.
SWEEPS = {
    "sweep": "[most(m[i, k] + 0.5 · v[n[i] + k] for k < K) for i < N]",
    "ragged sweep": "[most(sum(m[j, k] · v[n[j]] for j < n[i] + k) for k < K) for i < N]",
    "ragged choice": "[argmax(floor(3 · v[n[j]]) − t · j for j < n[i] + 1) / 3 for i < N]",
    "tensors": "[sum(sum(cumulate(m[n[j]]) · v[j]) for j < n[i]) / 9 for i < N]",
    "masks": "[sum(if m[i] < 2 then m[i] · v[n[i]] else 0) for i < N]",
    "steady inside": "[v[i] · most(x[n[j]] − x[i] for j < n[i] + 1) for i < N]",
    "count by turn": "[sum(sum(x[n[j]] · m[i, k] + v[j] for k < K) for j < t) / 9 for i < N]",
    "changed in place": "[sum(let x[n[i]] += 1 in let x[t] += v[i] in x) / 9 for i < N]",
    "taken now and then": "[if v[i] > 0.5 then sum(v[n[j]] for j < n[i]) / 9 else 1 for i < N]",
    "inner loop": "loop u ≔ v for w < 2 do [sum(u[n[j]] · x[j] for j < n[i]) / 4 for i < N]",
    "outer turn": "loop u ≔ v for w < 2 do [most(u[j] · v[n[j]] for j < i + 1) for i < N]",
    "loop inside": "[loop y ≔ v[i] for u < 2 do sum(x[n[j]] · y + x[i] for j < i) / 4 for i < N]",
}
BODIES |= {name: f"loop v ≔ x for t < c do {body}" for name, body in SWEEPS.items()}
BATCHES = [((), (), (), ()), ((2,), (2,), (2,), (2,)), ((2,), (), (2, 1), (2, 2))]


def arguments(batches, rows):
    rng = np.random.default_rng(0)
    m, x, n, c = batches
    counts = rng.integers(rows + 1, size=(*n, rows))
    return rng.random((*m, rows, 3)), rng.random((*x, rows)), counts, rng.integers(6, size=c)


@cache
def expected(name, batches, rows):
    batch = np.broadcast_shapes(*batches)
    given = [
        np.broadcast_to(x, batch + x.shape[len(own) :])
        for x, own in zip(arguments(batches, rows), batches, strict=True)
    ]
    meaning = doorway(HEAD + BODIES[name], "f", "interpreter")
    results = [meaning(*(x[at] for x in given)) for at in np.ndindex(batch)]

    def stacked(parts):
        return np.reshape(parts, batch + np.shape(parts[0]))

    if isinstance(results[0], tuple):
        return tuple(map(stacked, zip(*results, strict=True)))
    return stacked(results)


@pytest.fixture
def chunked(monkeypatch):
    def with_sizes(f, entries, enough):
        monkeypatch.setitem(f.__wrapped__.__globals__, "_CHUNK", entries)
        monkeypatch.setitem(f.__wrapped__.__globals__, "_ENOUGH", enough)
        return f

    return with_sizes


@pytest.mark.parametrize("way", ["literal", "default"])
@pytest.mark.parametrize("name", [name for name in BODIES if name not in SWEEPS])
@pytest.mark.usefixtures("unchecked_indices")
def test_chunks_of_any_size_give_the_meaning(name, way, chunked):
    cases = [(batches, 5) for batches in BATCHES] + [(BATCHES[0], 0)]
    for sizes, (batches, rows) in itertools.product([(1, 1), (14, 6), (2**15, 2**11)], cases):
        f = chunked(doorway(HEAD + BODIES[name], "f", way), *sizes)
        assert_same(f(*arguments(batches, rows)), expected(name, batches, rows), 1e-12)


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.usefixtures("unchecked_indices")
def test_a_loop_gives_the_meaning_however_much_it_remembers(name, chunked, monkeypatch):
    cases = itertools.product([(3, 1), (14, 6), (2**15, 2**11)], [2_000, 2**25], BATCHES[:2])
    for sizes, room, batches in cases:
        f = chunked(doorway(HEAD + BODIES[name], "f", "default"), *sizes)
        monkeypatch.setitem(f.__wrapped__.__globals__, "_MEMO_BYTES", room)
        assert_same(f(*arguments(batches, 4)), expected(name, batches, 4), 1e-12)


@pytest.mark.parametrize("name", ["sweep", "inner loop"])
def test_a_sweep_works_out_its_positions_once(name, monkeypatch):
    f = hilbertc.loads(HEAD + BODIES[name]).f
    space, calls = f.__wrapped__.__globals__, []
    whole = space["_integer"]
    monkeypatch.setitem(space, "_integer", lambda x: calls.append(x) or whole(x))
    given = *arguments(BATCHES[0], 5)[:2], [0, 2, 1, 2, 0]
    f(*given, 1)
    for_one_turn = len(calls)
    f(*given, 30)
    assert len(calls) == 2 * for_one_turn


def test_what_a_loop_remembers_is_bounded():
    text = "loop v ≔ x for t < 2 do [most(v[max(i, j)] for j < N) for i < N]"
    f = hilbertc.loads(f"fn f(x: Tensor[N]) ↦ {text}").f
    with allocating_under(40e6):
        f(np.zeros(3_000))  # the positions would take 72 MB


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("if k < 9 then 1 + 2 · product(i + 1 for i < k) else 0", [5, 0, 13]),
        ("if k < 9 then sum(product(i + j for i < k) for j < 3) else 0", [8, 0, 30]),
        ("loop z ≔ 0 for t < 2 do if k < 9 + t then sum(z + 1 for i < k) else 0", [6, 0, 12]),
        ("loop z ≔ k while z < 9 do sum(z for i < z)", [16, 1e13, 9]),
    ],
)
def test_an_instance_runs_no_terms_that_it_does_not_reach(body, wanted):
    assert_same(hilbertc.loads(f"fn f(k: Scalar) ↦ {body}").f([2, 1e13, 3]), wanted)


@pytest.mark.parametrize("entries", [1, 4, 2**15])
def test_a_check_names_the_first_entry_that_fails(entries, chunked):
    text = '[sum(require(m[i, k] < 1, k, "at {} {}", i, k) for k < n[i]) for i < N]'
    m = np.zeros((4, 3))
    m[1, 2] = m[2, 0] = m[0, 1] = 1
    with pytest.raises(ValueError, match="at (1 2|2 0)" if entries == 4 else "at 1 2"):
        chunked(doorway(HEAD + text, "f", "default"), entries, entries)(
            m, np.zeros(4), [1, 3, 3, 0], 0
        )


def test_a_checked_read_names_its_instance_among_ragged_rows():
    f = hilbertc.loads(HEAD + "[sum(x[k] for k < n[i]) for i < N]").f
    with pytest.raises(ValueError, match=r"index 2 .* in instance \[2\] of the batch"):
        f(np.zeros((2, 1)), np.zeros(2), [[0, 1], [2, 0], [0, 3]], 0)


def test_traces_come_in_source_order_and_name_their_instance(capsys):
    text = '[trace(sum(trace(k, "k {}", k) for k < n[i]), "row {} is {}", i, m[i]) for i < N]'
    given = [[1, 2.5], [3, 4]], np.zeros(2)
    doorway(HEAD + text, "f", "interpreter")(*given, [2, 1], 0)
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["k 0", "k 1", "row 0 is [1, 2.5]", "k 0", "row 1 is [3, 4]"]
    f = doorway(HEAD + text, "f", "default")
    f(*given, [2, 1], 0)
    assert capsys.readouterr().err.splitlines() == lines
    f(*given, [[0, 0], [2, 1]], 0)
    printed = capsys.readouterr().err.splitlines()
    assert [x for x in printed if "[1]: " in x] == [f"instance [1]: {x}" for x in lines]
    assert len(printed) == len(lines) + 2


def test_seeds_give_the_published_numbers_alone_and_in_a_batch():
    f = hilbertc.loads("fn f(a, b) ↦ (subseed(a, b), uniform(a, 0))").f
    assert f(7, 3) == (1067217616574547, 0.9153980962857293)
    assert_same(f([7, 7], [3, 3]), ([1067217616574547] * 2, [0.9153980962857293] * 2))


@pytest.mark.parametrize("width", [1, 2, 6])
def test_argmax_of_many_short_rows_takes_the_first_of_equals_or_a_nan(width):
    f = doorway("fn f(x: Tensor[N, A]) ↦ argmax(x)", "f", "default")
    for values in ([-np.inf, 0, 1], [0, 1, np.nan]):
        x = np.random.default_rng(0).choice(values, (20_000, width))
        assert_same(f(x), x.argmax(-1))


@pytest.mark.parametrize("shape", [(3, 0), (3, 4), (9_000, 1), (9_000, 3), (2, 5_000, 2)])
def test_short_rows_of_a_tall_table(shape):
    """Tall tables are reduced a column at a time, and masks without becoming numbers."""
    text = """fn f(x: Tensor[N, K], y: Tensor[N, K]) ↦
      (most(x > y), least(x > y), argmax(x > y), cumulate(x), einsum("nk,nk->n", x, y))"""
    x, y = np.random.default_rng(0).normal(size=(2, *shape))
    above = 1.0 * (x > y)
    if not shape[-1]:
        text = text.replace("argmax(x > y)", "0 · sum(x)")
    first = above.argmax(-1) if shape[-1] else x.sum(-1)
    extremes = above.max(-1, initial=-np.inf), above.min(-1, initial=np.inf)
    expected = (*extremes, first, x.cumsum(-1), (x * y).sum(-1))
    assert_same(doorway(text, "f", "default")(x, y), expected, 1e-13)


@pytest.mark.parametrize("way", ["literal", "default"])
@pytest.mark.parametrize("c", [[1, 0, 0], [0, 1], [[1], [0], [1]]], ids=str)
def test_a_triangle_in_an_arm_whose_condition_alone_is_batched(way, c):
    text = """fn f(x: Tensor[N], c: Scalar) ↦
      if c then 1 + 2 · sum(most(x[k] · x[i] for k < i + 1) for i < N) else 0"""
    assert_same(doorway(text, "f", way)([1, 2, 3], c), 29 * np.array(c))


def test_a_loop_tests_only_once_what_it_never_changes(monkeypatch):
    step = 'require(s < 50, s, "too large") + require(c > 0, c, "c is {}", c)'
    f = hilbertc.loads(f"fn f(s: Scalar, c: Scalar) ↦ loop s ≔ s for t < 9 do {step}").f
    with pytest.raises(ValueError, match="c is -1"):
        f(0, [1, -1])
    with pytest.raises(ValueError, match="too large"):
        f(50, [1, -1])
    space, messages = f.__wrapped__.__globals__, []
    monkeypatch.setitem(space, "_require", lambda _, message, *__, **___: messages.append(message))
    assert f(0, [1, 2]).tolist() == [9, 18]
    assert messages == ["too large"] * 9
