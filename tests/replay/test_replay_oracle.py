"""hilbertc.replay and Prelude.Replay against plain loops, on seeded random buffers."""

import harness
import numpy as np
import pytest
import replay_cases as cases
from replay_cases import assert_identical

import hilbertc
from hilbertc import replay

CASES = 150


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def episodes(done, full, cursor):
    """List the rows of each episode, oldest first, with the episodes in order of last row."""
    last = len(done) - 1
    stops = {row for row, flag in enumerate(done) if flag}
    if not full:
        stops.add(last)
    elif cursor is not None:
        stops.add(cursor)
    stops = stops or {last}
    found = []
    for stop in sorted(stops):
        rows = [stop]
        while (before := rows[0] - 1 if rows[0] else last) not in stops:
            rows.insert(0, before)
        found.append(rows)
    return found


def history(found, row, n):
    """Return up to n rows that lead to `row` within its episode."""
    episode = next(rows for rows in found if row in rows)
    return episode[: episode.index(row) + 1][-n:]


def legal_slices(found, length):
    return sorted(rows[at : at + length] for rows in found for at in range(len(rows) - length + 1))


def random_ring(rng):
    """Return flags, the keywords that describe their buffer, and its episodes."""
    done = cases.flags(rng, int(rng.integers(1, 20)))
    full, (given, row) = rng.random() < 0.6, cases.cursor(rng, len(done))
    found = episodes(done if full or row is None else done[: row + 1], full, row)
    done = done.astype(cases.pick(rng, ["?", "u1", "f4"])).reshape(cases.pick(rng, [-1, (-1, 1)]))
    return done, {"at_capacity": full, "cursor": given}, found


def test_bounds(rng):
    for _ in range(CASES):
        call, cursor = cases.bounds_call(rng)
        signal = call.get("end", call.get("trajectory"))
        expected = [], [], []
        for lane in sorted(np.ndindex(signal.shape[1:]), key=lambda at: at[-1:] + at[:-1]):
            done = column = signal[:, *lane].tolist()
            if "trajectory" in call:
                done = [a != b for a, b in zip(column, column[1:] + column[:1], strict=True)]
            for rows in episodes(done, call["at_capacity"], cursor):
                expected[0].append([rows[0], *lane])
                expected[1].append([rows[-1], *lane])
                expected[2].append(len(rows))
        before = signal.copy()
        for ours, theirs in zip(replay.find_start_stop_traj(**call), expected, strict=True):
            assert_identical(ours, np.array(theirs, np.int64))
        assert_identical(signal, before)


def test_cat_frames(rng):
    for _ in range(CASES):
        call = cases.stacks_call(rng)
        frames, n, mask = call["tensor"], call["N"], call["done_mask"]
        slots = [np.full_like(frames, call["padding_value"]) for _ in range(n)]
        for *lane, t in np.ndindex(frames.shape[: frames.ndim + call["time_dim"] + 1]):
            window = range(t - n + 1, t + 1)
            padded = [step < 0 for step in window] if mask is None else mask[*lane, t].tolist()
            for slot, step in enumerate(window):
                if call["padding"] == "same":
                    step = window[min(max(slot, sum(padded)), n - 1)]
                elif padded[slot]:
                    continue
                if step >= 0:
                    slots[slot][*lane, t] = frames[*lane, step]
        if mask is not None and rng.random() < 0.5:
            call["done_mask"] = mask[..., None, :]
        stacks = replay.cat_frames(**call)
        assert_identical(stacks, np.concatenate(slots, call["dim"]))
        assert not np.shares_memory(stacks, frames)


def test_done_to_mask(rng):
    for _ in range(CASES):
        done = cases.flags(rng, cases.records(rng, int(rng.integers(1, 8))))
        n = int(rng.integers(1, 10))
        expected = np.ones((*done.shape, n), bool)
        for *lane, t in np.ndindex(done.shape):
            real = len(history(episodes(done[*lane], False, None), t, n))
            expected[*lane, t, -real:] = False
        assert_identical(replay.done_to_mask(done, n), expected)


