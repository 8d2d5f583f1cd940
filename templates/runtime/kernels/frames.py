"""What machine code needs as it runs: its frame, memory, and a way back to Python.

Each kernel's function is given a frame, which belongs to one thread and to one part of
the work. A function that must stop returns 1, and so does each that called it.
"""

import ctypes
import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .machine import _BUILDING
from .memory import _Tensor, _words
from .records import _call_c, _linked, _native, _record, _View
from .values import _INTEGER, _MASK, _POINTER, _REAL, _code, _Emitted, _number

# `job` and `part` say which share of a parallel loop it runs, and `parent` in which
# frame that loop stands. `seat` numbers the thread, and is 0 for the caller's.
# The last five are a `_report`. `loop` is 0 before one, and above 1 points to its text.
_Frame = _record(
    "run parent job part instance seat until_poll has_failed handler values"
    " loop done total bound limit"
)

# One launch of a kernel. `launch` is its `_Launch`, and `work` what it has offered to
# its `crew` so far. It `is_stopped` once Python has raised something in the caller.
_Run = _record("launch crew work is_stopped", is_shared=True)


@dataclasses.dataclass(slots=True)
class _Launch:
    """Python's side of one launch. Each failure comes with its instance and its part."""

    batch: tuple[int, ...]
    whole_batch: tuple[int, ...]
    is_vectorised: bool
    failures: list[tuple[tuple[int, int], Exception]]
    show_progress: Callable[[Any, Any], None]
    crew: Any = None
    bar: Any = None


def _rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return nested values, with a change made to each number that is no constant."""
    if isinstance(value, _Emitted):
        return value if value.constant is not None else change(value)
    if isinstance(value, _Tensor):
        return _Tensor(**_rebuilt(vars(value), change))
    if isinstance(value, dict):
        return {name: _rebuilt(each, change) for name, each in value.items()}
    if isinstance(value, tuple):
        return tuple(_rebuilt(each, change) for each in value)
    return value


def _leaves(value: Any) -> list[Any]:
    """Return the distinct numbers in nested values, other than constants."""
    found: dict[str, Any] = {}
    _rebuilt(value, lambda x: found.setdefault(x.text, x))
    return list(found.values())


def _with_leaves(value: Any, new: list[Any]) -> Any:
    """Return nested values in which the `_leaves` are replaced, in order."""
    replaced = {x.text: y for x, y in zip(_leaves(value), new, strict=True)}
    return _rebuilt(value, lambda x: replaced[x.text])


def _packed(values: list[Any], block: Any = None) -> Any:
    """Store some numbers, in 8 bytes each, and return where."""
    block = _code().slot(_INTEGER, len(values)) if block is None else block
    for at, each in enumerate(values):
        block.at(_INTEGER, at).store(each)
    return block


def _unpacked(like: list[Any], block: Any) -> list[Any]:
    return [
        x.like(block.at(_INTEGER, at).load(x.kind).text) for at, x in enumerate(like)
    ]


def _answer(address: int) -> None:
    """Run the handler that a frame asks for, or else show progress. Signals come here."""
    frame = _Frame.from_address(address)
    launch = ctypes.cast(_Run.from_address(frame.run).launch, ctypes.py_object).value
    if not frame.handler:
        launch.show_progress(launch, frame)
        return
    try:
        ctypes.cast(frame.handler, ctypes.py_object).value(launch, frame)
    except Exception as failure:  # noqa: BLE001 (the launcher raises the first)
        launch.failures.append(((frame.instance, frame.part), failure))
        frame.has_failed = 1


@_native
def _call_python(address: int, handler: int, values: int) -> Any:
    """Have `_answer` run a handler. Return whether the kernel must stop.

    What escapes from it, as Ctrl-C does, stays set until the launch returns.
    """
    frame = _View(_Frame, address)
    run = _View(_Run, frame.run)
    if not run.is_stopped:
        frame.handler, frame.values = handler, values
        state = _call_c("PyGILState_Ensure")
        given = _call_c("PyLong_FromLongLong", address)
        result = _call_c("PyObject_CallOneArg", _linked(_answer), given) if given else 0
        _call_c("Py_DecRef", given)
        _call_c("Py_DecRef", result)
        _call_c("PyGILState_Release", state)
        if not result:
            run.is_stopped = 1
    frame.has_failed |= run.is_stopped
    return frame.has_failed


def _in_python(value: Any, word: Callable[[Any], Any]) -> Any:
    """Return an emitted value as Python's. `word` finds the 8 bytes of a number."""
    if isinstance(value, _Tensor):
        shape = [_in_python(each, word) for each in value.shape]
        size = value.dtype.itemsize * int(np.prod(shape))
        memory = ctypes.string_at(_in_python(value.address, word), size)
        return np.frombuffer(memory, value.dtype).reshape(shape)
    if not isinstance(value, _Emitted):
        return value
    if value.constant is not None:
        return value.constant
    kind = ctypes.c_double if value.kind == _REAL else ctypes.c_int64
    return kind.from_address(word(value)).value


