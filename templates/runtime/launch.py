"""Running a kernel over a batch, and over the parts of each instance."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arithmetic import _any
from .calls import _failure, _Value
from .threads import _share, _Worker

# The shape and the dtype of a buffer, and perhaps a remark.
_Room = tuple[Any, ...]


@functools.lru_cache(maxsize=64)
def _layout(batch: tuple[int, ...], *owns: tuple[int, ...]) -> _Value:
    """Return the `layout` of `_locate` for inputs with the given batch axes."""
    layout = np.zeros((len(batch), 1 + len(owns)), np.int64)
    layout[:, 0] = batch[::-1]
    for column, own in enumerate(owns, 1):
        step = 1
        for axis, length in enumerate(own[::-1][: len(batch)]):
            layout[axis, column] = step * (length > 1)
            step *= length
    return layout


def _flattened(value: _Value, rank: int, dtype: Any) -> tuple[_Value, tuple[int, ...]]:
    """Return an input as kernels take it, and the batch axes that it had."""
    array = np.asarray(value, dtype)
    axes = array.ndim - rank
    if not array.flags.carray:  # strided, unaligned or read-only
        steps = array.strides[:axes]
        array = array[(*(slice(None if step else 1) for step in steps), ...)]
        array = np.require(array, requirements=["C", "A"])
    own = array.shape[:axes]
    array = array.reshape(math.prod(own), *array.shape[axes:]) if axes else array[None]
    array.setflags(write=False)
    return array, own


def _buffer(shape: tuple[int, ...], dtype: Any, aligned: bool) -> _Value:
    """Allocate an array. If `aligned`, it starts a cache line and shares none.

    Then no vector straddles two lines, and no thread disturbs another's scratch.
    """
    if not aligned:
        return np.empty(shape, dtype)
    count = math.prod(shape)
    room = np.empty(count + 256, dtype)
    first = -room.ctypes.data % 128 // room.itemsize
    return room[first : first + count].reshape(shape)


def _scratch(room: _Room, aligned: bool) -> _Value:
    """Allocate scratch. One that only a branch needs may be left empty: the kernel checks."""
    shape, dtype, *is_optional = room
    try:
        return _buffer(shape, dtype, aligned)
    except (MemoryError, ValueError):
        if not is_optional:
            raise
        return np.empty((0,) * len(shape), dtype)


# For each kernel, the short lengths that this process has machine code for.
_FIXED: dict[Any, list[list[Any]]] = {}


def _fixed(kernel: Any, lengths: list[int]) -> list[Any]:
    """Give short loops constant lengths, as `_length` reads them, so that LLVM unrolls them.

    That changes no result, but takes new machine code, so a kernel gets two such forms
    at most.
    """
    form = [(0,) * length if 0 < length <= 8 else length for length in lengths]
    key = [isinstance(each, tuple) and each for each in form]
    known = _FIXED.setdefault(kernel, [])
    if any(key) and key not in known and len(known) < 2:
        known.append(key)
    return form if key in known else lengths


def _has_large_iterations(batch: tuple[int, ...], work: float, serial: float) -> bool:
    """Return whether threads gain more within an iteration of a loop than among its instances.

    They can share the `work`. The `serial` rest is far slower in NumPy than in a
    kernel.
    """
    return work > max(400_000, 2 * serial) and math.prod(batch) < 4


def _parts(count: int, group: int, work: float, outputs: Sequence[_Room]) -> int:
    """Return into how many parts to cut an instance.

    The threads have no say in this, so that a sum's rounding does not depend on them.
    """
    parts = min(-(-count // group), work // 50_000, 256)
    for shape, _, *join in outputs:
        if join:
            parts = min(parts, 2**20 // max(math.prod(shape), 1))
    return max(int(parts), 1)


def _joined(results: list[_Value], outputs: Sequence[_Room], parts: int) -> None:
    """Join the parts of each total. The greatest terms of an argmax come just before it."""
    for at, (shape, _, *join) in reversed(list(enumerate(outputs))):
        if not join or parts == 1:
            continue
        rows = len(results[at]) // parts, parts, *shape
        if join[0] is np.argmax:
            best = results[at - 1].reshape(rows).argmax(1, keepdims=True)
            results[at] = np.take_along_axis(results[at].reshape(rows), best, 1)[:, 0]
        else:
            results[at] = join[0].reduce(results[at].reshape(rows), 1)


def _own_batch(x: _Value, rank: int, batch: tuple[int, ...]) -> _Value:
    """Return a result with just its own batch axes, not those of its kernel's others."""
    extra = x.ndim - rank - len(batch)
    if 0 in x.shape[: x.ndim - rank]:
        return np.zeros(batch + x.shape[x.ndim - rank :], x.dtype)
    return x[(0,) * extra + tuple(map(slice, batch))]


def _fault(fault: _Value, messages: Sequence[Any], batch: Any, whole: Any) -> Exception:
    """Return the error that a kernel has left: a message's number, an instance, values."""
    if fault[0] < 0:
        return MemoryError("a branch that is taken needs more memory than there is")
    message = messages[int(fault[0]) - 1]
    parts = [fault[2 + x] if isinstance(x, int) else x for x in message]
    instance = np.unravel_index(int(fault[1]), batch) if whole else ()
    return _failure(parts, whole, instance)