def test_stacked_batch(rng):
    for _ in range(CASES):
        done, state, found = random_ring(rng)
        frames, n = cases.frames(rng, (len(done), *cases.sizes(rng, 3))), int(rng.integers(1, 9))
        frames = cases.pick(rng, [frames, frames[::-1], frames.astype(frames.dtype.newbyteorder())])
        padding = cases.padding(rng, frames.dtype)
        ids = rng.choice(sum(found, []), 5).astype(cases.pick(rng, ["u1", "i8", "u8", "f8"]))
        expected = np.full((5, n, *frames.shape[1:]), padding["padding_value"], frames.dtype)
        for stack, row in zip(expected, ids.tolist(), strict=True):
            rows = history(found, row, n)
            if padding["padding"] == "same":
                stack[:] = frames[rows[0]]
            stack[-len(rows) :] = frames[rows]
        assert_identical(replay.stacked_batch(frames, done, ids, n, **state, **padding), expected)


def test_each_legal_slice_has_an_equal_share_of_the_draws(rng):
    for _ in range(CASES):
        done, state, found = random_ring(rng)
        length = int(rng.integers(1, max(map(len, found)) + 1))
        legal = np.array(legal_slices(found, length))
        slices = replay.sampled_slices(done, length, shares(len(legal)), **state)
        assert_identical(slices, legal.repeat(2, 0))


def random_lanes(rng, most_rows=20):
    """Return flags [T, lanes], their buffer's keywords, and each lane's episodes."""
    done = cases.flags(rng, (int(rng.integers(1, most_rows)), int(rng.integers(2, 5))))
    done &= rng.random(done.shape[1]) < 0.8  # some lanes have no flag
    full, (given, row) = rng.random() < 0.6, cases.cursor(rng, len(done))
    written = done if full or row is None else done[: row + 1]
    found = [episodes(lane, full, row) for lane in written.T]
    return done, {"at_capacity": full, "cursor": given}, found


def as_stored(rng, flags):
    """Return flags [T, lanes] in some dtype, perhaps with TorchRL's last axis."""
    return cases.pick(rng, [flags, flags[..., None]]).astype(cases.pick(rng, ["?", "u1", "f4"]))


def random_pairs(rng, found, shape):
    rows = rng.choice(sum(found[0], []), shape)
    return np.stack([rows, rng.integers(len(found), size=shape)], -1)


def shares(count):
    """Return draws near both ends of each of `count` equal shares."""
    draws = (np.arange(count)[:, None] + [0.001, 0.999]).ravel() / count
    draws[[0, -1]] = 0, np.nextafter(1, 0)
    return draws


def test_stacked_batch_of_lanes(rng):
    for _ in range(CASES):
        done, state, found = random_lanes(rng)
        frames, n = cases.frames(rng, done.shape + cases.sizes(rng, 2)), int(rng.integers(1, 9))
        padding, shape = cases.padding(rng, frames.dtype), (3, *cases.sizes(rng, 1))
        ids = random_pairs(rng, found, shape)
        expected = np.full((*shape, n, *frames.shape[2:]), padding["padding_value"], frames.dtype)
        for at in np.ndindex(shape):
            row, lane = ids[at]
            rows = history(found[lane], row, n)
            if padding["padding"] == "same":
                expected[at] = frames[rows[0], lane]
            expected[at][-len(rows) :] = frames[rows, lane]
        ids = ids.astype(cases.pick(rng, ["u1", "i8", "u8", "f8"]))
        stacks = replay.stacked_batch(frames, as_stored(rng, done), ids, n, **state, **padding)
        assert_identical(stacks, expected)


def test_each_slice_of_every_lane_has_an_equal_share(rng):
    for _ in range(CASES):
        done, state, found = random_lanes(rng)
        length = int(rng.integers(1, max(map(len, sum(found, []))) + 1))
        legal = [
            [(row, lane) for row in rows]
            for lane, each in enumerate(found)
            for rows in legal_slices(each, length)
        ]
        slices = replay.sampled_slices(as_stored(rng, done), length, shares(len(legal)), **state)
        assert_identical(slices, np.repeat(legal, 2, 0))


