"""Frame stacks from torch's own operations, for a graph that must run without this package.

They pad as Prelude.Replay does. Only slices, `where` and `cat` touch the frames and no size is
read, so a graph serves any length and any batch.
"""

import torch

from hilbertc.replay._arguments import HOLDS_GAPS, refuse_gaps
from hilbertc.replay._tensors import Tensor, is_torch, like


def stack_mask(done: Tensor, n: int) -> Tensor:
    """Return which slots of each stack precede its episode, as [*batch, T, n]."""
    ended = _flags(done, "done")
    # The steps before the first count as ended.
    *older, newest = _shifted(ended, torch.ones_like(ended[..., :1]), n, ended.ndim - 1)
    padded = [torch.zeros_like(newest)]
    for ends_here in reversed(older):
        padded.append(padded[-1] | ends_here)
    return torch.stack(padded[::-1], -1)


def stacks(
    frames: Tensor, n: int, axis: int, time: int, repeats: bool, fill: complex, mask: Tensor | None
) -> Tensor:
    """Return `cat_frames`' result. Both axes count from 0, and a mask is [..., T, n]."""
    first = _sliced(frames, time, slice(1))
    if mask is None:
        before = first if repeats else torch.full_like(first, fill)
        return torch.cat(_shifted(frames, before, n, time), axis)

    slots = _shifted(frames, torch.full_like(first, fill), n, time)
    padded = like(_flags(mask, "done_mask"), frames)
    for _ in range(time + 1, frames.ndim):
        padded = padded.unsqueeze(-2)
    if repeats:
        count = padded.sum(-1)
        for at in reversed(range(n - 1)):
            slots[at] = torch.where(count > at, slots[at + 1], slots[at])
    else:
        blank = frames.new_full((), fill)
        slots = [torch.where(padded[..., at], blank, slots[at]) for at in range(n)]
    return torch.cat(slots, axis)


def _flags(given: Tensor, name: str) -> Tensor:
    """Return flags as bools. The graph raises whenever one is NaN."""
    if not is_torch(given):
        return refuse_gaps(given, name) != 0
    if given.is_floating_point():
        message = f"`{name}` {HOLDS_GAPS}"
        if torch.jit.is_tracing():
            return _scripted_flags(given, message)
        # `vmap` has no rule for the assertion, which therefore looks at the whole batch.
        whole = given if torch.compiler.is_compiling() else torch.func.debug_unwrap(given)
        torch._assert_async(~whole.isnan().any(), message)
    return given.bool()


@torch.jit.script_if_tracing  # type: ignore[untyped-decorator]
def _scripted_flags(given: torch.Tensor, message: str) -> torch.Tensor:
    """A trace drops an assertion, but keeps a script."""
    if bool(given.isnan().any()):
        raise ValueError(message)
    return given != 0


def _shifted(steps: Tensor, before: Tensor, n: int, time: int) -> list[Tensor]:
    """Return the steps delayed by n - 1, n - 2, … 0, with `before` in the gap."""
    longer = torch.cat([before] * (n - 1) + [steps], time)
    return [_sliced(longer, time, slice(at, at - (n - 1))) for at in range(n - 1)] + [steps]


def _sliced(tensor: Tensor, axis: int, part: slice) -> Tensor:
    return tensor[(slice(None),) * axis + (part,)]
