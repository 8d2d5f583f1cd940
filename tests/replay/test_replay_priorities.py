"""`Priorities` against exact running sums, and at the edges of float64."""

import bisect
import copy
import itertools
import pickle
import threading
from fractions import Fraction

import harness
import numpy as np
import pytest
from harness import allocating_under

from hilbertc.replay import Priorities, _generated

ALMOST_ONE = np.nextafter(1, 0)
ENDS = [0, ALMOST_ONE]


def holding(priorities, alpha=1):
    result = Priorities(len(priorities), alpha)
    result.update(range(len(priorities)), priorities)
    return result


def by_hand(priorities, alpha, draws, beta):
    masses = [each**alpha if each else 0.0 for each in priorities]
    up_to = list(itertools.accumulate(map(Fraction, masses)))
    ids = [bisect.bisect_right(up_to, Fraction(draw) * up_to[-1]) for draw in draws]
    # The weights as first published: (N · chance)^-beta, over the greatest that any row has.
    total = float(up_to[-1])
    weights = [(len(masses) * mass / total) ** -beta if mass else 0 for mass in masses]
    return ids, np.array(weights)[ids] / max(weights)


@pytest.mark.parametrize("size", [1, 2, 31, 32, 33, 100, 1024, 1025, 1100])
@pytest.mark.parametrize("alpha", [0, 0.6, 2])
def test_draws_follow_the_updates(size, alpha):
    rng = np.random.default_rng(size)
    ours, plain = Priorities(size, alpha), [0.0] * size
    for count in (1, 5, 2 * size, 20):
        ids = rng.integers(size, size=count)
        values = rng.exponential(size=count) * (rng.random(count) < 0.7)
        values[-1] += 1
        ours.update(ids, values)
        for row, value in zip(ids, values, strict=True):
            plain[row] = value
        draws, beta = [0, *rng.random(30), 1 - 1e-12], rng.random()
        harness.assert_same(ours.sample(draws, beta), by_hand(plain, alpha, draws, beta), 1e-13)


def test_a_draw_on_a_boundary_takes_the_later_row():
    ids, weights = holding([0, 1, 0, 2, 1, 0]).sample([0, 0.25, 0.75, ALMOST_ONE], 1)
    assert (ids.dtype, ids.tolist(), weights.tolist()) == (np.int64, [1, 3, 4, 4], [1, 0.5, 1, 1])


