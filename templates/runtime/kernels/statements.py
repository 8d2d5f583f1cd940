"""The statements of a kernel that allocate, poll for interrupts, fail and print."""

import ast
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from ..calls import _failure
from ..tracing import _print_trace
from .crews import _look_up
from .frames import _allocated, _ask, _Frame, _Launch, _own_frame
from .functions import _FEW_ITERATIONS
from .memory import _Tensor
from .records import _linked, _View
from .values import _INTEGER, _POINTER, _REAL, _code, _Emitted, _number
from .vectors import _vfirst
from .walker import _Statement, _Walker

_FOREVER = 2**62

# Scratch of a constant size lies on the stack, up to so many bytes for a function.
_STACK_BYTES = 2**14


def _until_poll() -> Any:
    """Return where the function counts down its work, in place of its frame's count."""
    code = _code()
    if "until_poll" not in code.own:
        slot = code.own["until_poll"] = code.slot(_INTEGER)
        with code.at_the_start():
            frame = _View(_Frame, _own_frame())
            slot.store(frame.until_poll)
        code.endings.append(lambda: setattr(frame, "until_poll", slot.load(_INTEGER)))
    return code.own["until_poll"]


def _calling(call: Callable[[], Any]) -> None:
    """Write a call that may count work, and stop if it does."""
    slot, frame = _until_poll(), _View(_Frame, _own_frame())
    frame.until_poll = slot.load(_INTEGER)
    has_stopped = call()
    slot.store(frame.until_poll)
    _code().stop_if(has_stopped)


def _is_polled_further_out() -> bool:
    """Return whether the loop being written is so short that an outer poll comes in time."""
    are_short = [length <= _FEW_ITERATIONS for length in _code().loops]
    return any(are_short[-1:]) and sum(are_short) < 3


def _report(
    done: Any, total: Any, bound: Any = None, limit: Any = None, form: str = ""
) -> None:
    """Note in the frame how far the outermost loop has got, for a progress bar."""
    frame = _View(_Frame, _own_frame())
    frame.loop = _linked(form) if form else 1
    frame.done, frame.total = _number(done).lane(0), _number(total).lane(0)
    if form:
        frame.bound = _number(bound).to(_REAL).bits_as(_INTEGER)
        frame.limit = _number(limit).to(_REAL).bits_as(_INTEGER)


def _poll(cost: Any, report: tuple[Any, ...] = ()) -> None:
    """Count some operations as done. When enough are, look for an interruption."""

    def look_up() -> None:
        if report:
            _report(*report)
        _calling(lambda: _look_up(_own_frame()))

    slot = _until_poll()
    slot.store(left := slot.load(_INTEGER) - cost)
    if not report and _is_polled_further_out():  # an outermost loop has no such poll
        return
    is_due = left <= 0
    is_due.is_likely = False
    _code().branch(is_due, look_up)


def _fault(message: str, *values: Any, where: Any = None) -> Any:
    """Stop with an error. Its values are those of the first lane of any mask."""

    def fail(launch: _Launch, frame: Any, lane: int, *shown: Any) -> None:
        frame.instance += lane * launch.is_vectorised
        instance = np.unravel_index(frame.instance, launch.batch)
        raise _failure(message, shown, launch.whole_batch, instance)

    lane = _number(0) if where is None else _vfirst(where)
    _ask(_own_frame(), fail, lane, *(each.lane(lane) for each in values))
    _code().jump("stop")


def _show(*parts: Any) -> None:
    """Print a line of texts and tensors."""

    def write(launch: _Launch, frame: Any, *shown: Any) -> None:
        _print_trace(shown, np.unravel_index(frame.instance, launch.batch))

    _code().stop_if(_ask(_own_frame(), write, *parts))


def _bind_scratch(walker: _Walker, name: str, describe: Callable[[], Any]) -> None:
    """Give a name memory, just once however often the function gets here.

    `describe` returns a shape, which reads only sizes, and a dtype. Scratch that only a
    branch needs is allocated when that is first taken, and the rest at the start.
    """
    code, key = _code(), (walker.path, name)
    if key not in code.own and not walker.is_defined(name):
        with code.at_the_start():
            shape, dtype = describe()
            tensor = _Tensor(_Emitted(_POINTER, "null"), np.dtype(dtype), shape)
            entries, used = tensor.size.constant, code.own.get("stack", 0)
            if entries is not None and used + 8 * entries <= _STACK_BYTES:
                code.own["stack"] = used + 8 * entries
                address = code.slot(tensor.stored, entries)
            elif not code.branches:
                address = _allocated(shape, tensor.dtype)
            else:
                address, code.own[key] = tensor.address, tensor
                walker.will_assign_again(name)
            walker.assign(name, dataclasses.replace(tensor, address=address))

    def allocate() -> None:
        address = _allocated(waiting.shape, waiting.dtype)
        code.stop_if(_View(_Frame, _own_frame()).has_failed)
        walker.assign(name, dataclasses.replace(waiting, address=address))

    if waiting := code.own.get(key):
        code.branch(walker.read(name).address.as_integer() == 0, allocate)


def _write_scratch(walker: _Walker, statement: Any) -> None:
    described: list[ast.expr] = statement.value.args
    name = statement.targets[0].id
    _bind_scratch(walker, name, lambda: [*map(walker.value, described)])


# `x = _scratch(shape, dtype)` gives x memory whose entries have no values yet.
_scratch: Any = _Statement(_write_scratch)
