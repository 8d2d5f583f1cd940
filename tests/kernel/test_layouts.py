"""Kernels read arrays as they lie: in any dtype, with any strides, and broadcast over a batch."""

import itertools

import numpy as np
import pytest
from harness import assert_same, measured, module_for

import hilbertc

TEXT = """
fn picked(table: Tensor[S, A], s: Scalar, a: Scalar) ↦ table[s, a] / 2
fn walked(to: Index[S, A], x: Tensor[S], n) ↦
  loop total ≔ 0 for t < n do total / 2 + x[to[t, mod(t, A)]]
fn mixed(x: Tensor[N], w: Tensor[N], c: Scalar) ↦
  loop y ≔ c for i < N do y / 2 + x[i] · w[i]
fn few(table: Tensor[S, A], ids: Index[B]) ↦ loop z ≔ 0 for i in ids do z / 2 + most(table[i])
fn flagged(flags: Tensor[S, A], ids: Index[B]) ↦
  loop z ≔ 0 for i in ids do if flags[i, 1] then z + 1 else 2 · z
fn halves(table: Tensor[S, A]) ↦ table / 2
fn sometimes(table: Tensor[S, A], n) ↦ loop z ≔ 0 for t < n do sum(sum(z + table))
fn changed(table: Tensor[S, A], n) ↦ loop q ≔ table for t < n do let q[t, 0] += 0.5 in q
"""
ROWS = np.array([0, 1, 2, 499, 250] * 4)


def assert_picked_with_no_copy(table):
    f = module_for(TEXT, "kernels")["picked"]
    for rows in 1, ROWS[:3, None], ROWS[:, None]:
        result, peak = measured(f, table, rows, 2)
        expected = table[..., np.ravel(rows), 2].astype(float).T / 2
        assert_same(np.ravel(result), expected.ravel())
        assert peak < 30_000


def extremes(dtype):
    """Return a table that holds the least and the greatest value of a dtype."""
    if dtype.kind in "iu":
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 3]
    else:
        values = [-0.1, 1000.5, 0]
    return np.resize(np.array(values, dtype), (500, 301))


@pytest.mark.parametrize("dtype", "?bBhHiIqQefd")
def test_a_table_of_any_dtype_is_read_with_no_copy(dtype):
    assert_picked_with_no_copy(extremes(np.dtype(dtype)))


LAYOUTS = {
    "transposed": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1],
    "every other column": lambda x: x[:, ::2],
    "one row repeated": lambda x: np.broadcast_to(x[1], x.shape),
    "a field of records": lambda x: np.rec.fromarrays([-x, x])["f1"].view(np.ndarray),
    "a batch of views": lambda x: np.stack([x, x[::-1], x // 2], -1).transpose(2, 0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_with_any_strides_is_read_with_no_copy(layout):
    assert_picked_with_no_copy(LAYOUTS[layout](np.random.default_rng(0).normal(size=(500, 301))))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, float])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_loop_reads_positions_with_no_copy(layout, dtype):
    rng = np.random.default_rng(0)
    to, x = LAYOUTS[layout](rng.integers(500, size=(500, 301)).astype(dtype)), rng.normal(size=500)
    expected = sum(x[to[..., t, t].astype(int)] / 2 ** (4 - t) for t in range(5))
    for batch in (), (20, 1):
        result, peak = measured(module_for(TEXT, "kernels")["walked"], to, x, np.full(batch, 5))
        assert_same(result, expected + np.zeros(batch))
        assert peak < 30_000


def assert_a_few_rows_are_read_with_no_copy(table):
    rows = table[..., ROWS, :].astype(float).max(-1)
    expected = sum(rows[..., at] / 2.0 ** (len(ROWS) - 1 - at) for at in range(len(ROWS)))
    result, peak = measured(module_for(TEXT, "kernels")["few"], table, ROWS)
    assert_same(result, expected, 1e-15)
    assert peak < 30_000


@pytest.mark.parametrize("dtype", "?BhQef")
def test_a_loop_reads_a_few_rows_of_any_dtype_with_no_copy(dtype):
    assert_a_few_rows_are_read_with_no_copy(extremes(np.dtype(dtype)))


@pytest.mark.parametrize("layout", ["transposed", "every other column", "a batch of views"])
def test_a_loop_reads_a_few_rows_with_any_strides_with_no_copy(layout):
    table = np.random.default_rng(0).integers(256, size=(500, 301), dtype=np.uint8)
    assert_a_few_rows_are_read_with_no_copy(LAYOUTS[layout](table))


@pytest.mark.parametrize("count", [1, 8, 9, 50])
def test_rows_that_are_asked_for_early_are_still_checked_in_turn(count):
    table, f = np.ones((3000, 400), np.uint8), module_for(TEXT, "kernels")["few"]
    assert f(table, np.arange(count)) == 2 - 2 / 2**count
    with pytest.raises(ValueError, match=f"index 1e.300 .* in iteration {count} "):
        f(table, np.r_[np.arange(count), 1e300, np.nan, -1])