def _as_words(values: Any) -> list[Any]:
    """Return the `_leaves` of some values, for Python. A mask would fill only one byte."""
    return [x.to(_INTEGER) if x.kind == _MASK else x for x in _leaves(values)]


def _from_words(values: Any, address: int) -> list[Any]:
    """Return as Python's some values whose words have been `_packed` at an address."""
    places = {x.text: address + 8 * at for at, x in enumerate(_leaves(values))}
    return [_in_python(x, lambda leaf: places[leaf.text]) for x in values]


def _ask(frame: Any, handler: Callable[..., None], *values: Any) -> Any:
    """Write a call of `handler(launch, frame, *values)`. Return whether it raised."""

    def handle(launch: _Launch, own: Any) -> None:
        handler(launch, own, *_from_words(values, own.values))

    block = _packed(_as_words(values)).as_integer()
    return _call_python(frame, _linked(handle), block)


def _own_frame() -> Any:
    """Return the frame of the kernel's function that is being written."""
    return _code().parameters[0]


def _when_needed(find: Callable[[], Any]) -> Any:
    """Return an integer that Python finds when machine code first gets here.

    `find` returns an integer other than 0, or machine code, which stands for its address.
    """
    code, unit, found = _code(), _code().unit, list[Any]()
    place, at = unit.link(0), len(unit.links) - 1

    def fill(*_: Any) -> None:
        with _BUILDING:
            if not found:
                found.append(find())
        unit.table[at] = getattr(found[0], "address", found[0])

    is_missing = place.load(_INTEGER) == 0
    is_missing.is_likely = False
    code.branch(is_missing, lambda: code.stop_if(_ask(_own_frame(), fill)))
    return place.load(_INTEGER)


def _refuse_memory(_launch: _Launch, _frame: Any, size: float) -> None:
    raise MemoryError(f"a kernel cannot allocate {size / 2**30:.3g} GiB for a tensor")


def _bits_as(kind: str, x: Any) -> Any:
    return x.bits_as(kind)


# NumPy too asks Linux for huge pages from this size up, as they are quicker to touch.
_HUGE_PAGES_FROM = 2**22 if sys.platform == "linux" else 0


@_native
def _allocate(frame: int, chain: int, bits: int) -> Any:
    """Return memory that starts a cache line and shares none, and add it to a chain.

    The number of bytes comes as the bits of a real, which cannot overflow.
    """
    size = _bits_as(_REAL, bits)
    block = _call_c("PyMem_RawMalloc", int(size) + 256) if size < 1e15 else 0
    if not block:
        _ask(frame, _refuse_memory, size)
        return 0
    _words(block, 1)[0] = _words(chain, 1)[0]
    _words(chain, 1)[0] = block
    if _HUGE_PAGES_FROM and size >= _HUGE_PAGES_FROM:
        _call_c("madvise", (block + 4095) & -4096, int(size) - 4096, 14)
    if _code().unit.checks_bounds:  # so that a read of what nothing wrote is noticed
        words = min(int(size), 1 << 20) // 8 + 32
        for at in range(1, words):
            _words(block, words)[at] = 0x7777777777777777
    return (block + 136) & -128


@_native
def _release(block: int) -> None:
    while block:
        earlier = _words(block, 1)[0]
        _call_c("PyMem_RawFree", block)
        block = earlier


def _allocated(shape: tuple[Any, ...], dtype: Any) -> Any:
    """Return memory that lasts until the function returns. Its frame notes a failure."""
    code = _code()
    if "chain" not in code.own:
        chain = code.own["chain"] = code.slot(_INTEGER)
        with code.at_the_start():
            chain.store(_number(0))
        code.endings.append(lambda: _release(chain.load(_INTEGER)))
    size = _number(float(dtype.itemsize))
    for length in shape:
        size *= length
    head = code.own["chain"].as_integer()
    return _allocate(_own_frame(), head, size.bits_as(_INTEGER), result=_POINTER)
