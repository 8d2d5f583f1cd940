"""hilbertc.replay: worked examples, refusals, and what it must not load or read."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, allocating_under

from hilbertc import cli
from hilbertc.replay import (
    cat_frames,
    done_to_mask,
    find_start_stop_traj,
    sampled_slices,
    stacked_batch,
    step_returns,
)

# Steps 0 to 10 written round 8 rows, with episodes that end at steps 4 and 8.
STEPS = np.array([8, 9, 10, 3, 4, 5, 6, 7])
DONE = np.isin(STEPS, [4, 8])
FULL = {"at_capacity": True, "cursor": 2}


def bounds(**arguments):
    start, stop, lengths = find_start_stop_traj(**arguments)
    assert start.shape == stop.shape == (len(lengths), 1)
    return start[:, 0].tolist(), stop[:, 0].tolist(), lengths.tolist()


def python(*words):
    return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True)


def test_the_generated_module_is_fresh():
    folder = ROOT / "hilbertc" / "replay"
    words = [str(folder / "Doorways.hb"), "-o", str(folder / "_generated.py"), "--check"]
    assert cli.main(words) == 0, "run `make replay`"


def test_importing_loads_only_numpy_and_no_compiler():
    script = (
        "import sys; old = {*sys.modules}; import hilbertc.replay; print(*{*sys.modules} - old)"
    )
    loaded = python("-c", script).stdout.split()
    # Some of the standard library's private modules are missing from its list of names.
    private = {each.stem for each in Path(sysconfig.get_path("stdlib")).glob("_*.py")}
    packages = {name.split(".")[0] for name in loaded} - sys.stdlib_module_names - private
    assert packages == {"hilbertc", "numpy"}
    assert "hilbertc.pipeline" not in loaded


def test_the_example_runs():
    assert "A plain Python loop agrees" in python(ROOT / "examples" / "replay_buffer.py").stdout


def test_bounds_from_flags_and_from_ids():
    expected = [8, 3, 5], [2, 4, 7], [5, 2, 3]
    assert bounds(end=np.isin(range(10), [2, 7]), at_capacity=True, cursor=4) == expected
    assert bounds(trajectory=[5, 5, 5, 0, 0, 1, 1, 1, 5, 5], at_capacity=True) == expected


def test_an_id_that_comes_back_joins_only_across_the_wrap():
    assert bounds(trajectory=[1, 1, 2, 1], at_capacity=True) == ([3, 2], [1, 2], [3, 1])
    assert bounds(trajectory=[1, 1, 2, 1], at_capacity=False) == ([0, 2, 3], [1, 2, 3], [2, 1, 1])


@pytest.mark.parametrize("ids", [[2**62, 2**62 + 1], [2**64 - 2, 2**64 - 1], ["ab", "ac"]])
def test_ids_are_compared_in_their_own_dtype(ids):
    assert bounds(trajectory=np.array(ids), at_capacity=True)[2] == [1, 1]


def test_a_list_of_ids_that_no_one_dtype_holds_is_not_rounded():
    assert bounds(trajectory=[2**63, 2**63 + 1, -1], at_capacity=False)[2] == [1, 1, 1]


def test_a_full_ring_with_no_boundary_is_one_episode():
    done = np.zeros(4, bool)
    assert bounds(end=done, at_capacity=True) == ([0], [3], [4])
    assert sampled_slices(done, 4, [0, 0.9], at_capacity=True).tolist() == [[0, 1, 2, 3]] * 2
    assert stacked_batch(range(4), done, [1], 3, at_capacity=True).tolist() == [[0, 0, 1]]


def test_a_buffer_that_is_not_full_ignores_the_cursor_of_bounds():
    assert bounds(end=[0, 0, 0], at_capacity=False, cursor=99) == ([0], [2], [3])


def test_the_ring_buffer():
    assert bounds(end=DONE, **FULL) == ([5, 1, 3], [0, 2, 4], [4, 2, 2])
    slices = STEPS[sampled_slices(DONE, 2, [0.1, 0.3, 0.5, 0.7, 0.9], **FULL)]
    assert slices.tolist() == [[9, 10], [3, 4], [5, 6], [6, 7], [7, 8]]
    stacks = stacked_batch(STEPS, DONE, np.argsort(STEPS), 3, **FULL)
    shown = " ".join("".join(map(str, stack)) for stack in stacks)
    assert shown == "333 334 555 556 567 678 999 9910"


def test_constant_padding():
    stacks = cat_frames(np.arange(8.0).reshape(4, 2), N=3, dim=-1, time_dim=-2, padding="constant")
    assert stacks.tolist() == [
        [0, 0, 0, 0, 0, 1],
        [0, 0, 0, 1, 2, 3],
        [0, 1, 2, 3, 4, 5],
        [2, 3, 4, 5, 6, 7],
    ]


def test_a_stack_stops_at_the_start_of_its_episode():
    mask = done_to_mask([0, 1, 0, 0], 3)
    for given in (mask, mask[:, None]):
        stacks = cat_frames([[1], [2], [3], [4]], 3, -1, time_dim=-2, done_mask=given)
        assert stacks.tolist() == [[1, 1, 1], [1, 1, 2], [3, 3, 3], [3, 3, 4]]


def test_one_mask_may_serve_every_lane():
    frames, mask = np.arange(8).reshape(2, 4, 1), done_to_mask([0, 1, 0, 0], 2)
    stacks = cat_frames(frames, 2, -1, time_dim=-2, done_mask=mask)
    assert stacks[1].tolist() == [[4, 4], [4, 5], [6, 6], [6, 7]]


def test_empty_batches_keep_their_shapes():
    assert stacked_batch(np.zeros((8, 5)), DONE, [], 3, **FULL).shape == (0, 3, 5)
    assert sampled_slices(DONE, 2, [], **FULL).shape == (0, 2)
    lanes = np.zeros((8, 2))
    assert stacked_batch(np.zeros((8, 2, 0)), lanes, [], 3, **FULL).shape == (0, 3, 0)
    padded = sampled_slices(lanes, 3, [], pad=True, **FULL)
    assert [each.shape for each in padded] == [(0, 3, 2), (0, 3)]
    returns = step_returns(lanes, lanes, lanes, [], 3, 0.5, **FULL)
    assert [each.shape for each in returns] == [(0,), (0, 2), (0,)]
    assert done_to_mask(np.zeros((2, 0)), 3).shape == (2, 0, 3)
    for shape in ((0, 4, 2), (3, 0, 2), (3, 4, 0)):
        stacks = cat_frames(np.zeros(shape), 3, -1, time_dim=-2, padding="constant")
        assert stacks.shape == (*shape[:2], 3 * shape[2])
    start, _, lengths = find_start_stop_traj(end=np.zeros((4, 0), bool), at_capacity=True)
    assert (start.shape, lengths.shape) == ((0, 2), (0,))


@pytest.mark.parametrize("layout", ["mapped", "strided"])
@pytest.mark.parametrize("flags", [np.bool_, np.float32])
def test_a_minibatch_copies_nothing_of_the_size_of_the_buffer(tmp_path, layout, flags):
    rows = 1_000_000
    frames = np.memmap(tmp_path / "frames", np.uint8, "w+", shape=(rows, 4))
    frames[500:504] = np.arange(1, 5)[:, None]
    frames = frames[:, ::2] if layout == "strided" else frames
    done = np.zeros(rows, flags)
    done[500] = 1
    with allocating_under(rows / 10):
        stacks = stacked_batch(frames, done, [503], 4, at_capacity=True, cursor=7)
    assert type(stacks) is np.ndarray
    assert stacks[0, :, 0].tolist() == [2, 2, 3, 4]


@pytest.mark.parametrize("shape", [(1_000_000,), (1_000_000, 1), (250_000, 4), (250_000, 4, 1)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.bool_, np.float32])
def test_returns_and_lanes_read_only_near_the_sampled_rows(shape, order, dtype):
    rewards, done = np.ones(shape, np.float32, order), np.zeros(shape, dtype, order)
    done[700] = 1
    ids = [[501, 3]] if 4 in shape else [501]
    with allocating_under(100_000):
        sums = [step_returns(rewards, done, done, ids, n, 1, **FULL)[0] for n in (3, 10**30)]
        stacked_batch(rewards, done, ids, 4, **FULL)
    assert np.ravel(sums).tolist() == [3, 200]


def test_with_no_cursor_only_a_lane_with_no_flag_at_all_is_cut():
    rows = 20_000
    done = np.zeros((rows, 3), bool)
    done[10, 0] = done[rows - 10, 1] = True
    frames = np.repeat(np.arange(rows)[:, None], 3, 1)
    stacks = stacked_batch(frames, done, [[0, 0], [0, 1], [0, 2]], 2, at_capacity=True)
    assert stacks.tolist() == [[rows - 1, 0], [rows - 1, 0], [0, 0]]


def test_with_no_cursor_the_search_for_a_flag_stops_early():
    done = np.arange(4_000_000) % 500 == 499
    with allocating_under(done.nbytes / 10):
        _, last, _ = step_returns(done, done, done, [len(done) - 2], 3, 0.5, at_capacity=True)
    assert last.tolist() == [len(done) - 1]


def test_a_reward_counts_only_within_the_sum():
    rewards, done = [1, -np.inf, np.nan, 2], [0, 1, 0, 0]
    sums, _, _ = step_returns(rewards, done, done, [0, 1, 3], 3, 0.5, at_capacity=False)
    assert sums.tolist() == [-np.inf, -np.inf, 2]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("u1", 255), ("i1", -128.0), ("i8", 2**63 - 1), ("?", 1), ("f4", 0.1), ("f2", -np.inf)],
)
def test_padding_values_that_fit(dtype, value):
    stacks = cat_frames(np.zeros(1, dtype), 2, -1, padding="constant", padding_value=value)
    assert stacks.tobytes() == np.array([value, 0], dtype).tobytes()


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", 256),
        ("u1", -1),
        ("u1", -1.0),
        ("u1", 0.5),
        ("i4", np.nan),
        ("i8", np.inf),
        ("i8", 2.0**63),
        ("?", 2),
        ("f2", 1e5),
        ("f4", 1e39),
        ("f8", 1j),
    ],
)
def test_padding_values_that_do_not(dtype, value):
    frames, padding = np.zeros(8, dtype), {"padding": "constant", "padding_value": value}
    with pytest.raises(ValueError, match=f"{np.dtype(dtype)} cannot hold the padding value"):
        cat_frames(frames, 2, -1, **padding)
    with pytest.raises(ValueError, match="cannot hold the padding value"):
        stacked_batch(frames, DONE, [7], 1, **FULL, **padding)


VALID = {
    find_start_stop_traj: {"end": DONE, **FULL},
    cat_frames: {"tensor": np.zeros((2, 8, 1)), "N": 3, "dim": -1, "time_dim": -2},
    done_to_mask: {"done": DONE, "N": 3},
    sampled_slices: {"done": DONE, "length": 2, "draws": [0.5], **FULL},
    stacked_batch: {"frames": STEPS, "done": DONE, "ids": [3], "N": 3, **FULL},
    step_returns: {"rewards": STEPS, "done": DONE, "terminated": DONE, "ids": [3], "n": 3}
    | {"gamma": 0.5, **FULL},
}
LANES = {"frames": np.zeros((8, 2)), "done": np.zeros((8, 2)), "ids": [[3, 0]]}
REFUSED = [
    (find_start_stop_traj, {"trajectory": STEPS}, TypeError, "exactly one"),
    (find_start_stop_traj, {"end": None}, TypeError, "exactly one"),
    (find_start_stop_traj, {"end": DONE[:0]}, ValueError, "at least one row"),
    (find_start_stop_traj, {"end": True}, ValueError, "at least one row"),
    (find_start_stop_traj, {"end": ["no"]}, TypeError, "must hold flags"),
    (find_start_stop_traj, {"cursor": 8}, IndexError, "cursor 8 is outside a buffer of 8"),
    (find_start_stop_traj, {"cursor": -9}, IndexError, "cursor -9 is outside"),
    (find_start_stop_traj, {"cursor": range(0)}, ValueError, "names no row"),
    (find_start_stop_traj, {"cursor": 1.5}, TypeError, "must be an integer"),
    (cat_frames, {"dim": 2}, ValueError, "`dim` must be negative"),
    (cat_frames, {"time_dim": 0}, ValueError, "`time_dim` must be negative"),
    (cat_frames, {"dim": -4}, ValueError, "`dim` is -4, but the frames have shape"),
    (cat_frames, {"padding": "zeros"}, ValueError, "not 'zeros'"),
    (cat_frames, {"padding": "constant", "padding_value": "0"}, TypeError, "must be a number"),
    (cat_frames, {"N": 0}, ValueError, "`N` must be at least 1"),
    (cat_frames, {"N": 2.5}, TypeError, "`N` must be an integer"),
    (cat_frames, {"done_mask": np.zeros((2, 8, 4))}, ValueError, r"shape \(2, 8, 3\) or"),
    (cat_frames, {"done_mask": np.zeros((3, 8, 3))}, ValueError, r"not \(3, 8, 3\)"),
    (cat_frames, {"done_mask": np.zeros((2, 8))}, ValueError, "`done_mask` must have shape"),
    (done_to_mask, {"done": True}, ValueError, "is a scalar"),
    (sampled_slices, {"length": 5}, ValueError, "5 steps is longer than every episode.* 4"),
    (sampled_slices, {"length": 10**12}, ValueError, "longer than every episode"),
    (sampled_slices, {"length": 5, "draws": []}, ValueError, "longer than every episode"),
    (sampled_slices, {"length": 0}, ValueError, "`length` must be at least 1"),
    (sampled_slices, {"draws": [0.5, 1]}, ValueError, r"the draw 1 is outside \[0, 1\)"),
    (sampled_slices, {"draws": [np.nan]}, ValueError, "the draw nan is outside"),
    (sampled_slices, {"draws": 0.5}, ValueError, "`draws` must have one axis"),
    (sampled_slices, {"done": np.zeros((8, 2, 2))}, ValueError, r"\[T\] or \[T, lanes\]"),
    (sampled_slices, {"done": np.zeros((8, 0))}, ValueError, "no row was ever written"),
    (sampled_slices, {"done": np.ones((8, 2))}, ValueError, "longer than every episode.* 1"),
    (sampled_slices, {"draws": [1], "pad": True}, ValueError, "the draw 1 is outside"),
    (stacked_batch, {"ids": [[3, 0]]}, ValueError, "`ids` must have one axis"),
    (stacked_batch, LANES | {"ids": [3, 0]}, ValueError, r"must be pairs \(row, lane\)"),
    (stacked_batch, LANES | {"ids": [[3, 2]]}, ValueError, "there is no lane 2.* 0 to 1"),
    (stacked_batch, LANES | {"ids": [[3, -1]]}, ValueError, "there is no lane -1"),
    (stacked_batch, LANES | {"ids": [[8, 0]]}, ValueError, "row 8 was never written"),
    (stacked_batch, LANES | {"frames": STEPS}, ValueError, "`done` has 8 rows and 2 lanes"),
    (step_returns, {"rewards": STEPS[1:]}, ValueError, r"`rewards` must have shape \(8,\) or"),
    (step_returns, {"rewards": np.zeros((8, 2))}, ValueError, "`rewards` must have shape"),
    (step_returns, {"rewards": STEPS * 1j}, TypeError, "its dtype is complex"),
    (step_returns, {"rewards": STEPS.astype("m8[s]")}, TypeError, "its dtype is timedelta"),
    (step_returns, {"terminated": DONE[1:]}, ValueError, "`terminated` must have shape"),
    (step_returns, {"at_capacity": False}, ValueError, "row 3 was never written"),
    (step_returns, {"n": 0}, ValueError, "`n` must be at least 1"),
    (step_returns, {"n": 0.99, "gamma": 3}, TypeError, "`n` must be an integer"),
    (step_returns, {"gamma": 1.5}, ValueError, "gamma must be from 0 to 1, but is 1.5"),
    (step_returns, {"gamma": np.nan}, ValueError, "gamma must be from 0 to 1"),
    (step_returns, {"gamma": [0.5]}, ValueError, "`gamma` must be one number"),
    (sampled_slices, {"done": []}, ValueError, "no row was ever written"),
    (stacked_batch, {"at_capacity": False}, ValueError, "row 3 was never written.* 0 to 2"),
    (stacked_batch, {"ids": [0, 8]}, ValueError, "row 8 was never written"),
    (stacked_batch, {"ids": [-1]}, ValueError, "row -1 was never written"),
    (stacked_batch, {"ids": [1.5]}, ValueError, "row 1.5 was never written"),
    (stacked_batch, {"ids": DONE}, TypeError, "its dtype is bool"),
    (stacked_batch, {"frames": STEPS[1:]}, ValueError, "`done` has 8 rows"),
    (stacked_batch, {"cursor": 8}, IndexError, "outside a buffer"),
    (stacked_batch, {"cursor": np.timedelta64(2, "ns")}, TypeError, "must be an integer"),
    (stacked_batch, {"ids": np.array([3], "m8[D]")}, TypeError, "its dtype is timedelta64"),
    (stacked_batch, {"N": np.timedelta64(3, "s")}, TypeError, "`N` must be an integer"),
    (done_to_mask, {"done": DONE.astype("M8[D]")}, TypeError, "its dtype is datetime64"),
    (done_to_mask, {"done": [np.ma.array(DONE, mask=DONE)] * 2}, ValueError, "masked entries"),
    (done_to_mask, {"done": [[0, np.ma.masked]]}, ValueError, "masked entries"),
    (
        cat_frames,
        {"padding": "constant", "padding_value": np.timedelta64(1, "ns")},
        TypeError,
        "must be a number",
    ),
    (
        find_start_stop_traj,
        {"end": None, "trajectory": np.array([1, "NaT"], "m8[D]")},
        ValueError,
        "holds NaT",
    ),
    (find_start_stop_traj, {"end": None, "trajectory": [1, np.nan]}, ValueError, "holds NaN"),
]


@pytest.mark.parametrize(("function", "change", "error", "message"), REFUSED)
def test_refusals(function, change, error, message):
    with pytest.raises(error, match=message):
        function(**VALID[function] | change)


OPTIONAL = [
    (cat_frames, {"padding": "constant", "padding_value": 1, "done_mask": np.zeros((8, 3))}),
    (find_start_stop_traj, {"end": None, "trajectory": STEPS}),
]


@pytest.mark.parametrize(("function", "more"), [*((each, {}) for each in VALID), *OPTIONAL])
def test_a_masked_array_serves_only_with_nothing_masked(function, more):
    call = VALID[function] | more
    for name, value in call.items():
        if value is not None and not isinstance(value, bool | str):
            whole = np.ma.array(value, mask=False)
            np.testing.assert_equal(function(**call | {name: whole}), function(**call))
            with pytest.raises(ValueError, match=f"`{name}` has masked entries"):
                function(**call | {name: np.ma.array(value, mask=True)})


@pytest.mark.parametrize("shape", [(4, 1), (2, 4, 1)])
def test_a_last_axis_of_one_is_not_taken_for_time_in_silence(shape):
    with pytest.raises(ValueError, match=r"If axis -2 is time.*done\[\.\.\., 0\]"):
        done_to_mask(np.zeros(shape), 3)
    with pytest.raises(ValueError, match="If axis -2 is time.*time_dim=-2"):
        cat_frames(np.zeros(shape), 3, -1)
    assert done_to_mask(np.zeros(shape)[..., None, :], 3).shape == (*shape, 1, 3)


@pytest.mark.filterwarnings("error")
def test_axes_of_one_that_are_read_rightly_raise_no_warning():
    assert done_to_mask([[0]], 2).tolist() == [[[True, False]]]
    stacks = cat_frames([[1], [2]], 1, -1, time_dim=-2, done_mask=[[0], [0]])
    assert stacks.tolist() == [[1], [2]]
    assert len(find_start_stop_traj(end=[[0, 0, 0]], at_capacity=True)[2]) == 3
    assert sampled_slices(DONE[:, None], 4, [0], **FULL).tolist() == [[5, 6, 7, 0]]


@pytest.mark.parametrize("gap", [np.nan, None])
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("end", lambda x: find_start_stop_traj(end=x, at_capacity=False)),
        ("end", lambda x: find_start_stop_traj(end=np.array([x, x]).T, at_capacity=True)),
        ("done", lambda x: done_to_mask(x, 2)),
        ("done", lambda x: stacked_batch(np.zeros((4, 1)), x, [0], 1, at_capacity=False)),
        ("done", lambda x: sampled_slices(x, 1, [0.5], at_capacity=True)),
        ("done_mask", lambda x: cat_frames(np.zeros(2), 2, -1, done_mask=np.reshape(x, (2, 2)))),
        ("terminated", lambda x: step_returns([1] * 4, [0] * 4, x, [0], 1, 1, at_capacity=False)),
    ],
)
def test_a_flag_that_is_missing_is_refused(name, call, gap):
    call([0.0, 1, 0, 0])
    with pytest.raises(ValueError, match=f"`{name}` holds NaN or a missing value"):
        call([0, 1, 0, gap])


def test_rows_that_were_never_written_may_hold_nan():
    rows = sampled_slices([0, 0, np.nan], 2, [0.5], at_capacity=False, cursor=1)
    assert rows.tolist() == [[0, 1]]
