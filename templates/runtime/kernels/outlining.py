"""Moving some of a kernel's statements into functions of their own.

A loop that threads share becomes a function of one part. A large branch becomes one
that is built only if it is taken. LLVM is also quicker on several short functions than
on one long one.
"""

import ast
import math
from collections.abc import Callable, Sequence
from typing import Any

from .crews import _share
from .frames import (
    _Frame,
    _leaves,
    _own_frame,
    _packed,
    _unpacked,
    _when_needed,
    _with_leaves,
)
from .functions import _FEW_ITERATIONS, _Function, _StartAgain, _Unit
from .machine import _Machine
from .memory import _Tensor
from .records import _call_at, _View
from .source import _assignments
from .statements import _bind_scratch, _calling
from .values import _INTEGER, _POINTER, _code, _emit, _Emitted, _number
from .walker import _Inlined, _inlined, _Statement, _Walker

# A shared loop is cut into parts of at least so many operations. How many threads there
# are has no say in it, so that the rounding of a sum does not depend on them.
_WORK_A_PART = 32_000

_MOST_PARTS = 256

_LONG_AXIS = 32

# The parts of a sum of tensors may hold so many entries in all.
_MOST_PARTIAL_ENTRIES = 2**20

# A call costs a loop of so many operations nothing. Where one loop is shared, all such
# loops are made ready to be, so that a larger input seldom needs new machine code.
_WORTH_A_CALL = 2_000


def _apart(values: Any, write: Callable[[Any], Sequence[Any]]) -> list[Any]:
    """Write a function of some values, and a call to it. Return the numbers it gives."""
    outer, leaves = _code(), _leaves(values)
    parameters = [_own_frame(), _Emitted(_POINTER, ""), *leaves]
    with _Function(outer.unit, parameters) as code:
        results = list(write(_with_leaves(values, code.parameters[2:])))
        _packed(results, code.parameters[1])
        _check_opening(code)
    block = outer.slot(_INTEGER, len(results))
    listed = ", ".join(map(str, (_own_frame(), block, *leaves)))
    _calling(lambda: _emit(_INTEGER, f"call i64 {code.name}({listed})"))
    return _unpacked(results, block)


def _check_opening(code: _Function) -> None:
    """Stop at once if the scratch that a function starts with could not be allocated."""
    if "chain" in code.own:
        with code.at_the_start():
            code.stop_if(_View(_Frame, _own_frame()).has_failed)


def _with_parts(unit: _Unit, write: Callable[[Any, Any, Any], None]) -> str:
    """Write a function as `_share` calls it: of a frame, a block, a part and the parts."""
    with _Function(unit, [_Emitted(_INTEGER, "")] * 4) as code:
        _, block, part, parts = code.parameters
        write(block.as_pointer(), part, parts)
    return code.name


class _Called(_Inlined):
    """A helper that is large or seldom run, and so is a function of its own."""

    def __call__(self, *values: Any, path: tuple[Any, ...] = ()) -> Any:
        def write(own: tuple[Any, ...]) -> list[Any]:
            result = _Inlined.__call__(self, *own, path=path)
            return [] if result is None else [result]

        return next(iter(_apart(values, write)), None)


def _called(function: Callable[..., Any]) -> Any:
    return _Called(function)


def _captured(walker: _Walker, statements: Sequence[ast.stmt]) -> dict[str, Any]:
    """Return the present value of each name that some statements may read."""
    names = filter(walker.is_defined, walker.source.words_in(statements))
    values = {name: walker.read(name) for name in names}
    # Lanes never outlive their loop, so any here are left over from another.
    return {name: x for name, x in values.items() if not getattr(x, "width", 0)}


def _run_apart(
    walker: _Walker, statements: Sequence[ast.stmt], scope: Any, wanted: Sequence[str]
) -> list[Any]:
    """Run statements in a function of their own, and return some of their variables."""

    def write(own: dict[str, Any]) -> list[Any]:
        path = walker.path, id(statements[0])
        inner = _Walker(walker.source, statements, own, path)
        inner.run(statements)
        return [*map(inner.read, wanted)]

    return _apart(scope, write)


def _write_when_reached(walker: _Walker, statements: Sequence[ast.stmt]) -> None:
    scope = _captured(walker, statements)
    assigned = _assignments(statements)
    changed = [name for name in scope if name in assigned]
    leaves, code = _leaves(scope), _code()

    def write(block: Any, *_: Any) -> None:
        own = _with_leaves(scope, _unpacked(leaves, block))
        _packed(_run_apart(walker, statements, own, changed), block)

    address = _when_needed(lambda: _Machine(lambda unit: _with_parts(unit, write)))
    block = _packed(leaves)
    _calling(lambda: _call_at(address, _own_frame(), block, 0, 1))
    results = _unpacked([scope[name] for name in changed], block)
    for name, value in zip(changed, results, strict=True):
        walker.assign(name, value)
    code.unit.may_share = True


# After `_build_when_reached()`, the rest of a block gets machine code only if it runs.
_build_when_reached: Any = _Statement(_write_when_reached)