def padded_slices(found, length):
    return sorted(legal_slices(found, length) + [rows for rows in found if len(rows) < length])


def test_a_short_episode_is_one_padded_slice(rng):
    for _ in range(CASES):
        done, state, found = random_lanes(rng)
        length, is_single = int(rng.integers(1, len(done) + 3)), rng.random() < 0.4
        if is_single:
            done, found = done[:, 0], found[:1]
        expected, mask = [], []
        for lane, each in enumerate(found):
            for rows in padded_slices(each, length):
                expected.append([(row, lane) for row in (rows + rows[-1:] * length)[:length]])
                mask.append([slot < len(rows) for slot in range(length)])
        expected = np.repeat(expected, 2, 0)
        ids, real = replay.sampled_slices(done, length, shares(len(mask)), pad=True, **state)
        assert_identical(ids, expected[..., 0] if is_single else expected)
        assert_identical(real, np.repeat(mask, 2, 0))


def step_return(found, rewards, terminated, row, n, gamma):
    episode = next(rows for rows in found if row in rows)
    total, discount = 0.0, 1.0
    for last in episode[episode.index(row) :][:n]:
        total += discount * float(rewards[last])
        discount *= gamma
    return total, last, 0.0 if terminated[last] else discount


def test_step_returns(rng):
    for _ in range(CASES):
        stops, state, found = random_lanes(rng, cases.pick(rng, [20, 20, 200]))
        terminated = stops & (rng.random(stops.shape) < 0.5)
        # A termination stops a sum even where `done` does not say so.
        done = cases.pick(rng, [stops, stops & ~terminated])
        dtype = cases.pick(rng, ["f8", "f4", "f2", "i1"])
        rewards = cases.laid_out(rng, rng.uniform(-100, 100, stops.shape).astype(dtype))
        n, gamma = cases.pick(rng, [1, 2, 3, 7, 64, 65, 150, 10**9]), cases.pick(rng, [0, 0.9, 1])
        is_single = rng.random() < 0.5
        ids = random_pairs(rng, found[:1] if is_single else found, 5)
        expected = [
            step_return(found[lane], rewards[:, lane], terminated[:, lane], row, n, gamma)
            for row, lane in ids
        ]
        sums, lasts, discounts = map(np.array, zip(*expected, strict=True))
        tables = [rewards, as_stored(rng, done), as_stored(rng, terminated)]
        if is_single:
            tables, ids = [each[:, 0] for each in tables], ids[:, 0]
        else:
            lasts = np.stack([lasts, ids[:, 1]], -1)
        reward, last, discount = replay.step_returns(*tables, ids, n, gamma, **state)
        assert reward.dtype == discount.dtype == ("f4" if dtype in ("f2", "f4") else "f8")
        assert_identical(last, lasts)
        rtol = 1e-7 if reward.dtype == "f4" else 1e-13
        np.testing.assert_allclose(reward, sums, rtol, 1e-11)
        np.testing.assert_allclose(discount, discounts, rtol)


PROGRAM = """
open Prelude.Replay
fn sampled(done: Mask[T], ids, draws, cursor) ↦
  (episodeBounds(done, cursor), stackRows(done, ids, 3, cursor), sliceRows(done, 1, draws, cursor))
fn ends(done, cursor) ↦ episodeEnds(done, cursor)
fn lanes(ends, steps) ↦ laneBounds(ends, steps)
fn blanked(x: Tensor[T], done) ↦ let at ≔ blankedRows(stackMask(done, 3)) in (at ≥ 0) · x[at]
fn targets(rewards, done, terminated, ids, lanes, n, cursor) ↦
  ringReturns(rewards, done, terminated, ids, lanes, n, 0.5, cutRows(done, cursor))
"""


