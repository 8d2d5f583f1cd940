"""Instances and entries that run in lanes give what each gives alone."""

import numpy as np
import pytest
from fuzz.running import built_kernels
from harness import assert_same, doorway, module_for

import hilbertc

COLLATZ = """
fn walked(start, counts: Tensor[K]) ↦
  let (x, steps, seen) ≔
    loop x ≔ start, steps ≔ 0, seen ≔ counts while x ≠ 1 do
      let seen[mod(x, K)] += 1 in
      let x ≔ require(x ≠ 9232, x, "{} goes too high", start) in
      (if mod(x, 2) = 0 then x / 2 else 3 · x + 1, steps + 1, seen)
  in (steps, seen)
"""
CALM = [1, 2, 3, 6, 7, 9, 12, 18, 19, 25, 26, 33, 39, 43, 49, 57, 65, 78, 87, 100]


def built_forms(f):
    """Return, for each kernel in a doorway's module, the forms that have machine code."""
    names = f.__wrapped__.__globals__
    return [names[each].built for each in built_kernels(names)]


def walked(x, counts):
    steps, seen = 0, list(counts)
    while x != 1:
        seen[x % len(seen)] += 1
        x, steps = x // 2 if x % 2 == 0 else 3 * x + 1, steps + 1
    return steps, seen


@pytest.mark.parametrize("batch", [(), (1,), (7,), (8,), (16,), (17,), (3, 15)])
@pytest.mark.parametrize("is_shared", [True, False])
def test_instances_stop_at_their_own_turns_and_need_fill_no_block(batch, is_shared):
    rng = np.random.default_rng(0)
    starts = rng.choice(CALM, batch)
    counts = rng.integers(9, size=(5,) if is_shared else (*batch[-1:], 5))
    pairs = zip(starts.flat, np.broadcast_to(counts, (*batch, 5)).reshape(-1, 5), strict=True)
    steps, seen = zip(*(walked(*pair) for pair in pairs), strict=True)
    f = doorway(COLLATZ, "walked", "numba")
    assert_same(f(starts, counts), (np.reshape(steps, batch), np.reshape(seen, (*batch, 5))))
    assert any(form.width > 1 for form in max(built_forms(f), key=len)) or np.prod(batch) < 8


def test_the_error_is_that_of_the_first_instance_though_a_later_one_fails_sooner():
    starts = np.array(CALM)
    starts[[5, 9]] = 27, 9232
    with pytest.raises(ValueError, match="27 goes too high"):
        doorway(COLLATZ, "walked", "numba")(starts, np.zeros(5))


@pytest.mark.parametrize("rows", [0, 1, 15, 16, 17, 40])
def test_entries_with_ragged_sums_and_branches(rows):
    program = """fn f(first: Index[S], count: Index[S], w: Tensor[E]) ↦
      [if count[s] > 0 then sum(w[first[s] + k] for k < count[s]) / count[s] else −1 for s < S]"""
    rng = np.random.default_rng(0)
    count = rng.integers(5, size=rows)
    first, w = count.cumsum() - count, rng.integers(9, size=count.sum())
    expected = [w[a : a + n].mean() if n else -1 for a, n in zip(first, count, strict=True)]
    assert_same(module_for(program, "kernels")["f"](first, count, w), np.array(expected))


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8, np.float32, np.float64])
@pytest.mark.usefixtures("unchecked_indices")
def test_positions_of_any_dtype_name_the_same_entries(dtype):
    program = """fn f(shift: Index[N], to: Index[M], v: Tensor[M]) ↦
      [sum(v[m − shift[n]] + 100 · v[to[m]] + to[m] / 2 for n < N) for m < M]"""
    rng = np.random.default_rng(0)
    shift, to = (rng.integers(-45, 45, n).astype(dtype) for n in (3, 37))
    v = rng.integers(9, size=37)

    def read(position):
        return v[int(position)] if 0 <= position < len(v) else 0

    expected = [
        sum(read(m - float(x)) + 100 * read(to[m]) + float(to[m]) / 2 for x in shift)
        for m in range(37)
    ]
    assert_same(module_for(program, "kernels")["f"](shift, to, v), np.array(expected))


