"""Episodes, frame stacks, minibatches and priorities of a replay buffer, with NumPy alone.

`find_start_stop_traj` and `cat_frames` stand in for TorchRL's functions of those names. Torch
tensors in give torch tensors out. Prelude.Replay decides every row and weight; this package checks
arguments, moves axes and gathers in the caller's dtype.
"""

from hilbertc.replay._episodes import find_start_stop_traj, sampled_slices
from hilbertc.replay._minibatches import stacked_batch, step_returns
from hilbertc.replay._priorities import Priorities
from hilbertc.replay._stacks import cat_frames, done_to_mask

__all__ = [
    "Priorities",
    "cat_frames",
    "done_to_mask",
    "find_start_stop_traj",
    "sampled_slices",
    "stacked_batch",
    "step_returns",
]
