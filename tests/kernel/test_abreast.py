"""Instances and entries that run abreast give what each gives alone."""

import numpy as np
import pytest
from harness import assert_same, doorway, module_for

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
    assert f.__wrapped__.__globals__["_walked_walked_abreast"].signatures or np.prod(batch) < 8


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
    assert_same(module_for(program, "unjitted")["f"](first, count, w), np.array(expected))