@_inlined
def _part_of(count: int, parts: int, part: int, group: int) -> tuple[int, int]:
    """Return where one of some even parts of a count begins and ends, in whole groups."""
    groups = (count + group - 1) // group
    end = min((part + 1) * groups // parts * group, count)
    return part * groups // parts * group, end


@_inlined
def _count_parts(count: int, group: int, wanted: int) -> int:
    return max(min((count + group - 1) // group, wanted), 1)


def _cuts(axes: list[Any], work: Any, most: Any) -> list[Any]:
    """Return how many ranges each of a nest's first axes is cut into.

    A short axis after a long one stays whole, so that LLVM may still unroll its loop.
    """
    wanted, cuts = (work / _WORK_A_PART).at_most(most).to(_INTEGER), list[Any]()
    for count, group in axes:
        is_after_long = any(x.bound > _LONG_AXIS for x, _ in axes[: len(cuts)])
        if is_after_long and count.bound <= _FEW_ITERATIONS:
            break
        cuts.append(_count_parts(count, group, wanted))
        wanted //= cuts[-1]
    return cuts


@_inlined
def _most_parts(most: int, entries: int) -> int:
    return max(min(most, _MOST_PARTIAL_ENTRIES // max(entries, 1)), 1)


def _is_worth_sharing(work: float) -> bool:
    """Return whether a loop of at most so much work becomes a function of one part."""
    unit = _code().unit
    if work >= 2 * _WORK_A_PART and not unit.has_large_loop:
        unit.has_large_loop = True
        if unit.largest_unshared >= _WORTH_A_CALL:
            raise _StartAgain
    if unit.has_large_loop and work >= _WORTH_A_CALL:
        return True
    unit.largest_unshared = max(unit.largest_unshared, work)
    return False


def _partial_tensors(walker: _Walker, body: Any, joined: Any) -> tuple[Any, Any]:
    """Give each scratch that the parts join a row for each. Return them, and the rows."""
    shapes, most = {}, _number(_MOST_PARTS)
    with _code().at_the_start():
        for each in body:
            match each:
                case ast.Assign(
                    [ast.Name(name)], ast.Call(_, [ast.Tuple(), _] as given)
                ):
                    if name in joined:
                        shape, dtype = shapes[name] = [*map(walker.value, given)]
                        most = _most_parts(most, _Tensor(None, dtype, shape).size)
    for name, (shape, dtype) in shapes.items():
        described = (most, *shape), dtype
        _bind_scratch(walker, f"{name} parts", lambda x=described: x)  # type: ignore[misc]
    return {name: walker.read(f"{name} parts") for name in shapes}, most


def _write_parts(walker: _Walker, loop: Any) -> None:
    listed = [*map(walker.value, loop.iter.args)]
    axes = list(zip(listed[::2], listed[1::2], strict=True))
    work, code = walker.value(loop.iter.keywords[0].value), _code()
    bounds = [each.id for each in loop.target.elts]
    *body, last = loop.body
    body, joins = (body, last.body) if isinstance(last, ast.With) else (loop.body, [])
    ends = (end for count, _ in axes for end in (_number(0), count))
    whole = dict(zip(bounds, ends, strict=True))
    if not _is_worth_sharing(work.bound):
        return walker.block(body + joins, **whole)
    joined = walker.source.words_in(joins) if joins else []
    tables, most = _partial_tensors(walker, body, joined)
    # A name that only a loop assigns ends with it, and the joins may use it afresh.
    assigned = _assignments([x for x in body if not isinstance(x, ast.For | ast.If)])
    kinds = list[Any]()
    totals = [name for name in joined if name in assigned and name not in tables]
    partials = code.slot(_INTEGER, _MOST_PARTS * len(totals))
    cuts = _cuts(axes, work, most)
    given = _captured(walker, body) | whole, tuple(cuts), tables, partials

    def write(block: Any, part: Any, _: Any) -> None:
        own = _with_leaves(given, _unpacked(_leaves(given), block))
        scope, cuts, tables, partials = own
        rest = part
        for at in reversed(range(len(cuts))):
            begin, end = bounds[2 * at : 2 * at + 2]
            place, rest = (rest % cuts[at], rest // cuts[at]) if at else (rest, None)
            scope[begin], scope[end] = _part_of(
                scope[end], cuts[at], place, axes[at][1]
            )
        scope |= {name: table[part] for name, table in tables.items()}
        kinds[:] = _run_apart(walker, body, scope, totals)
        _packed(kinds, partials.at(_INTEGER, part * len(totals)))

    function = _Emitted(_POINTER, _with_parts(code.unit, write))
    parts = math.prod(cuts)
    addresses = [x.as_integer() for x in (function, _packed(_leaves(given)))]
    offered = work.at_most(1e15).to(_INTEGER)
    _calling(lambda: _share(_own_frame(), *addresses, parts, offered))
    code.unit.may_share = True
    with code.loop(0, parts if joins else 0) as part:
        found = _unpacked(kinds, partials.at(_INTEGER, part * len(totals)))
        rows = {name: table[part] for name, table in tables.items()}
        walker.block(joins, **dict(zip(totals, found, strict=True)), **rows)


# `for begin, end in _parts(count, group, work=…)` cuts a count into whole groups, and
# runs the parts on any threads. Each further axis has such a pair on either side.
_parts: Any = _Statement(_write_parts)

# `with _in_order` ends such a loop's body. The loop's own thread runs it for each part.
_in_order: Any = None
