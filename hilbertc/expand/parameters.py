"""The nodes for a doorway's parameters: one for each tensor, however they nest."""

from dataclasses import dataclass
from typing import Any

from hilbertc import nesting
from hilbertc.check.program import Definition
from hilbertc.check.rank_graph import MOST_AXES, Reading
from hilbertc.diagnostics import Label, Span, counted, error
from hilbertc.expand.context import Context
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

Pinned = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Input:
    """One tensor that a caller gives, under its path, such as `x` or `p.w`."""

    path: str
    node: Node
    reading: Reading


def inputs(context: Context, readings: list[Any], pinned: Pinned) -> tuple[Any, ...]:
    """Return a nest of `Input`s for each parameter, given a nest of readings for each."""
    doorway, found = context.doorway, []
    if (doorway.default_of[0] if doorway.default_of else doorway).constructs:
        pinned = {}  # a pinned name is that of a method's parameter
    known = _pinned_sizes(doorway, pinned)
    for at, (name, nest) in enumerate(zip(doorway.parameters, readings, strict=True)):
        span = doorway.clauses[-1].parameters[at].span
        if name in doorway.parameters[:at]:
            raise error("H206", f"`{doorway.name}` has two parameters named `{name}`", span)
        stated = (
            tree.nest_of_type(getattr(x.parameters[at], "type", None)) for x in doorway.clauses
        )
        types = [nesting.leaves(each) for each in stated if each]
        how = "it has" if types else "its uses give it"
        how = "its default gives it" if at in doorway.defaults and not types else how
        how = "--shape gives it" if name in pinned else how
        made = []
        paths = nesting.leaves(nesting.paths(nest, name))
        for place, (path, reading) in enumerate(zip(paths, nesting.leaves(nest), strict=True)):
            own = [each[place] for each in types if len(each) == len(paths)]
            node = _node(path, reading.rank, own, pinned.get(path), known, span)
            context.name(Tensor(node), path, 5)
            context.ranked_at[node] = Label(span, f"{how} {counted(reading.rank, 'axis', 'axes')}")
            made.append(Input(path, node, reading))
        found.append(nesting.nested_like(nest, iter(made)))
    if not doorway.default_of:
        _check_pins(doorway, pinned, nesting.leaves_of(Input, tuple(found)))
    return tuple(found)


def _check_pins(doorway: Definition, pinned: Pinned, found: list[Input]) -> None:
    ranks = {each.path: each.reading.rank for each in found}
    for path, shape in pinned.items():
        if ranks.get(path) != len(shape):
            title = f"--shape names `{path}`, which is no tensor of rank {len(shape)} in"
            raise error("H602", f"{title} `{doorway.name}`", hint=f"there are {', '.join(ranks)}")


def _node(
    path: str,
    rank: int,
    types: list[tree.TensorType],
    pinned: tuple[int, ...] | None,
    known: dict[str | None, int],
    span: Span,
) -> Node:
    if rank > MOST_AXES:
        raise error("H501", f"a tensor may have {MOST_AXES} axes, not {rank}", span)
    shape = [build.apply(Op.SIZE, attr=f"{path}.{axis}") for axis in range(rank)]
    if pinned is not None:
        shape = [build.const(size) for size in pinned]
    elif types and len(types[-1].sizes) == rank:
        # Lengths known from the start can be the depth of a recursion.
        for axis, size in enumerate(types[-1].sizes):
            if size.name in known and known[size.name] + size.offset > 1:
                shape[axis] = build.const(known[size.name] + size.offset)
    kind = Kind.MASK if any(each.element == "Mask" for each in types) else Kind.REAL
    return build.apply(Op.PARAM, *shape, attr=(path, kind))


def _pinned_sizes(doorway: Definition, pinned: Pinned) -> dict[str | None, int]:
    """Return the value of each size name that a pinned shape fixes, and 0 for no name."""
    known: dict[str | None, int] = {}
    for name, parameter in zip(doorway.parameters, doorway.clauses[-1].parameters, strict=True):
        if isinstance(type_ := getattr(parameter, "type", None), tree.TensorType):
            lengths = zip(type_.sizes, pinned.get(name, ()), strict=False)
            known |= {size.name: length - size.offset for size, length in lengths}
    return known | {None: 0}