def test_a_loop_reads_bytes_as_flags_with_no_copy():
    flags = np.random.default_rng(0).choice(np.uint8([0, 2, 255]), (500, 301))
    expected = 0
    for row in ROWS:
        expected = expected + 1 if flags[row, 1] else 2 * expected
    result, peak = measured(module_for(TEXT, "kernels")["flagged"], flags, ROWS)
    assert result == expected and peak < 30_000


def test_every_float16_is_read_as_numpy_reads_it():
    table = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    with np.errstate(invalid="ignore"):
        expected = table.astype(float) / 2
    assert_same(module_for(TEXT, "kernels")["halves"](table), expected)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", [0, 1])
def test_a_narrow_table_may_also_be_swept_or_copied(order, n):
    table = np.random.default_rng(0).integers(256, size=(200, 101)).astype(np.uint8, order=order)
    module = module_for(TEXT, "kernels")
    assert module["sometimes"](table, n) == n * int(table.sum())
    expected = table.astype(float)
    expected[0, 0] += n / 2
    assert_same(module["changed"](table, n), expected)


@pytest.mark.parametrize("dtype", [">f8", ">i4", "g", "unaligned"])
def test_a_table_that_machine_code_cannot_read_is_converted(dtype):
    values, f = np.arange(1500.0).reshape(500, 3), module_for(TEXT, "kernels")["picked"]
    if dtype == "unaligned":
        table = np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(500, 3)
    else:
        table = values.astype(dtype)
    for _ in ("with a new plan", "with the old"):
        assert_same(f(table, ROWS, 2), values[ROWS, 2] / 2)


@pytest.mark.parametrize("whole", [(2, 3), (3, 2, 7)])
def test_each_argument_may_have_any_part_of_the_batch(whole):
    f, rng = module_for(TEXT, "kernels")["mixed"], np.random.default_rng(0)
    parts = [*itertools.product(*((1, length) for length in whole)), whole[1:], ()]
    for own, other in itertools.product(parts, parts[-4:]):
        x, w, c = rng.normal(size=(*own, 2)), rng.normal(size=(*other, 2)), rng.normal(size=own)
        expected = (c / 2 + x[..., 0] * w[..., 0]) / 2 + x[..., 1] * w[..., 1]
        assert_same(f(x, w, c), expected, 1e-15)
        assert_same(f(np.broadcast_to(x, (*expected.shape, 2)), w, c), expected, 1e-15)


def test_what_part_of_a_batch_shares_is_not_copied_for_each_instance():
    x, w = np.ones((30, 1, 1000), np.float32), np.ones((40, 1000))
    result, peak = measured(module_for(TEXT, "kernels")["mixed"], x, w, 0)
    assert_same(result, np.full((30, 40), 2))
    assert peak < 400_000


@pytest.mark.parametrize("row", [3, 16, 49, 100])
def test_numbers_are_read_across_the_ends_of_a_batch_s_rows(row):
    f, x = module_for("fn f(x, y) ↦ x · y + 1", "kernels")["f"], np.arange(2.0 * row)
    column = np.arange(7.0)[:, None]
    for y in x[:row], x[::2], x[::-2]:
        assert_same(f(column, y), column * y + 1)


SHIFTED = """
fn back(x: Tensor[N], last: Scalar) ↦
  loop y ≔ 0, z ≔ 0 for k < 3 do (y / 2 + x[last − k], 1 / last + last · 2^40 · 2^40)
fn capped(x: Tensor[N], by: Index[3], cap: Scalar) ↦
  [x[min(max(by[k], 0), cap)] + x[min(k + by[k], cap)] for k < 3]
"""


@pytest.mark.parametrize("way", ["kernels", "card"])
def test_a_scalar_that_positions_come_from_keeps_its_meaning(way):
    back, capped = (module_for(SHIFTED, way)[name] for name in ("back", "capped"))
    x = np.array([1.0, 20, 300, 4000])
    for last in 3, 3.0, np.float32(3), np.uint8(3):
        assert_same(back(x, last), (1000 + 150 + 20, 1 / 3 + 3 * 2.0**80))
    assert_same(back(x, [2, 3] * 10)[0], [75 + 10 + 1, 1170] * 10)
    wrong = {1: "-1", 2.5: "2.5", -0.0: "-1", 1e-20: "1e-20", 2.0**63: "9", np.nan: "nan"}
    for last, shown in wrong.items():
        with pytest.raises(ValueError, match=f"index {shown}.* is not a position"):
            back(x, last)
    by = np.array([0, np.iinfo(np.int64).max, -1])
    assert_same(capped(x, by, 2), [2, 600, 21])
    assert_same(capped(x, [0, 1, 0], np.inf), [2, 320, 301])
    for cap in np.nan, 1.5:
        with pytest.raises(ValueError, match=f"index {cap} is not a position"):
            capped(x, by, cap)


def test_a_whole_scalar_that_positions_come_from_is_read_as_an_integer():
    module = hilbertc.loads(SHIFTED, "Shifted", target="numba")
    module.back(np.zeros(4), 3.0)
    (form,) = module._back_loop_kernel.built
    assert np.int64 in [each.dtype for each in form.readings]