class _Vectorised:
    """A second kernel, which runs `width` instances at once, with its own scratch.

    It is slow if each instance has its own of an input that is `swept` from end to end.
    """

    def __init__(
        self, kernel: Any, width: int, scratch: Sequence[_Room] = (), swept: Any = ()
    ) -> None:
        self.kernel, self.width = kernel, width
        self.scratch, self._swept = scratch, swept

    def pays(self, instances: int, owns: Sequence[tuple[int, ...]]) -> bool:
        entries = sum(math.prod(room[0]) for room in self.scratch)
        is_shared = all(math.prod(owns[at]) == 1 for at in self._swept)
        return instances >= self.width // 2 and entries <= 2**17 and is_shared

    @staticmethod
    def rows(
        batch: tuple[int, ...], owns: Sequence[tuple[int, ...]]
    ) -> tuple[Any, ...]:
        """Return each instance's row of each input, as `_vrows` reads them."""
        return tuple(_Vectorised._rows_of(own, batch) for own in owns)

    @staticmethod
    def _rows_of(own: tuple[int, ...], batch: tuple[int, ...]) -> Any:
        if (count := math.prod(own)) == 1:
            return None
        if count == math.prod(batch):
            return ()
        return np.broadcast_to(np.arange(count).reshape(own), batch).flatten()


def _launch(
    kernel: Any,
    batch: tuple[int, ...],
    work: float,
    live: _Value = True,
    firsts: Sequence[_Value] = (),
    guessed: bool = False,
    count: int | None = None,
    group: int = 1,
    vectorised: _Vectorised | None = None,
    sizes: Sequence[int] = (),
    inner: Sequence[int] = (),
    inputs: Sequence[tuple[_Value, int, Any]] = (),
    samplers: Sequence[tuple[_Value, int]] = (),
    prepare: Any = None,
    iterations: int = 0,
    outputs: Sequence[_Room] = (),
    scratch: Sequence[_Room] = (),
    messages: Sequence[tuple[Any, ...]] = (),
    whole: tuple[int, ...] = (),
    reporter: Callable[..., Any] | None = None,
) -> list[_Value]:
    """Run a kernel on every instance of a batch, each about `work` operations.

    A kernel with a `count` of independent entries runs parts of it, in whole groups.
    `inner` are the sizes that bound its inner loops. Inputs arrive contiguous,
    read-only and with one batch axis, so that their layout never calls for new machine
    code.
    """
    instances = math.prod(batch)
    if not (instances and _any(live)):  # then nothing need be compiled
        unchanged = [np.empty(batch + room[0], room[1]) for room in outputs]
        for result, first in zip(unchanged, firsts, strict=False):
            result[...] = first
        return unchanged
    flat = [_flattened(*each) for each in inputs]
    for table, rank in samplers:
        array, own = _flattened(table, rank, np.float64)
        flat.append((prepare(array, instances * iterations), own))
    owns = [own for _, own in flat]
    work, parts, is_long = 0 if reporter else work, 1, guessed or work > 100_000
    # Guesses multiply in nested loops, so on small inputs only a huge one is believed.
    is_doubtful = guessed and instances + sum(np.size(x[0]) for x in inputs) < 2**14
    is_large = instances * work > (1e9 if is_doubtful else 300_000)
    if vectorised and vectorised.pays(instances, owns):
        kernel, group, scratch = vectorised.kernel, vectorised.width, vectorised.scratch
        layout, work = vectorised.rows(batch, owns), work / 4
    else:
        layout = _layout(batch, *owns)
    lengths = [*map(int, inner)]
    given = [*map(int, sizes), *(_fixed(kernel, lengths) if is_large else lengths)]
    if count is not None:
        parts = _parts(int(count), group, work * 16 if guessed else work, outputs)
        given, group = [parts, *given], 1
    results = [
        _buffer(
            (instances * (parts if join else 1), *shape), dtype, is_long and bool(shape)
        )
        for shape, dtype, *join in outputs
    ]
    given += [array for array, _ in flat] + results
    watch = np.array([instances * parts])

    def new_worker(apart: bool) -> _Worker:
        at = _buffer((len(flat),), np.int64, apart)
        fault = np.zeros(2 + max(map(len, messages), default=0))
        own = [_scratch(room, apart or is_long) for room in scratch]
        start = reporter(kernel, batch, own) if reporter else kernel

        def run(first: int, last: int) -> Exception | None:
            failure = None
            while first < last:
                start(first, last, layout, at, watch, fault, *given, *own)
                if not fault[0]:
                    break
                failure, fault[0] = _fault(fault, messages, batch, whole), 0
                # An instance that shared a register with this one may have been about
                # to fail too.
                last = int(fault[1]) if group > 1 else first
                first = max(first, last - group)
            return failure

        return run

    _share(
        new_worker,
        instances * parts,
        work / parts,
        guessed and not reporter,
        group,
        watch,
    )
    _joined(results, outputs, parts)
    return [result.reshape(batch + result.shape[1:]) for result in results]