@pytest.mark.parametrize("columns", [0, 15, 16, 31, 32, 39, 40])
def test_a_row_in_a_turn_takes_whole_blocks_and_then_the_rest(columns):
    program = """fn f(x: Tensor[T, N]) ↦
      loop v ≔ x[0], total ≔ 0 for t < T do (max(v, x[t]), total + sum(v[i] · i for i < N))"""
    x = np.random.default_rng(0).integers(99, size=(4, columns))
    highest = np.maximum.accumulate(x)
    expected = highest[-1], np.sum((x[0] + highest[:-1].sum(0)) * np.arange(columns))
    assert_same(module_for(program, "kernels")["f"](x), expected)


def test_a_row_that_each_lane_reads_often_is_read_from_scratch():
    program = """fn f(x: Tensor[N, D], c: Tensor[K, D]) ↦
      [argmin(sum(abs(x[n, d] − c[k, d]) for d < D) for k < K) for n < N]"""
    x, c = (np.random.default_rng(n).integers(9, size=(n, 3)) for n in (21, 5))
    names = module_for(program, "kernels")
    assert_same(names["f"](x, c), np.abs(x[:, None] - c).sum(-1).argmin(-1))
    assert "x_row" in names["_f_table_kernel"].source.function.__code__.co_varnames


@pytest.mark.usefixtures("unchecked_indices")
def test_lanes_that_are_only_usually_consecutive():
    f = doorway(
        """fn f(x: Tensor[N], by: Scalar) ↦
  [x[i − by] + 2 · x[max(i − 20, 0)] + 4 · x[mod(i + 5, N)] + exp(0 · x[i]) for i < N]""",
        "f",
        "numba",
    )
    x, i = np.arange(1.0, 71.0) ** 2, np.arange(70)
    rest = 2 * x[np.maximum(i - 20, 0)] + 4 * np.roll(x, -5) + 1
    padded = np.concatenate([np.zeros(70), x, np.zeros(70)])
    for by in (0, 3, -19, 70):
        assert_same(f(x, by), padded[70 + i - by] + rest)
    assert_same(f(x, 0.5), rest)


def test_short_lengths_are_fixed_in_two_forms_at_most():
    f = doorway("fn f(x: Tensor[N, K]) ↦ [most(x[i, k] − k for k < K) for i < N]", "f", "numba")
    for width in (2, 3, 4, 5, 2):
        x = np.random.default_rng(width).normal(size=(100_000, width))
        assert_same(f(x), (x - np.arange(width)).max(1))
    assert [len(each) for each in built_forms(f)] == [3]


def test_nested_searches_over_small_tables_are_built_once():
    text = """fn f(x: Tensor[N, K]) ↦
      loop y ≔ x[0] while most(y) < 50 do
        loop z ≔ y + 1 while mod(z[0], 5) > 0 do [z[k] + most(x[i, k] for i < N) for k < K]"""
    f = doorway(text, "f", "numba")
    for width in (2, 3, 4):
        assert_same(f(np.ones((50, width))), np.full(width, 50))
    assert max(map(len, built_forms(f))) == 1


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
@pytest.mark.usefixtures("unchecked_indices")
def test_each_instance_may_have_its_own_positions_of_any_dtype(dtype):
    text = """fn f(x: Tensor[N], at: Index[K], n: Scalar) ↦
  loop total ≔ 0 for t < n do total / 2 + x[at[t]]"""
    x, at = np.array([1.0, 2, 4]), np.random.default_rng(0).integers(3, size=(20, 2))
    expected = x[at[:, 0]] / 4 + x[at[:, 1]] / 2 + x[0]
    assert_same(doorway(text, "f", "numba")(x, at.astype(dtype), 3), expected)


def test_a_term_that_is_the_same_in_every_lane_counts_once_for_each():
    text = "fn f(x: Tensor[N], y: Tensor[M]) ↦ loop z ≔ 1 for i < N do sum(z + x[i] for j < M)"
    f = hilbertc.loads(text, target="numba", optimise=False).f
    assert f([1, 2], np.ones(40)) == 40 * (40 * (1 + 1) + 2)