def test_rounding_never_draws_a_row_of_priority_zero():
    rng = np.random.default_rng(0)
    for _ in range(100):
        values = 10 ** rng.uniform(-18, 3, 2000) * (rng.random(2000) < rng.choice([0.005, 0.3]))
        edges = values.cumsum()[values > 0] / values.sum()
        draws = np.concatenate([ENDS, edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
        ids, weights = holding(values).sample(np.minimum(draws, ALMOST_ONE), 1)
        assert values[ids].all()
        np.testing.assert_allclose(weights, values[values > 0].min() / values[ids], 1e-13)


def test_a_huge_priority_leaves_no_trace():
    priorities = holding(np.full(2000, 1e-9))
    for value in (1e20, 1e-30, 1e-9):
        priorities.update(7, value)
        priorities.sample([0], 1)
    ids, weights = priorities.sample((np.arange(2000) + 0.5) / 2000, 1)
    assert (ids.tolist(), set(weights)) == (list(range(2000)), {1})


def test_the_ends_of_float64():
    assert holding([0, 5e-324, 0]).sample(ENDS, 1)[0].tolist() == [1, 1]
    weight = holding([1e-300, 1e300]).sample([0.5], 0.1)[1]
    np.testing.assert_allclose(weight, [1e-60], 1e-12)


def test_the_forms_of_an_update():
    priorities = Priorities(np.int64(6), 1)
    priorities.update([], [])
    priorities.update(0, 1)
    priorities.update(range(1, 3), 2.0)
    priorities.update([[3], [3]], [[9], [4]])
    priorities.update(np.array([4, 5], np.uint8), np.array([[6], [1]], np.float16))
    ids, _ = priorities.sample(np.arange(16) / 16, 0)
    assert np.bincount(ids).tolist() == [1, 2, 2, 4, 6, 1]
    assert [each.shape for each in priorities.sample([], 1)] == [(0,), (0,)]
    assert priorities.sample(np.zeros(1, np.float32), 1)[1].dtype == np.float32


def test_lanes():
    priorities = Priorities((40, 3), 1)
    priorities.update([[39, 2], [5, 1]], [3, 1])
    harness.assert_same(priorities.sample(ENDS, 1), ([[5, 1], [39, 2]], [1, 1 / 3]), 1e-15)
    with pytest.raises(ValueError, match="there is no lane 3"):
        priorities.update([[0, 3]], 1)
    with pytest.raises(ValueError, match="must be pairs"):
        priorities.update([0, 1], 1)


@pytest.mark.parametrize(
    ("ids", "values", "error", "message"),
    [
        ([0, 1], [5, np.nan], ValueError, "finite and at least 0, but one is nan"),
        ([1, 1], [-1, 5], ValueError, "but one is -1"),
        ([0, 1], [5, np.inf], ValueError, "but one is inf"),
        ([0, 1], [5, 1e154], ValueError, "too small or too large"),
        ([0, 1], [5, 1e-200], ValueError, "too small or too large"),
        ([0, 3], [5, 5], ValueError, "row 3 was never written.* 0 to 2"),
        ([0, -1], [5, 5], ValueError, "row -1 was never written"),
        ([0, 0.5], [5, 5], ValueError, "row 0.5 was never written"),
        ([0, 1], [5, 5, 5], ValueError, r"one for each id, \(2,\)"),
        ([0, 1], np.ma.array([5, 5], mask=[0, 1]), ValueError, "masked entries"),
        ([True, False, True], 5, TypeError, "its dtype is bool"),
        ([0], ["5"], TypeError, "`priorities` must hold"),
    ],
)
def test_a_refused_update_changes_nothing(ids, values, error, message):
    priorities = holding([1, 1, 0], 2)
    with pytest.raises(error, match=message):
        priorities.update(ids, values)
    harness.assert_same(priorities.sample([0.49, 0.51], 1), ([0, 1], [1, 1]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Priorities(0, 1), ValueError, "`size` must be at least 1"),
        (lambda: Priorities(1e6, 1), TypeError, "`size` must be an integer"),
        (lambda: Priorities((2, 2, 2), 1), ValueError, r"`size` must be \[T\] or"),
        (lambda: Priorities(2, -1), ValueError, "`alpha` must be finite and at least 0"),
        (lambda: Priorities(2, np.nan), ValueError, "`alpha` must be finite"),
        (lambda: Priorities(2, 0).sample([0.5], 1), ValueError, "every priority is 0"),
        (lambda: holding([1]).sample([1], 1), ValueError, r"the draw 1 is outside \[0, 1\)"),
        (lambda: holding([1]).sample([np.nan], 1), ValueError, "the draw nan is outside"),
        (lambda: holding([1]).sample(32, 1), ValueError, "`draws` must have one axis"),
        (lambda: holding([1]).sample([0], -1), ValueError, "beta must be finite and at least 0"),
        (lambda: holding([1]).sample([0], [1, 1]), ValueError, "`beta` must be one number"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "again", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_draws_alike_and_stands_alone(again):
    rng = np.random.default_rng(0)
    original, draws = Priorities((700, 3), 0.6), rng.random(200)
    original.update(rng.integers([700, 3], size=(500, 2)), rng.random(500))
    expected, other = original.sample(draws, 0.4), again(original)
    assert repr(other) == "Priorities((700, 3), alpha=0.6)"
    harness.assert_same(other.sample(draws, 0.4), expected)
    other.update([[0, 0]], 1e30)
    assert not other.sample(draws, 0.4)[0].any()
    harness.assert_same(original.sample(draws, 0.4), expected)


@pytest.mark.parametrize("then", [lambda x: None, lambda x: x.update(500, 0)])
def test_an_update_that_ctrl_c_cuts_short_is_finished_later(monkeypatch, then):
    def interrupt(*_):
        raise KeyboardInterrupt

    priorities = holding([1] + [0] * 1999)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_generated, "parents", interrupt)
        priorities.update(range(2000), [0] * 1999 + [1])
    then(priorities)
    assert priorities.sample(ENDS, 1)[0].tolist() == [1999, 1999]


def test_a_thread_never_sees_half_an_update(monkeypatch):
    priorities, parents, seen = holding([1] + [0] * 999), _generated.parents, []
    reader = threading.Thread(target=lambda: seen.extend(priorities.sample(ENDS, 1)[0]))

    def read_meanwhile(*tree):
        monkeypatch.undo()
        reader.start()
        reader.join(0.05)
        assert not seen
        return parents(*tree)

    monkeypatch.setattr(_generated, "parents", read_meanwhile)
    priorities.update(range(1000), [0] * 999 + [1])
    reader.join()
    assert seen == [999, 999]


def test_a_long_run_of_updates_with_no_draw():
    priorities = Priorities(1300, 1)
    for row in range(1300):
        priorities.update(row, row % 2)
    assert priorities.sample((np.arange(650) + 0.5) / 650, 1)[0].tolist() == [*range(1, 1300, 2)]


def test_nothing_of_the_size_of_the_buffer_is_made():
    priorities = Priorities(1_000_001, 0.5)
    with allocating_under(50_000):
        priorities.update([1_000_000, 3], [9, 1])
        ids, _ = priorities.sample([0.2, 0.3], 1)
    assert ids.tolist() == [3, 1_000_000]


PROGRAM = """
open Prelude.Replay
fn steps(sums, lightest, draws) ↦
  (treeShape(3, 2), parentEntries(sums, lightest, [3, 4, 5]),
   prioritisedRows(sums, lightest, draws, 1))
"""


@pytest.mark.parametrize("way", ["interpreter", "literal", "default"])
def test_a_binary_tree_in_hilbert(way):
    """The masses are 1, 0 and 2."""
    sums, lightest = [[1, 2], [1, 0], [2, 0]], [[1, 2], [1, np.inf], [2, np.inf]]
    expected = (3, 3), ([1, 2], [1, 2], [1, 2]), ([0, 2], [1, 0.5])
    harness.assert_same(
        harness.doorway(PROGRAM, "steps", way)(sums, lightest, ENDS), expected, 1e-15
    )
