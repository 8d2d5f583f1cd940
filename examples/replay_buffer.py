"""Roll out episodes, write them round a ring buffer, find their bounds, and draw minibatches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from runner import check, compiled
from toy_worlds import lake

from hilbertc.replay import (
    Priorities,
    find_start_stop_traj,
    sampled_slices,
    stacked_batch,
    step_returns,
)

EPISODES, TURNS, CAPACITY, STACK, BATCH = 40, 100, 128, 4, 32
ENDS = [5, 7, 11, 12, 15]  # the holes and the goal of FrozenLake


def played(rng: np.random.Generator) -> list[NDArray[np.int64]]:
    """Return the states that a random walker acts in, episode by episode."""
    p, r = lake("FrozenLake-v1")
    pol, log = np.full((16, 4), 0.25), np.zeros((TURNS + 1, 4))
    draws = rng.random((EPISODES, TURNS, 2))
    states = compiled("Episodes.hb").episode_of(p, r, pol, draws, log)[:, :-1, 0].astype(np.int64)
    return [each[~np.isin(each, ENDS)] for each in states]


def picture(state: int) -> NDArray[np.uint8]:
    """Draw the lake as 4 × 4 pixels, with the walker lit."""
    pixels = np.zeros((4, 4), np.uint8)
    pixels.flat[state] = 255
    return pixels


def prioritised(done: NDArray[np.bool_], ring: dict[str, Any], rng: np.random.Generator) -> None:
    """Learn how long each row's episode has left, replaying most the rows that are most wrong."""
    costs, values = np.ones(CAPACITY), np.zeros(CAPACITY)
    priorities = Priorities(CAPACITY, alpha=0.6)
    priorities.update(range(CAPACITY), 1)
    for _ in range(200):
        ids, weights = priorities.sample(rng.random(BATCH), beta=0.4)
        cost, last, discount = step_returns(costs, done, done, ids, 3, 1, **ring)
        errors = cost + discount * values[(last + 1) % CAPACITY] - values[ids]
        values[ids] += weights * errors
        priorities.update(ids, abs(errors) + 0.01)
    start, _, lengths = find_start_stop_traj(end=done, **ring)
    print(f"Prioritised 3-step replay estimates those lengths as {values[start[:, 0]].round(1)}.")
    check(values[start[:, 0]].round(), lengths)


def main() -> None:
    rng = np.random.default_rng(0)
    frames, done = np.zeros((CAPACITY, 4, 4), np.uint8), np.zeros(CAPACITY, np.bool_)
    steps = [(episode, t) for episode in played(rng) for t in range(len(episode))]
    for step, (episode, t) in enumerate(steps):
        cursor = step % CAPACITY
        frames[cursor], done[cursor] = picture(episode[t]), t == len(episode) - 1
    ring: dict[str, Any] = {"at_capacity": len(steps) >= CAPACITY, "cursor": cursor}
    print(f"{len(steps)} steps went round {CAPACITY} rows, and the last is in row {cursor}.")

    start, stop, lengths = find_start_stop_traj(end=done, **ring)
    print(f"The buffer holds {len(lengths)} episodes, of lengths {lengths.tolist()}.")
    print(f"The first runs from row {start[0, 0]} to row {stop[0, 0]}.")

    prioritised(done, ring, rng)

    # A transition is a slice of two steps: the stack before an action, and the stack after it.
    rows = sampled_slices(done, 2, rng.random(BATCH), **ring)
    before, after = (stacked_batch(frames, done, ids, STACK, **ring) for ids in rows.T)
    print(f"A minibatch is two {before.dtype} arrays of shape {before.shape}. It begins:")
    for pair in np.stack([before, after], 1)[:3].reshape(3, 2, STACK, 16).argmax(-1):
        print(f"  states {pair[0]} then {pair[1]}")

    def by_hand(row: int) -> list[NDArray[np.uint8]]:
        age = (cursor - row) % CAPACITY
        episode, t = steps[-1 - age]
        kept = min(t, CAPACITY - 1 - age)  # its earlier steps that are not yet overwritten
        return [picture(episode[t - min(back, kept)]) for back in reversed(range(STACK))]

    check((before, after), tuple([by_hand(row) for row in ids] for ids in rows.T))


if __name__ == "__main__":
    main()
