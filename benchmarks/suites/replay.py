"""Replay buffers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import Function, Row, assert_same, best_seconds, faster, race, table, within
from numpy.typing import NDArray
from peers.torchrl_trees import sampler
from torchrl.data import TensorStorage, find_start_stop_traj
from torchrl.envs.transforms.functional import cat_frames

from hilbertc import replay

ROWS, EPISODE, N = 1_000_000, 200, 4


def against_torchrl(
    case: str, ours: Function, theirs: Function, target: float | None, **given: Any
) -> Row:
    """Both are called with the same torch tensors."""
    given = {k: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in given.items()}
    best = race({"theirs": partial(theirs, **given), "ours": partial(ours, **given)})
    return faster(case, "torchrl", best["ours"], best["theirs"], target)


def bounds(rng: np.random.Generator) -> Iterator[Row]:
    functions = replay.find_start_stop_traj, find_start_stop_traj
    done = rng.random(ROWS) < 1 / EPISODE
    full: dict[str, Any] = {"at_capacity": True, "cursor": ROWS // 3}
    for state, options in (("full", full), ("not full", {"at_capacity": False})):
        yield against_torchrl(f"bounds from flags, {state}", *functions, 3, end=done, **options)
        ids = done.cumsum()
        yield against_torchrl(f"bounds from ids, {state}", *functions, 3, trajectory=ids, **options)
    bare: dict[str, Function] = {
        "ours": partial(functions[0], trajectory=ids, at_capacity=False),
        "bare": lambda: np.flatnonzero(ids[1:] != ids[:-1]),
    }
    best = race(bare, unchecked=["bare"])
    yield within("bounds from ids, not full", "the changes alone", best["ours"], best["bare"])
    lanes, case = done.reshape(-1, 64), "bounds from flags, 64 lanes"
    full["cursor"] = 1000
    yield against_torchrl(f"{case}, full", *functions, None, end=lanes, **full)
    yield against_torchrl(f"{case}, not full", *functions, None, end=lanes, at_capacity=False)


def stacks(rng: np.random.Generator) -> Iterator[Row]:
    functions = replay.cat_frames, cat_frames
    pixels = rng.integers(256, size=(32, 64, 1, 84, 84), dtype=np.uint8)
    case = "`cat_frames`, uint8 (32, 64, 1, 84, 84)"
    yield against_torchrl(case, *functions, 10, tensor=pixels, N=N, dim=-3, time_dim=-4)
    stacked = partial(replay.cat_frames, pixels, N, -3, time_dim=-4)
    best = race({"ours": stacked, "copy": stacked().copy})
    yield within(case, "a copy of the output", best["ours"], best["copy"], 1.5)

    states = rng.random((256, 200, 17), np.float32)
    case = "`cat_frames`, float32 (256, 200, 17)"
    given: dict[str, Any] = {"tensor": states, "N": N, "dim": -1, "time_dim": -2}
    yield against_torchrl(case, *functions, 10, **given)
    stacked = partial(replay.cat_frames, states, N, -1, time_dim=-2)
    best = race({"ours": stacked, "copy": stacked().copy})
    yield within(case, "a copy of the output", best["ours"], best["copy"])
    theirs = partial(cat_frames, torch.from_numpy(states), N, -1, time_dim=-2)
    best = race({"theirs": theirs, "ours": stacked})
    yield faster(f"{case}, ours on an array", "torchrl", best["ours"], best["theirs"])
    mask = replay.done_to_mask(rng.random((256, 200)) < 1 / 50, N)[..., None, :]
    yield against_torchrl(f"{case}, masked", *functions, None, done_mask=mask, **given)

    colour = rng.integers(256, size=(8, 64, 84, 84, 3), dtype=np.uint8)
    case = "`cat_frames`, uint8 (8, 64, 84, 84, 3), channels last"
    yield against_torchrl(case, *functions, None, tensor=colour, N=N, dim=-1, time_dim=-4)


def minibatch(frames: NDArray[np.uint8], rng: np.random.Generator) -> Function:
    """Return a call that draws 32 stacks, once it is seen to be right."""
    done, cursor = np.arange(len(frames)) % EPISODE == EPISODE - 1, len(frames) - 1
    ids = rng.integers(len(frames), size=32)
    rows = [[max(row, i - i % EPISODE) for row in range(i - N + 1, i + 1)] for i in ids]
    frames[rows] = rng.integers(256, size=(32, N, 84, 84), dtype=np.uint8)
    call = partial(replay.stacked_batch, frames, done, ids, N, at_capacity=True, cursor=cursor)
    assert_same(call(), frames[rows], "stacked_batch")
    return call


def minibatches(rng: np.random.Generator) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        buffers = {
            "1,000 rows": np.zeros((1_000, 84, 84), np.uint8),
            "100,000 rows": np.zeros((100_000, 84, 84), np.uint8),
            "100,000 rows mapped from a file": np.memmap(
                Path(folder, "frames"), np.uint8, "w+", shape=(100_000, 84, 84)
            ),
        }
        best = best_seconds({name: minibatch(each, rng) for name, each in buffers.items()})
    small, *others = best
    for name in others:
        yield within(f"`stacked_batch`, {name}", small, best[name], best[small], 1.25)


def lane_minibatches(rows: int, rng: np.random.Generator) -> dict[str, Function]:
    """Return calls on 256 steps of a buffer of 8 lanes, once they are seen to be right."""
    steps = np.arange(rows // 8)
    rewards = rng.random((len(steps), 8), np.float32)
    done = np.repeat(steps[:, None] % 25 == 24, 8, 1)
    ids = rng.integers(done.shape, size=(256, 2))
    full: dict[str, Any] = {"at_capacity": True, "cursor": -1}
    stacks = partial(replay.stacked_batch, rewards, done, ids, N, **full)
    returns = partial(replay.step_returns, rewards, done, done, ids, 3, 1.0, **full)
    history = [rewards[np.arange(t - N + 1, t + 1).clip(t - t % 25), lane] for t, lane in ids]
    assert_same(stacks(), history, "stacked_batch")
    sums = [rewards[t : min(t + 3, t - t % 25 + 25), lane].sum() for t, lane in ids]
    assert_same(returns()[0], sums, "step_returns", 1e-6)
    return {"`stacked_batch`, 8 lanes": stacks, "`step_returns`, 8 lanes": returns}


def lanes(rng: np.random.Generator) -> Iterator[Row]:
    small, large = lane_minibatches(1_000, rng), lane_minibatches(ROWS, rng)
    for case in small:
        best = best_seconds({"small": small[case], "large": large[case]})
        yield within(f"{case}, {ROWS:,} steps", "1,000 steps", best["large"], best["small"], 1.25)


def prioritised(rows: int, count: int, rng: np.random.Generator) -> tuple[Function, Function]:
    """Return a learner's step with ours and with TorchRL's, once they are seen to draw alike."""
    ours, theirs = replay.Priorities(rows, 0.6), sampler(rows, 0.6, 0.4, eps=0, dtype=torch.float64)
    storage = TensorStorage(torch.zeros(rows))
    update = partial(theirs.update_priority, storage=storage)
    for ids in (np.arange(rows), rng.integers(rows, size=count)):
        change = torch.from_numpy(ids), torch.from_numpy(rng.exponential(size=len(ids)))
        ours.update(*change)
        update(*change)

    def sample() -> tuple[Any, Any]:
        """Draw from the generator that TorchRL uses."""
        return ours.sample(torch.from_numpy(np.random.random_sample(count)), 0.4)

    np.random.seed(0)
    drawn, found = theirs.sample(storage, count)
    np.random.seed(0)
    assert_same(sample(), (drawn, found["priority_weight"]), "Priorities", 1e-9)
    newest = torch.tensor([rows // 2]), torch.ones(1, dtype=torch.float64)

    def step(update: Function, sample: Function, written: int) -> None:
        """Part of our update is done by the next draw, so the two are timed together."""
        for _ in range(written):
            update(*newest)
        update(*change)
        sample()

    their_sample = partial(theirs.sample, storage, count)
    return partial(step, ours.update, sample), partial(step, update, their_sample)


def priorities(rng: np.random.Generator) -> Iterator[Row]:
    for count, written in ((32, 0), (32, 4), (256, 0)):
        (small, _), (ours, theirs) = (prioritised(rows, count, rng) for rows in (1_000, ROWS))
        best = best_seconds({"small": small, "ours": ours, "theirs": theirs}, written)
        case = f"`Priorities`, update and sample {count} of {ROWS:,} rows"
        if written:
            case += f", after {written} single updates"
        yield faster(case, "torchrl", best["ours"], best["theirs"])
        # The tree is twice as deep.
        yield within(case, "1,000 rows", best["ours"], best["small"], 2)


def run() -> str:
    rng = np.random.default_rng(0)
    return table([*bounds(rng), *stacks(rng), *minibatches(rng), *lanes(rng), *priorities(rng)])
