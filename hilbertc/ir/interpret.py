"""The reference meaning of the IR: one instance, all in float64, with no regard for speed."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hilbertc import nesting, trampoline
from hilbertc.ir import build
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Message, Node
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.ir.primitives import PRIMITIVES, Array
from hilbertc.ir.signature import absent_axes
from hilbertc.trampoline import Steps


class _Frame(NamedTuple):
    """What is known in the current iteration of a loop, or for the current value of an index."""

    known: dict[Node, Any]
    loop: int | None = None
    level: int | None = None
    is_quiet: bool = False  # a loop in a `build` or a `reduce` has printed already, in an `every`


# What is known everywhere, and then a frame for each loop and index under way.
Frames = list[_Frame]


def interpret(function: Function, /, *given: Any, **named: Any) -> Any:
    """Return what a doorway returns for arguments with no batch axes.

    A record is a `dict`, and its fields and named arguments have their Hilbert names.
    """
    own = function.arguments
    if not any(each.default or each.paths != each.name for each in own) and not named:
        return _flat(function, given)
    values: list[Any] = []
    for at, each in enumerate(own):
        value = given[at] if at < len(given) else named.get(each.name)
        if each.default and (value is None or isinstance(value, dict)):
            value = _merged(interpret(each.default, *(values[x] for x in each.reads)), value)
        values.append(value)
    return _flat(function, _tensors(tuple(each.paths for each in own), values))


def _merged(default: Any, given: Any) -> Any:
    if isinstance(default, dict) and isinstance(given, dict):
        return default | {name: _merged(default[name], x) for name, x in given.items()}
    return default if given is None else given


def _tensors(form: Any, value: Any) -> list[ArrayLike]:
    if (inner := nesting.parts(form)) is None:
        return [value]
    parts = [value[name] for name in form.names] if isinstance(form, nesting.Record) else value
    return [x for pair in zip(inner, parts, strict=True) for x in _tensors(*pair)]


def _flat(function: Function, arguments: Sequence[ArrayLike]) -> Any:
    known: dict[Node, Any] = {}
    padded: set[Node] = set()
    for parameter, argument in zip(function.parameters, arguments, strict=True):
        node, value = parameter.node, np.asarray(argument, np.float64)
        if parameter.broadcasts:
            padded.update(node.shape[: max(node.rank - value.ndim, 0)])
            value = value.reshape((1,) * (node.rank - value.ndim) + value.shape)
        known[node] = (value != 0) * 1.0 if node.kind is Kind.MASK else value
        for size, length in zip(node.shape, value.shape, strict=True):
            terms, offset = build.linear(size)
            wanted = [known.setdefault(atom, np.float64(max(length - offset, 0))) for atom in terms]
            if length != sum(wanted) + offset:
                raise ValueError(f"`{parameter.name}` cannot have shape {value.shape}")
    with np.errstate(all="ignore"):
        values = [trampoline.run(_value(root, [_Frame(known)])) for root in function.roots]
    results = []
    for node, value in zip(function.results, values[len(function.effects) :], strict=True):
        axes = enumerate(absent_axes(function, node))
        absent = tuple(axis for axis, sizes in axes if sizes and padded.issuperset(sizes))
        results.append(value.squeeze(absent))
    typed = map(np.array, results, nesting.leaves(function.dtypes))
    nest = nesting.nested_like(function.dtypes, (each[()] for each in typed))
    return nesting.folded(nest, tuple, dict)


def _value(node: Node, frames: Frames) -> Steps[Any]:
    owners = (x for x in reversed(frames) if x.loop in node.loops or x.level in node.indices)
    known = next(owners, frames[0]).known
    if node not in known:
        if node.op == Op.LOOP:
            known[node] = yield _run(Loop.of(node), frames)
        elif node.op in BINDERS:
            known[node] = yield _for_each(node, frames)
        elif node.op == Op.TRACE and any(each.is_quiet for each in frames):
            return None
        else:
            args = yield trampoline.each([_value(arg, frames) for arg in node.args])
            known[node] = _applied(node, args)
    return known[node]


def _applied(node: Node, args: list[Any]) -> Any:
    if node.op == Op.RESULT:
        return args[0][Loop.of(node.args[0]).position(node.attr)]
    if node.op == Op.CHECK:
        return _check(node.attr, *args)
    if node.op == Op.TRACE:
        return _trace(node.attr, *args)
    if node.op == Op.ACTIVE:
        return np.ones(())
    meaning = PRIMITIVES[node.op].meaning
    assert meaning, f"{node!r} is not bound"
    return np.asarray(meaning(node, *args), np.float64)


def _run(loop: Loop, frames: Frames) -> Steps[list[Array]]:
    start = [_value(each, frames) for each in (loop.live, loop.count, *loop.firsts)]
    given: list[Array] = yield trampoline.each(start)
    live, count, *state = given
    iteration = 0
    while live and iteration < count:
        known = {
            loop.counter: np.array(float(iteration)),
            **dict(zip(loop.variables, state, strict=True)),
        }
        inner = [*frames, _Frame(known, loop=loop.id)]
        *_, go = yield trampoline.each([_value(x, inner) for x in (*loop.early_effects, loop.go)])
        if not go:
            break
        values = yield trampoline.each([_value(x, inner) for x in (*loop.effects, *loop.nexts)])
        state, iteration = values[len(loop.effects) :], iteration + 1
    return state


def _for_each(node: Node, frames: Frames) -> Steps[Any]:
    binder, rows = Binder.of(node), []
    outside = (binder.live, binder.count, *binder.body[0].shape)
    live, count, *sizes = yield trampoline.each([_value(each, frames) for each in outside])
    for position in range(int(count) if live else 0):
        known = {binder.index: np.array(float(position))}
        inner = [*frames, _Frame(known, level=binder.level, is_quiet=node.op != Op.EVERY)]
        rows.append((yield trampoline.each([_value(each, inner) for each in binder.body]))[0])
    if node.op == Op.EVERY:
        return None
    return _applied(node, [np.array(rows).reshape(len(rows), *map(int, sizes))])


def _trace(parts: tuple[str, ...], live: Array, *values: Array) -> None:
    def shown(x: Array) -> str:
        return f"[{', '.join(map(shown, x))}]" if x.ndim else _number_text(x)

    if live:
        pairs = zip(parts, [*map(shown, values), ""], strict=True)
        print("".join(text + value for text, value in pairs), file=sys.stderr)


def _number_text(x: Array) -> str:
    return repr(float(x) + 0.0).removesuffix(".0")


def _check(message: Message, live: Array, holds: Array, *values: Array) -> None:
    holds, *spread = np.broadcast_arrays(holds, *values)
    for at in np.ndindex(holds.shape):
        if live and not holds[at]:
            shown = [_number_text(each[at]) for each in spread]
            pairs = zip(message.parts, [*shown, message.after_instance or ""], strict=True)
            raise ValueError("".join(text + value for text, value in pairs))
