"""Remembering what the chunks of an index would work out afresh in each iteration of a loop.

In a sweep of value iteration, only the values change. Which rows a chunk holds, the
positions that it reads and whether those exist are the same as in the sweep before.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .arithmetic import _all
from .calls import _Call, _owner, _Value
from .chunks import _Chunk

# The bytes that a loop may remember, beyond as many as the arguments have.
_MEMO_BYTES = 2**25


class _Memo:
    """The chunks of one run of a loop. If they outgrow their room, none is remembered."""

    def __init__(self, call: _Call) -> None:
        self._room = _MEMO_BYTES + call.argument_bytes()
        self._chunks: dict[tuple[int, Any], list[_Chunk]] = {}
        self._counted: set[int] = set()

    def chunks(self, site: int, outer: Any, new: Iterable[_Chunk]) -> Iterable[_Chunk]:
        """Return the chunks that the loop at a site had last iteration, or else the new ones."""
        if self._room < 0:
            return new
        return self._chunks.get((site, outer)) or self._recorded((site, outer), new)

    def keep(self, chunk: _Chunk, *scalars: _Value, tensors: Any = ()) -> None:
        """Give a chunk some values, in the form that is quickest to read again."""
        kept = scalars if self._room < 0 else map(_compact, scalars)
        chunk.kept = (*kept, *tensors)

    def _recorded(
        self, key: tuple[int, Any], new: Iterable[_Chunk]
    ) -> Iterator[_Chunk]:
        seen: list[_Chunk] = []
        for chunk in new:
            yield chunk
            if self._room >= 0:
                self._room -= self._bytes(chunk)
            if self._room < 0:
                self._chunks.clear()
                seen.clear()
            else:
                seen.append(chunk)
        if self._room >= 0:
            self._chunks[key] = seen

    def _bytes(self, chunk: _Chunk) -> int:
        """Return about how much more memory it takes to remember a chunk."""
        held = map(_owner, chunk.held())
        owners = {id(x): x for x in held if isinstance(x, np.ndarray)}
        new = owners.keys() - self._counted
        self._counted |= new
        return 1000 + sum(owners[each].nbytes for each in new)


def _compact(x: _Value) -> _Value:
    """Make a mask that holds throughout a scalar, and a scattered array contiguous."""
    if not isinstance(x, np.ndarray):
        return x
    if x.dtype == np.bool_ and _all(x):
        return np.True_
    axes = [(abs(step), n) for step, n in zip(x.strides, x.shape, strict=True) if n > 1]
    step, run = min(axes, default=(0, 0))
    is_scattered = step > 0 and (step > x.itemsize or run < axes[-1][1])
    return np.ascontiguousarray(x) if is_scattered else x
