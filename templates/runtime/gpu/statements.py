"""The statements of a kernel that allocate, poll, fail and print, as a card runs them."""

import ast
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..calls import _failure
from ..kernels.memory import _Tensor
from ..kernels.statements import _is_polled_further_out
from ..kernels.values import _INTEGER, _REAL, _code, _number
from ..kernels.vectors import _vfirst
from ..kernels.walker import _inlined, _Statement, _Walker
from .threads import (
    _LOG_LENGTH,
    _NEAR,
    _WORK_BETWEEN_LOOKS,
    _atomically,
    _is_unwanted,
    _Room,
)

# A team looks for Ctrl-C after so many iterations of its own loops.
_ITERATIONS_BETWEEN_LOOKS = 64

# The driver sets a stack aside for every thread that the card can hold.
_STACK_WORDS = 512

# Scratch of so few entries may be held in registers.
_FEW_ENTRIES = 16

# Every card lets a block share 64 KiB.
_NEAR_WORDS = 2**13


def _called(function: Callable[..., Any]) -> Any:
    return _inlined(function)


def _report(
    done: Any, total: Any, bound: Any = 0, limit: Any = 0, form: str = ""
) -> None:
    """Tell the host how far the outermost loop has got: at first, and once it asks."""
    thread = _code()
    thread.unit.forms.append(form)

    def tell() -> None:
        thread.signal("form", _number(len(thread.unit.forms)))
        thread.signal("done", _number(done))
        thread.signal("total", _number(total))
        for name, value in (("bound", bound), ("limit", limit)) if form else ():
            thread.signal(name, _number(value).to(_REAL))

    is_first = (_number(done) == 0) & (thread.slot_number == 0)
    thread.branch((thread.state.is_watched != 0) | is_first, tell)


def _poll(cost: Any, report: tuple[Any, ...] = ()) -> None:
    """Count some operations as done. When enough are, look for a reason to stop."""
    thread, state = _code(), _code().state

    def look() -> None:
        state.until_poll = _WORK_BETWEEN_LOOKS
        thread.branch(_is_unwanted(thread), thread.stop)
        if report:
            _report(*report)

    def look_as_a_team() -> None:
        with thread.apart():
            thread.branch(thread.rank == 0, look)
        thread.meet()

    if thread.is_together:  # its threads have done unequal work, but must all agree
        state.iterations += 1
        thread.branch(state.iterations % _ITERATIONS_BETWEEN_LOOKS == 0, look_as_a_team)
        return
    state.until_poll -= cost
    if not _is_polled_further_out():
        is_due = state.until_poll <= 0
        is_due.is_likely = False
        thread.branch(is_due, look)


def _fault(message: str, *values: Any, where: Any = None) -> Any:
    """Stop with an error. Its values are those of the first lane of any mask."""

    def fail(launch: Any, instance: int, *shown: Any) -> None:
        at = np.unravel_index(instance, launch.batch)
        raise _failure(message, shown, launch.whole_batch, at)

    lane = _number(0) if where is None else _vfirst(where)
    _code().stop_for(fail, *(each.lane(lane) for each in values))


def _show(*parts: Any) -> None:
    """Log a line of texts and tensors: its instance, its number, and each shape and entry."""
    thread, given = _code(), _code().given
    tensors = [each for each in parts if isinstance(each, _Tensor)]
    length = _number(2 + sum(len(x.shape) + x.size for x in tensors))
    first = _atomically("add", given.control, _LOG_LENGTH, length)

    def write() -> None:
        at = given.log.at(_INTEGER, first)
        words = [thread.instance, _number(len(thread.unit.traces))]
        for word in words + [size for x in tensors for size in x.shape]:
            at.store(word)
            at = at.at(_INTEGER, 1)
        for tensor in tensors:
            with thread.loop(0, tensor.size) as entry:
                at.at(_REAL, entry).store(tensor.flat[entry])
            at = at.at(_REAL, tensor.size)

    thread.branch(first + length <= given.log_words, write)
    thread.unit.traces.append(parts)


def _write_if_reached(walker: _Walker, statements: Sequence[ast.stmt]) -> None:
    line = statements[0].lineno
    if line in _code().unit.reached:
        walker.run(statements)
    else:
        _code().stop_for(lambda launch, _: launch.kernel.reach(line))


# After `_build_when_reached()`, the rest of a block is left out until a launch gets there.
# The kernel is then built with it, and launched again.
_build_when_reached: Any = _Statement(_write_if_reached)


def _room_for(shape: Any, is_private: bool, may_wait: bool) -> tuple[Any, Any]:
    """Return the address of scratch in main memory, and whether it has yet to be given."""
    thread, given, rooms = _code(), _code().given, _code().unit.rooms
    rooms.append(_Room(shape, is_private, may_wait))
    offset = given.offsets.at(_INTEGER, len(rooms) - 1).load(_INTEGER)
    own = given.private.at(_INTEGER, thread.slot_number * given.thread_words)
    first = own if is_private else thread.team_memory()
    return first.at(_INTEGER, offset), offset < 0


def _memory_for(tensor: _Tensor, call: Any, is_private: bool) -> tuple[Any, Any]:
    """Do as `_room_for` does, but with quicker memory for a thread's small scratch."""
    thread, entries = _code(), tensor.size.constant
    if is_private and entries is not None:
        # Each thread reads its own entry of a table, which a stack is slow at.
        is_table = bool(call.keywords) and entries > _FEW_ENTRIES
        spaced, used = entries | 1, thread.unit.near_words  # odd, to spread over banks
        if is_table and not thread.layout.is_team:
            if used + spaced * thread.layout.block <= _NEAR_WORDS:
                thread.unit.near_words += spaced * thread.layout.block
                return _NEAR.at(_INTEGER, used + thread.seat * spaced), _number(False)
        elif entries <= _FEW_ENTRIES or thread.stack_words + entries <= _STACK_WORDS:
            thread.stack_words += entries
            return thread.slot(tensor.stored, entries), _number(False)
    return _room_for(call.args[0], is_private, thread.branches > 0)


def _write_card_scratch(walker: _Walker, statement: Any) -> None:
    thread, name = _code(), statement.targets[0].id
    if (walker.path, name) not in thread.own or not walker.is_defined(name):
        with thread.at_the_start():
            shape, dtype = map(walker.value, statement.value.args)
            tensor = _Tensor(None, np.dtype(dtype), shape)
            is_private = not (thread.is_together or thread.is_alone)
            address, is_missing = _memory_for(tensor, statement.value, is_private)
            walker.assign(name, dataclasses.replace(tensor, address=address))
        thread.own[walker.path, name] = is_missing, len(thread.unit.rooms) - 1
    is_missing, room = thread.own[walker.path, name]
    if is_missing.constant is None and thread.unit.rooms[room].may_wait:
        thread.branch(is_missing, lambda: thread.stop_for(lambda x, _: x.need(room)))


# `x = _scratch(shape, dtype)` gives x memory whose entries have no values yet.
# With `is_table=True`, a loop reads it where the data say.
_scratch: Any = _Statement(_write_card_scratch)