@pytest.mark.parametrize("way", [*harness.WAYS, "checked"])
def test_the_prelude_serves_any_program(way):
    if way == "checked":
        sampled = hilbertc.loads(PROGRAM, checked=True).sampled
    else:
        sampled = harness.doorway(PROGRAM, "sampled", way)
    rng = np.random.default_rng(0)
    for _ in range(40):
        done = cases.flags(rng, int(rng.integers(1, 9)))
        ids, cursor = np.arange(len(done)), int(rng.integers(-done.any().item(), len(done)))
        found = episodes(done, True, None if cursor < 0 else cursor)
        bounds = tuple(zip(*((rows[0], rows[-1], len(rows)) for rows in found), strict=True))
        real = [history(found, row, 3) for row in ids]
        stacks = [(rows[:1] * 2 + rows)[-3:] for rows in real]
        padded = [[slot < 3 - len(rows) for slot in range(3)] for rows in real]
        expected = tuple(map(list, bounds)), (stacks, padded), ids[:, None]
        harness.assert_same(sampled(done, ids, (ids + 0.5) / len(ids), cursor), expected)


@pytest.mark.parametrize("way", ["interpreter", "literal", "default"])
def test_lanes_and_blanks_in_hilbert(way):
    ends, lanes, blanked = (harness.doorway(PROGRAM, x, way) for x in ("ends", "lanes", "blanked"))
    for done, cursor, stops in [([1, 0, 0], 1, [1, 1, 0]), ([0, 0, 0], -1, [0, 0, 1])]:
        harness.assert_same(ends(done, cursor), stops)
    expected = [0, 0, 1], [2, 1, 2], [0, 1, 1], [2, 1, 3]
    harness.assert_same(lanes([1, 1, 0, 0, 1, 0], 3), expected)
    with pytest.raises(ValueError, match="6 rows are not lanes of 3 with an end in each"):
        lanes([1, 1, 0, 0, 0, 0], 3)
    stacks = [[0, 0, 1], [0, 1, 2], [0, 0, 3], [0, 3, 4]]
    harness.assert_same(blanked([1, 2, 3, 4], [0, 1, 0, 0]), stacks)


@pytest.mark.parametrize("way", ["interpreter", "literal", "default", "checked"])
def test_returns_in_hilbert(way):
    if way == "checked":
        targets = hilbertc.loads(PROGRAM, checked=True).targets
    else:
        targets = harness.doorway(PROGRAM, "targets", way)
    rewards, done = np.arange(300.0).reshape(150, 2), np.zeros((150, 2), bool)
    done[[1, 100], 0] = True
    terminated, ids, lanes = done & (rewards > 50), [149, 2, 148, 5], [0, 0, 1, 1]
    for n, cursor in [(3, -1), (3, 0), (1000, -1), (1000, 70)]:
        found = [episodes(each, True, None if cursor < 0 else cursor) for each in done.T]
        expected = [
            step_return(found[lane], rewards[:, lane], terminated[:, lane], row, n, 0.5)
            for row, lane in zip(ids, lanes, strict=True)
        ]
        actual = targets(rewards, done, terminated, ids, lanes, n, cursor)
        harness.assert_same(actual, tuple(np.transpose(expected)), 1e-14)


@pytest.mark.parametrize("rows", [80_000, 80_005])
@pytest.mark.parametrize("chance", [0, 0.005, 0.05, 0.5])
def test_bounds_of_a_long_buffer(rows, chance):
    done = np.random.default_rng(0).random(rows) < chance
    done[-2] = True
    found = episodes(done.tolist(), True, 7) if chance else [[*range(-1, 8)], [*range(8, rows - 1)]]
    start, stop, lengths = replay.find_start_stop_traj(end=done, at_capacity=True, cursor=7)
    assert start[:, 0].tolist() == [each[0] % rows for each in found]
    assert stop[:, 0].tolist() == [each[-1] for each in found]
    assert lengths.tolist() == list(map(len, found))
